"""A beam whose direction changes from frame to frame, and so moves the far-field patterns.

What changes in proportion to the position, the *descan*, acts exactly like a bowl of phase.
"""

import numpy as np
from scipy.spatial import KDTree

from phaseless.backend import to_numpy
from phaseless.model import State
from phaseless.model.basis import Basis
from phaseless.model.likelihood import frame_sums
from phaseless.model.parameters import Parameter, rms_distance
from phaseless.model.problem import Problem

from .optics import Ptychography, mean_frame, ptychography
from .positions import departures_basis
from .wavefronts import beam_centre

_FIRST_DEVIATION, _LEAST = 0.2, 0.02  # pixels of the detector
_CARRIED = 0.25  # of the phase that a slope gathers in one step, in simulated scans
_CHANCE = 18.5  # χ² of four numbers exceeds this once in a thousand times


def _basis(problem: Problem, state: State) -> Basis:
    places = problem.model.value("places")
    return departures_basis("pointing", places, _FIRST_DEVIATION, problem, state)


POINTING = Parameter("pointing", _basis, _LEAST, rms_distance("pointing"))


def pointing_error(optics: Ptychography) -> float:
    """Of the slow phase, whose slopes the frames can no longer tell from the beam's own."""
    pointing, everywhere = optics.value("pointing"), np.ones(len(optics.positions), bool)
    moves = pointing - steady_motion(optics.positions, pointing, everywhere)
    slope = 2 * np.pi * np.mean(moves.std(axis=0) / optics.frames_shape[1:])
    step = np.median(KDTree(optics.positions).query(optics.positions, [2])[0])
    return float(_CARRIED * slope * step)


def without_descan(problem: Problem) -> Problem:
    """For electrons, with any steady motion of the patterns taken for the beam's."""
    optics = ptychography(problem.model)
    if optics.radiation != "electrons" or optics.is_bright_field or optics.pointing is not None:
        return problem
    frames, valid = to_numpy(problem.intensities), to_numpy(problem.valid)
    mean, is_used = mean_frame(frames, valid), frame_sums(valid) > 0
    shape, middle = np.array(mean.shape), beam_centre(mean)
    centres = [beam_centre(np.where(*pair, mean)) for pair in zip(valid, frames, strict=True)]
    moves = (np.array(centres) - middle + shape / 2) % shape - shape / 2
    steady = steady_motion(optics.positions, moves, is_used)
    scatter = np.var((moves - steady)[is_used], axis=0).mean()
    if np.sum(steady[is_used] ** 2) < _CHANCE * scatter or steady.std() < _LEAST:
        return problem
    return problem.under(optics.with_value("pointing", steady))


def steady_motion(positions: np.ndarray, moves: np.ndarray, known: np.ndarray) -> np.ndarray:
    """At all `positions`, the part of the `known` frames' `moves` that is in proportion to them."""
    centred = positions - positions[known].mean(axis=0)
    return np.asarray(centred @ np.linalg.lstsq(centred[known], moves[known], rcond=1e-3)[0])


def pointing_notes(stated: Ptychography, found: Ptychography) -> list[str]:
    moves, notes = found.value("pointing") - stated.value("pointing"), []
    steady = steady_motion(found.positions, moves, np.ones(len(moves), bool))
    if steady.std() >= _LEAST and found.radiation == "electrons":
        notes.append(
            f"The patterns moved with the scan by up to {np.hypot(*steady.T).max():.2f} pixels. "
            "That was taken for descan, and so is any bowl of phase in the object."
        )
    if (spread := (moves - steady).std()) >= _LEAST:
        notes.append(f"The beam's pointing moved each pattern by {spread:.2f} pixels RMS each way.")
    return notes
