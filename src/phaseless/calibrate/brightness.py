"""Frames that hold more or less light than they should, or none."""

import numpy as np
from scipy.spatial import KDTree

from phaseless.backend import Array, parallel_map, power, to_numpy
from phaseless.methods import Problem
from phaseless.methods.problem import FrameGroup
from phaseless.optics import Optics, Ptychography, split_frames

EMPTY = 0.05
"""A frame with less than this share of its due light holds nothing of use."""
LEAST_CHANGE = 0.03
"""A model errs by less than this in a frame's brightness, and a result hardly suffers from it."""
_DEVIATIONS = 5.0
_LEAST_LIT_PIXELS = 30
_TILES = 4


def empty_frames(frames: np.ndarray, valid: np.ndarray, optics: Optics) -> np.ndarray:
    """Which frames are dark beside their peers, as when the shutter stayed shut."""
    light = _ratio(frames.sum(axis=(1, 2), dtype=float), valid.sum(axis=(1, 2)))
    empty = np.zeros(len(frames), bool)
    # In very low light a frame can be dark by chance.
    if np.count_nonzero(frames, axis=(1, 2)).max() < _LEAST_LIT_PIXELS:
        return empty
    if not (light < EMPTY * np.nanmax(light)).any():
        return empty
    if isinstance(optics, Ptychography):
        # The object may be opaque there, but then the windows around are dark as well.
        ranks = range(1, min(len(frames), 9) + 1)
        around = light[KDTree(optics.positions).query(optics.positions, list(ranks))[1]]
        return np.asarray(light < EMPTY * np.median(np.nan_to_num(around), axis=1))
    beam = np.ones(optics.field_shape, np.complex64)
    passed = [power(part.forward(beam)).sum(axis=(1, 2)) for _, part in split_frames(optics, beam)]
    light = _ratio(light, np.concatenate(passed))
    return np.asarray(light < EMPTY * np.nanquantile(light, 0.75))


def brightness_against(problem: Problem, field: Array) -> np.ndarray:
    """Each frame's light over what `field` predicts, relative to the typical frame's.

    All are 1 unless they differ by clearly more than noise and the field's errors explain.
    """

    def work(group: FrameGroup) -> np.ndarray:
        frames, optics = group
        both = (problem.intensities[frames], power(optics.forward(field + 0j)))
        return np.stack([_tile_sums(values * problem.valid[frames]) for values in both])

    seen, due = np.concatenate(list(parallel_map(work, problem.groups)), axis=1)
    totals = due.sum(axis=1)
    ratios = _ratio(seen.sum(axis=1), totals)
    # Where the model is poor, the tiles of a frame disagree. No brightness does that.
    scatter = ((seen - ratios[:, None] * due) ** 2).sum(axis=1)
    noise = problem.noise.gain * totals
    errors = _ratio(np.maximum(scatter, noise) ** 0.5, totals)
    if not totals.any() or not (typical := np.nanmedian(ratios)) > 0:
        return np.ones(len(ratios))
    changes, errors = ratios / typical - 1, errors / typical
    differs = abs(changes) > LEAST_CHANGE + _DEVIATIONS * errors
    if not differs.any():
        return np.ones(len(ratios))
    return 1 + np.where(abs(changes) > 2 * errors, changes, 0.0)


def _tile_sums(frames: Array) -> np.ndarray:
    sums = to_numpy(frames)
    for axis in (1, 2):
        edges = np.unique(np.arange(_TILES) * sums.shape[axis] // _TILES)
        sums = np.add.reduceat(sums, edges, axis=axis, dtype=float)
    return sums.reshape(len(sums), -1)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN, which compares as False, for a frame about which nothing is known."""
    return np.asarray(above / np.where(below > 0, below, np.nan))
