"""The middle of a long scan, in which the instrument is quicker to find."""

from dataclasses import replace
from math import prod

import numpy as np

from phaseless.backend import like, to_numpy
from phaseless.checks.knowledge import checked_support
from phaseless.model.likelihood import frame_means, frame_sums
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

from .optics import ptychography

_PIXELS = 1 << 19
_CENTRES = 64
_CHANCE = 13.3  # χ² of four numbers exceeds this once in a hundred times
# Times the misfit of the middle's worst frame, and its mean misfit.
_WORSE_FRAME, _WORSE_MEAN = 2.0, 1.5


def middle_frames(problem: Problem, least: int, window: tuple[int, ...]) -> np.ndarray:
    """At `least` so many: around the light's centre, unless the object shows far less there."""
    optics, is_used = ptychography(problem.model), frame_sums(problem.valid) > 0
    count = max(_PIXELS // prod(window), least)
    if count >= len(is_used):
        return np.arange(len(is_used))

    def around(centre: np.ndarray) -> np.ndarray:
        distances = np.hypot(*(optics.positions - centre).T)
        return np.sort(np.lexsort([distances, ~is_used])[:count])

    light = frame_sums(problem.intensities).clip(min=0) * is_used
    change = changes(to_numpy(problem.intensities)) * is_used
    middle = around(np.average(optics.positions, 0, light))
    others = map(around, optics.positions[:: -(-len(light) // _CENTRES)])
    busiest = max(others, key=lambda frames: change[frames].sum())
    return middle if change[middle].sum() > change[busiest].sum() / 2 else busiest


def changes(frames: np.ndarray) -> np.ndarray:
    """How much each frame differs from the one before. Square roots have an even noise."""
    roots = np.sqrt(frames.clip(min=0))
    steps = abs(np.diff(roots, axis=0)).mean(axis=(1, 2))
    return np.append(steps[:1], steps)


def within_reach(problem: Problem) -> Problem:
    """With the part of the field that the windows light for its support, unless one is given."""
    if problem.support_is_given:
        return problem
    return problem.changed(support=checked_support(None, problem.normal.coverage))


def part_of(problem: Problem, frames: np.ndarray) -> Problem:
    """The problem of those `frames` alone, from an empty beam."""
    data = problem.data.part(like(frames, problem.valid))
    part = replace(problem, data=data, support=None, empty=None)
    part = within_reach(part.under(ptychography(problem.model).select(frames).compact()))
    return part.changed(start=part.empty_beam)


def under_model_of(found: Problem, stated: Problem, frames: np.ndarray, whole: Problem) -> Problem:
    """The `whole` problem with what was `found` of the `stated` part that has those `frames`."""
    optics, fitted = ptychography(whole.model), ptychography(found.model)
    shifts = fitted.positions - ptychography(stated.model).positions
    centred = optics.positions - optics.positions[frames].mean(axis=0)
    moves = centred @ _distortion(centred[frames], shifts)
    moves[frames] = shifts
    pointing = optics.value("pointing").copy()
    pointing[frames] = fitted.value("pointing")
    optics = optics.changed(probe=fitted.probe, stray_light=fitted.stray_light)
    optics = optics.with_value("pointing", pointing)
    model = replace(found.model, optics=optics.with_places(optics.positions + moves))
    if model.detector.brightness is not None:
        brightness = np.ones(len(moves))
        brightness[frames] = model.detector.brightness
        model = replace(model, detector=replace(model.detector, brightness=brightness))
    whole = within_reach(whole.changed(model=model).under(model.optics))
    return whole.changed(start=whole.empty_beam)


def _distortion(places: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The linear map from centred `places` to their `shifts`, less what jitter gives by chance.

    Carried on to the rim of the scan, that would put whole corners a pixel off.
    """
    matrix = np.linalg.lstsq(places, shifts, rcond=1e-3)[0]
    explained = places @ matrix
    chance = _CHANCE * np.var(shifts - explained, axis=0).mean()
    return np.asarray(matrix * max(1 - chance / (np.sum(explained**2) + 1e-30), 0))


def fits_as_well(fit: SmoothFit, frames: np.ndarray) -> bool:
    """Whether the other frames scatter about the `fit` no more than those `frames` do."""
    problem = fit.problem
    misfits = frame_means(problem, problem.deviance(fit.state.light, problem.intensities))
    return bool(
        misfits.max() < _WORSE_FRAME * misfits[frames].max()
        and misfits.mean() < _WORSE_MEAN * misfits[frames].mean()
    )
