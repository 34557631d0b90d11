"""The drift and the distances of a stack of pictures, both in pixels.

Moving all planes together, sideways or along the axis, moves the field and fits just as well. So
each correction is zero at distance 0, interpolated between the planes on either side of it, or at
the nearest plane if all lie on one side. Planes that show nothing do not count.
"""

from dataclasses import replace

import numpy as np

from phaseless.backend import dct2, to_numpy
from phaseless.model import State
from phaseless.model.basis import Basis, by_frame, responses_to
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.records.findings import listed
from phaseless.solvers.polar import Polar
from phaseless.solvers.smooth_fit import SmoothFit

from .geometry import wavelength_of

_STEP = 0.05  # pixels sideways; along the axis, it turns the finest waves about as far


def _drift_basis(problem: Problem, state: State) -> Basis:
    responses = responses_to(problem, state, "drift", _STEP)
    return by_frame(problem, state, responses, np.kron(anchored(problem), np.eye(2)))


def _distances_basis(problem: Problem, state: State) -> Basis:
    step = _STEP / wavelength_of(problem.optics)
    responses = responses_to(problem, state, "distances", step)
    return by_frame(problem, state, responses, anchored(problem))


DRIFT = Parameter("drift", _drift_basis, least=0.1)
# Half a pixel is less than the depth of focus of any grid.
DISTANCES = Parameter("distances", _distances_basis, least=0.5)


def anchored(problem: Problem) -> np.ndarray:
    """The matrix that takes from the planes' corrections what they have at distance 0."""
    distances, shows = problem.model.value("distances"), _show_detail(contrasts(problem))
    order = np.flatnonzero(shows)[np.argsort(distances[shows])]
    identity = np.eye(len(distances))
    at_zero = [np.interp(0, distances[order], row[order]) for row in identity]
    return np.asarray((identity - at_zero) * np.outer(shows, shows))


def without_stage_tilt(fit: SmoothFit, *, has_drifted: bool) -> SmoothFit:
    """With a tilt of the phase turned into a drift of the planes, where that is the likelier.

    Under a free border the two make the same frames. A drift of a tenth of a pixel can be worth
    radians, so no tilt is believed once the planes have drifted, or if it outweighs the object.
    """
    problem, optics = fit.problem, fit.problem.optics
    if not optics.has_free_border or optics.frames_shape[0] < 2:
        return fit
    if fit.polar.absorption or problem.empty is not None:  # these measure the tilt
        return fit
    slopes, polar = fit.polar.levelled(optics.view)
    before, after = (dct2(one.phase, inverse=True)[optics.view] for one in (fit.polar, polar))
    if not has_drifted and float((before - after).var()) < 4 * float(after.var()):
        return fit
    return with_tilt_as_drift(fit, slopes, polar)


def with_tilt_as_drift(fit: SmoothFit, slopes: np.ndarray, levelled: Polar) -> SmoothFit:
    """The `levelled` field, in planes that have moved as the `slopes` of its phase moved them."""
    optics = fit.problem.optics
    angles = slopes * wavelength_of(optics) / (2 * np.pi)
    drift = optics.value("drift") + np.outer(optics.value("distances"), angles)
    problem = fit.problem.under(optics.with_value("drift", drift))
    return replace(fit, problem=problem, polar=levelled)


def drift_notes(stated: Optics, found: Optics) -> list[str]:
    if abs((drift := found.value("drift")) - stated.value("drift")).max() < DRIFT.least / 2:
        return []
    moves = listed([f"({down:.1f}, {across:.1f})" for down, across in drift + 0])
    return [f"The planes drifted, by {moves} pixels (down, right)."]


def contrasts(problem: Problem) -> np.ndarray:
    """Each frame's amplitude less its mean, and zero where it is not valid."""
    valid, amplitudes = to_numpy(problem.valid), to_numpy(problem.intensities).clip(min=0) ** 0.5
    sums, counts = (a.sum(axis=(1, 2), keepdims=True) for a in (amplitudes * valid, valid))
    return np.asarray((amplitudes - sums / np.maximum(counts, 1)) * valid, np.float32)


def _show_detail(contrast: np.ndarray) -> np.ndarray:
    """Which planes have something to be placed by. A pure phase object in focus has not."""
    # Neighbouring pixels share detail, but not noise.
    detail = abs((contrast[:, 1:] * contrast[:, :-1]).mean(axis=(1, 2)))
    return np.asarray(detail >= 0.03 * np.median(detail))
