"""The drift and the distances of a stack of pictures, both in pixels.

Moving all planes together, sideways or along the axis, moves the field and fits just as well. So
each correction is zero at distance 0, interpolated between the planes on either side of it, or at
the nearest plane if all lie on one side. Planes that show nothing do not count.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from phaseless.backend import dct2, like, to_numpy
from phaseless.model import State
from phaseless.model.basis import Basis, by_frame, responses_to
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.records.findings import listed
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


def anchor_drift(fit: SmoothFit) -> SmoothFit:
    """With no drift at distance 0. There is some if the planes' order changed after the drift."""
    problem, drift = fit.problem, fit.problem.model.value("drift")
    anchor = anchored(problem)
    common = (
        (drift - anchor @ drift)[anchor.any(axis=1)].mean(axis=0) if anchor.any() else 0 * drift[0]
    )
    if abs(common).max() < DRIFT.least:
        return fit
    images = to_numpy(dct2(fit.polar.coefficients, inverse=True))
    moved = like(ndimage.shift(images, (0, *common), mode="nearest"), fit.polar.phase)
    problem = problem.under(problem.optics.with_value("drift", drift - common))
    return replace(fit, problem=problem, polar=fit.polar.with_coefficients(dct2(moved)))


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
