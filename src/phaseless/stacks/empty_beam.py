"""Find where the beam passes untouched."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, dct2, like, to_numpy
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.solvers.border import padded
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest

_BLURS = (2.0, 3.5)  # pixels; the wider is for a faint object
_SAME_STEP = 0.15  # of the object's depth
_MARGIN = 4  # pixels; a texture's curvature passes through zero in narrower lanes
_FLAT = 0.1  # of the object's own curvature or absorption
_LOST_LIGHT = 3.0  # times the noise: the misfit of the light that larger pixels cannot hold
_LEAST_SHARE = 0.25  # of the frame
# Of the false slow phase that the empty beam shows, times the object's share of the frame. There it
# is only interpolated, and simulations left about this much.
_LEFT = 0.5


def pin_empty_beam(contest: Contest, empty: Array) -> None:
    """If that fits about as well."""
    fit = contest.fit
    problem = fit.problem.changed(empty=empty)
    if takes_the_lead(contest, problem):
        contest.forget("border", "beyond", "tilt")
        if "material" in contest.errors:  # that is the error within one frame's object
            return
        view = problem.optics.view
        moved = phase_difference(contest.fit.polar.field[view], fit.polar.field[view])
        left = _LEFT * moved * float((~to_numpy(empty)[view]).mean())
        contest.errors["continued"] = max(left, contest.errors.get("continued", 0.0))
    elif not problem.optics.has_free_border:
        # A phase that is level at the rim and does not curve is flat, so what is there is false.
        contest.errors["false phase"] = float(fit.polar.unwrapped[empty].std())


def takes_the_lead(contest: Contest, held: Problem, most: float = CLEARLY) -> bool:
    """The fit with that empty beam `held` does, unless it is `most` standard errors behind."""
    fit, problem = contest.fit, contest.fit.problem
    # Steps would level only the empty places, and leave the false phase beside them.
    false = to_numpy(held.beam.continued(dct2(fit.polar.phase, inverse=True)))
    start = replace(fit, problem=held, polar=fit.polar.less_phase(false - false.mean()))
    pinned = contest.converged(start)
    if is_as_good := advantage(problem, fit.state, pinned.state) < most:
        contest.fit = pinned
    return is_as_good


def find_empty_beam(fit: SmoothFit) -> Array | None:
    """Wide places where the phase does not curve and the amplitude is even; None if few.

    Frames measure the phase's curvature well, even where they miss its slow changes.
    """
    problem, view = fit.problem, fit.problem.optics.view
    if problem.empty is not None:
        return None
    # Under a misfit, the beam's ripples would mislead.
    is_own = problem.model.detector.repeats == 1  # in large pixels a misfit looks like noise
    judged = with_detector_noise(problem, fit.state.light) if is_own else problem
    if misfit_of(judged) > (0 if is_own else _LOST_LIGHT):
        return None
    phase, amplitude = to_numpy(dct2(fit.polar.phase, inverse=True)), to_numpy(abs(fit.polar.field))
    scale = 1 if is_own else 0.5  # so that larger pixels find the same lanes between cells
    pictures = [(phase - phase.mean(), amplitude)]
    if problem.is_undetermined:  # a twin rings all over the field, but no fringes mean no object
        pictures.append((0 * phase, to_numpy(padded(fit.state.light[0], problem.optics)) ** 0.5))
    for (phase, amplitude), width in product(pictures, _BLURS):
        flat = _flat_places(phase, amplitude, view, scale * width, round(scale * _MARGIN))
        if flat.mean() > _LEAST_SHARE:
            empty = np.zeros(phase.shape, bool)
            empty[view] = flat
            return like(empty, fit.polar.phase)
    return None


def _flat_places(
    phase: np.ndarray, amplitude: np.ndarray, view: tuple[slice, ...], width: float, margin: int
) -> np.ndarray:
    amplitude = amplitude / np.median(amplitude[view]) - 1
    curvature = np.hypot(
        *(ndimage.gaussian_laplace(one, width, truncate=6)[view] for one in (phase, amplitude))
    )
    # The second is for a few particles, which the first would miss.
    is_flat = curvature < _FLAT * max(np.quantile(curvature, [0.95, 0.995]) * [1, 0.6])
    is_flat &= abs(ndimage.gaussian_filter(amplitude, width)[view]) < _FLAT
    labels, count = ndimage.label(
        ndimage.binary_erosion(is_flat, iterations=margin, border_value=1)
    )
    if not count:
        return labels > 0
    # Places apart may lie on different steps of the object, and then differ by much of its depth.
    levels = ndimage.mean(phase[view], labels, np.arange(count + 1))
    largest = 1 + np.argmax(np.bincount(labels.ravel())[1:])
    level = levels[largest]
    is_level = abs(levels - level) <= _SAME_STEP * np.quantile(abs(phase[view] - level), 0.99)
    # One that is enclosed may be the top of a cell, whose slow phase the fit has missed.
    is_open = np.isin(np.arange(count + 1), [*labels[[0, -1]].flat, *labels[:, [0, -1]].flat])
    is_open[largest] = True
    return np.asarray((labels > 0) & (is_level & is_open)[labels])
