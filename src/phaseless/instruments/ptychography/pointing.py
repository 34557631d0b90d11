"""A beam whose direction changes from frame to frame, and so moves the far-field patterns.

What changes in proportion to the position, the *descan*, acts exactly like a bowl of phase.
"""

import numpy as np

from phaseless.backend import blur
from phaseless.model import State
from phaseless.model.basis import Basis
from phaseless.model.parameters import Parameter, rms_distance
from phaseless.model.problem import Problem

from .lattice import less_affine, scan_step
from .optics import Ptychography, mean_frame
from .positions import departures_basis
from .wavefronts import beam_centre, wrapped

_FIRST_DEVIATION, _LEAST = 0.2, 0.02  # pixels of the detector
_CARRIED = 0.25  # of the phase that a slope gathers in one step, in simulated scans
_SLOW = 0.25  # of the positions' deviation
_CHANCE = 18.5  # χ² of four numbers exceeds this once in a thousand times


def _basis(problem: Problem, state: State) -> Basis:
    places = problem.model.value("places")
    return departures_basis("pointing", places, _FIRST_DEVIATION, problem, state)


POINTING = Parameter("pointing", _basis, _LEAST, rms_distance("pointing"))


def pointing_error(optics: Ptychography) -> float:
    """Of the slow phase, whose slopes the frames can no longer tell from the beam's own."""
    moves = less_affine(optics.value("pointing"), optics.positions)
    slope = 2 * np.pi * np.mean(moves.std(axis=0) / optics.frames_shape[1:])
    return float(_CARRIED * slope * scan_step(optics.positions))


def descan_error(stated: Ptychography, found: Ptychography, phase: np.ndarray) -> float:
    """The object's own bowl went with the descan. It is no larger than its other slow phase."""
    moves, places = found.value("pointing") - stated.value("pointing"), found.positions
    slopes = 2 * np.pi * (moves - less_affine(moves, places)) / found.frames_shape[1:]
    bowl = np.sum((slopes - slopes.mean(axis=0)) * (places - places.mean(axis=0)), axis=1) / 2
    is_lit = found.where_lit(np.ones(phase.shape)) > 0
    slow = blur((phase - phase[is_lit].mean()) * is_lit, _SLOW * float(places.std(axis=0).mean()))
    return float(min(bowl.std(), slow[is_lit].std()))


def may_have_descan(optics: Ptychography) -> bool:
    return optics.radiation == "electrons" and not optics.is_bright_field


def pattern_centres(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """In pixels, and NaN for a frame that has no valid pixel."""
    mean, is_used = mean_frame(frames, valid), valid.any(axis=(1, 2))
    middle, share = beam_centre(mean), np.mean(valid, axis=0, where=np.reshape(is_used, (-1, 1, 1)))

    def move(frame: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return wrapped(beam_centre(mean + weights * (frame - mean)) - middle, mean.shape)

    # The mean stands in for missing pixels, and they do not move.
    ahead, behind = ([move(np.roll(mean, s, axis), share) for axis in (0, 1)] for s in (1, -1))
    response = np.linalg.pinv(np.subtract(ahead, behind) / 2)
    moves = np.array([move(*pair) for pair in zip(frames, valid, strict=True)]) @ response
    return np.where(np.reshape(is_used, (-1, 1)), middle + moves, np.nan)


def with_descan(optics: Ptychography, centres: np.ndarray) -> Ptychography:
    """With any steady motion of the patterns' `centres` taken for the beam's."""
    is_used, stated = np.isfinite(centres[:, 0]), optics.value("pointing")
    centred = optics.positions - optics.positions[is_used].mean(axis=0)
    moves = wrapped(centres[is_used] - centres[is_used][0], optics.frames_shape[1:])
    moves -= stated[is_used]
    steady = centred @ np.linalg.lstsq(centred[is_used], moves, rcond=1e-3)[0]
    scatter = np.var(moves - steady[is_used], axis=0).mean()
    if np.sum(steady[is_used] ** 2) < _CHANCE * scatter or steady.std() < _LEAST:
        return optics
    return optics.with_value("pointing", stated + steady)


def pointing_notes(stated: Ptychography, found: Ptychography) -> list[str]:
    pointing, notes = found.value("pointing"), []
    if np.array_equal(pointing, stated.value("pointing")):
        return []
    wander = less_affine(pointing, found.positions)
    steady = pointing - wander - pointing.mean(axis=0)
    if steady.std() >= _LEAST and may_have_descan(found):
        notes.append(
            f"The patterns moved with the scan by up to {np.hypot(*steady.T).max():.2f} pixels. "
            "That was taken for descan, and so is any bowl of phase in the object."
        )
    if (spread := wander.std()) >= _LEAST:
        notes.append(f"The beam's pointing moved each pattern by {spread:.2f} pixels RMS each way.")
    return notes
