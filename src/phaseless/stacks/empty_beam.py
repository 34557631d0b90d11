"""Find where the beam passes untouched."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, blur, dct2, like, to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats

_BLURS = (2.0, 3.5)  # pixels; the wider is for a faint object
_SAME_STEP = 0.15  # of the object's depth
_MARGIN = 4  # pixels; a texture's curvature passes through zero in narrower lanes
_FLAT = 0.1  # of the object's own curvature or absorption
_LEAST_SHARE = 0.25  # of the frame
_HALO_ROUNDS, _LEAST_HALO = 3, 0.05  # of what is not empty
_UPSIDE_DOWN = 0.5  # radians; a weaker object is too nearly linear to have a false minimum
_LEAST_FILLING = 0.1  # a wider prior would outweigh the hold on the empty beam


def pin_empty_beam(contest: Contest, empty: Array) -> None:
    """If that fits about as well."""
    fit = contest.fit
    problem = fit.problem.changed(empty=empty)
    # Steps would level only the empty places, and leave the false phase beside them.
    false = to_numpy(problem.beam.continued(dct2(fit.polar.phase, inverse=True)))
    start = replace(fit, problem=problem, polar=fit.polar.less_phase(false - false.mean()))
    if _is_taken(contest, start):
        contest.forget("border", "beyond", "tilt")


def pin_halos(contest: Contest) -> None:
    """Matter shifts the phase one way, so what lies the other way is empty beam too.

    Such halos are left where slow phase is missed: around a clump, and beside the frame's rim.
    """
    if contest.fit.problem.empty is None or contest.fit.problem.is_real:
        return
    _try_turned_over(contest)
    for number in range(_HALO_ROUNDS):
        fit, view = contest.fit, contest.fit.problem.optics.view
        empty = to_numpy(fit.problem.empty)
        grown = empty.copy()
        amplitude = to_numpy(blur(abs(fit.polar.field), 1.0))
        is_halo = (_depth(fit)[0] < 0) & (abs(amplitude / amplitude[empty].mean() - 1) < _FLAT)
        grown[view] |= ndimage.binary_opening(is_halo[view], iterations=2)
        if number and (grown & ~empty).sum() < _LEAST_HALO * (~empty[view]).sum():
            return
        filling = max(1 - float(grown[view].mean()), _LEAST_FILLING)
        problem = fit.problem.changed(empty=like(grown, fit.problem.empty), filling=filling)
        if not _is_taken(contest, replace(fit, problem=problem)):
            return


def _depth(fit: SmoothFit) -> tuple[np.ndarray, float]:
    """The phase over the empty beam's, times the sign that makes most of it positive, and that."""
    phase = to_numpy(blur(fit.polar.unwrapped, 1.0))
    phase = phase - phase[to_numpy(fit.problem.empty)].mean()
    sign = 1.0 if np.sum(phase[fit.problem.optics.view] ** 3) > 0 else -1.0
    return sign * phase, sign


def _try_turned_over(contest: Contest) -> None:
    """A small, thick particle can settle upside down, which no small step undoes."""
    fit = contest.fit
    depth, sign = _depth(fit)
    if depth[fit.problem.optics.view].min() < -_UPSIDE_DOWN:
        polar = fit.polar.less_phase(2 * sign * depth.clip(max=0)).without_envelope()
        rival = finished(
            converged(SmoothFit.resuming(fit.problem, polar), TRIAL_ROUNDS, contest.free)
        )
        contest.fit = rival if beats(rival, fit) else fit


def _is_taken(contest: Contest, start: SmoothFit) -> bool:
    fit, problem = contest.fit, contest.fit.problem
    pinned = finished(converged(start, contest.rounds, contest.free))
    if is_as_good := advantage(problem, fit.state, pinned.state) < CLEARLY:
        contest.fit = pinned
    return is_as_good


def find_empty_beam(fit: SmoothFit) -> Array | None:
    """Wide places where the phase does not curve and the amplitude is even; None if few.

    Frames measure the phase's curvature well, even where they miss its slow changes.
    """
    problem, view = fit.problem, fit.problem.optics.view
    # Under a misfit, the beam's ripples would mislead.
    if misfit_of(problem) or problem.empty is not None:
        return None
    phase, amplitude = to_numpy(dct2(fit.polar.phase, inverse=True)), to_numpy(abs(fit.polar.field))
    for width in _BLURS:
        flat = _flat_places(phase - phase.mean(), amplitude, view, width)
        if flat.mean() > _LEAST_SHARE:
            empty = np.zeros(phase.shape, bool)
            empty[view] = flat
            return like(empty, fit.polar.phase)
    return None


def _flat_places(
    phase: np.ndarray, amplitude: np.ndarray, view: tuple[slice, ...], width: float
) -> np.ndarray:
    amplitude = amplitude / np.median(amplitude[view]) - 1
    curvature = np.hypot(
        *(ndimage.gaussian_laplace(one, width, truncate=6)[view] for one in (phase, amplitude))
    )
    # The second is for a few particles, which the first would miss.
    is_flat = curvature < _FLAT * max(np.quantile(curvature, [0.95, 0.995]) * [1, 0.6])
    is_flat &= abs(ndimage.gaussian_filter(amplitude, width)[view]) < _FLAT
    labels, count = ndimage.label(
        ndimage.binary_erosion(is_flat, iterations=_MARGIN, border_value=1)
    )
    if not count:
        return labels > 0
    # Places apart may lie on different steps of the object, and then differ by much of its depth.
    levels = ndimage.mean(phase[view], labels, np.arange(count + 1))
    largest = 1 + np.argmax(np.bincount(labels.ravel())[1:])
    level = levels[largest]
    is_level = abs(levels - level) < _SAME_STEP * np.quantile(abs(phase[view] - level), 0.99)
    # One that is enclosed may be the top of a cell, whose slow phase the fit has missed.
    is_open = np.isin(np.arange(count + 1), [*labels[[0, -1]].flat, *labels[:, [0, -1]].flat])
    is_open[largest] = True
    return np.asarray((labels > 0) & (is_level & is_open)[labels])
