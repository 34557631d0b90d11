"""Total variation as a rival to the power laws, for pictures.

A twin image has the object's own spectrum, so no power law can remove it. But the twin is spread
out and the object is not, which total variation can tell. It also keeps empty places level, where
a power law would follow the errors of a real instrument's model.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import hypot, inf

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, angle, blur, dct2, inner, to_numpy
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.checks.verdict import LARGEST_ERROR
from phaseless.model.problem import Problem
from phaseless.solvers.polar import Polar, phase_difference
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.solvers.total_variation import (
    STAGES,
    STEPS,
    WEIGHTS,
    amplitude_misfit,
    fit_total_variation,
)
from phaseless.survey.calibration import Calibration
from phaseless.survey.contest import Contest

from .ladder import doubled, halved, under_model_of
from .optics import near_field

# In simulations, a pure object's weaker part stays under a tenth of the stronger, and a twin's is
# about as strong.
_PURE = 0.25
_SPARSE = 12.0  # the greatest curvature over the median; a normal distribution gives 5
_WIDE = 10  # times the reach of the fringes; few of them then leave the frame
_KEPT = 0.85  # of their phase
_DETAIL = 16.0  # pixels; slower changes of amplitude are the illumination's
_GAIN = 0.15  # of the validation misfit; after a stage that gains less, the next only fits noise
# Held-out pixels favour the smoother field, and cannot see slow phase, which under a free border
# is better left level. So total variation may leave this many times the misfit there.
_ALLOWED = 1.5
_DETAIL_STEPS = 5  # on measured holograms, more lowered the error by under 3%
_SHARPENING_STEPS = 20  # more begin to flatten the slow phase
LEAST_FRINGE = 5.0
"""In pixels. With narrower fringes too much scattered light is lost, and the contrast with it."""


def may_be_sparse(known: Calibration | None) -> bool:
    """In a series, total variation is tried again only if it has won."""
    return known is None or bool(known.variation_weight)


def try_total_variation(contest: Contest) -> None:
    """It takes the lead if a twin is left, or if it predicts about as well as an unsound fit."""
    fit = contest.fit
    problem, view = fit.problem, fit.problem.optics.view
    if problem.material is not None and problem.material.is_rough:  # it was found, not stated
        problem = problem.changed(material=None)
        fit = replace(fit, problem=problem)
    material = problem.material
    if material is not None and not (material.absorption or material.is_absorbing):
        # The amplitude then takes up an uneven beam, and is evened in the end.
        problem = problem.changed(material=None)
    is_mixed = problem.is_undetermined and material is None and _is_mixed(fit)
    has_twin = is_mixed or (problem.is_undetermined and _has_lost_fringes(fit))
    is_lost = hypot(*contest.errors.values()) > LARGEST_ERROR
    has_run_away = is_lost and problem.is_undetermined and misfit_of(problem) > 0
    is_settled = material is not None or (not has_run_away and _is_sound(fit))
    is_suspect = is_settled and material is None and _may_be_trapped(fit)
    if is_settled and not (has_twin or is_suspect):
        if problem.is_undetermined and problem.empty is not None:
            _try_sharpened(contest, fit)
        return
    pixels, best, least = problem.data.validation, None, inf
    # A twin or a false slow phase fits a model's errors too, but never beats the noise.
    is_any_better = has_run_away or (has_twin and misfit_of(problem) > 0)
    to_beat = inf if is_any_better else amplitude_misfit(problem, fit.polar.field, pixels)
    if is_suspect:
        to_beat *= 1 - 2 * _GAIN
    else:
        to_beat *= _ALLOWED if has_twin or problem.optics.has_free_border else 1 - _GAIN / 2
    for number, (weight, field) in enumerate(_stages(problem), start=1):
        if (misfit := amplitude_misfit(problem, field, pixels)) < min(to_beat, least):
            best = weight, field
        if misfit > (1 - _GAIN * (best is not None)) * least or _has_fitted_noise(problem, field):
            break
        if misfit * (misfit / least) ** (STAGES - number) > to_beat:  # even at its present pace
            break
        least = misfit
    # It would flatten particles that are larger than the fringes.
    if best is not None and not (is_settled and not is_mixed and _is_flatter(best[1], fit)):
        # Both fields fit the frames, so their difference is what the frames cannot tell.
        contest.errors["twin"] = phase_difference(best[1][view], fit.polar.field[view]) / 2
        contest.smooth, contest.fit = (
            fit,
            _fit_of(problem.changed(variation_weight=best[0]), best[1]),
        )


def _try_sharpened(contest: Contest, fit: SmoothFit) -> None:
    """A few steps from the `fit` keep its slow phase, and clear the ripples beside steep edges."""
    problem, pixels = fit.problem, fit.problem.data.validation
    weight = float(np.prod(WEIGHTS)) ** 0.5
    field = fit_total_variation(problem, fit.polar.field, weight, _SHARPENING_STEPS)
    before, after = (amplitude_misfit(problem, one, pixels) for one in (fit.polar.field, field))
    if after < (1 - 2 * _GAIN) * before:
        contest.smooth, contest.fit = fit, _fit_of(problem.changed(variation_weight=weight), field)


def doubled_sparse_fit(fit: SmoothFit, whole: Problem) -> SmoothFit:
    """A fit under total variation, carried on to the `whole` problem."""
    weight = fit.problem.variation_weight
    whole = under_model_of(fit.problem, whole).changed(material=fit.problem.material)
    start = doubled(fit.polar.field, fit.problem.optics, whole.optics)
    field = fit_total_variation(whole, start, weight, _DETAIL_STEPS)
    return _fit_of(whole.changed(variation_weight=weight), field).with_curvature_from(fit)


def _fit_of(problem: Problem, field: Array) -> SmoothFit:
    return SmoothFit.resuming(problem.changed(keeps_slow_phase=True), Polar.of_envelope(field))


def _stages(problem: Problem) -> Iterator[tuple[float, Array]]:
    """Each falling weight with its field, most of whose steps are taken in larger pixels."""
    if near_field(problem.model).fringe < 2 * LEAST_FRINGE or (coarse := halved(problem)) is None:
        field = problem.empty_beam
        for weight in np.geomspace(*WEIGHTS, STAGES).tolist():
            field = fit_total_variation(problem, field, weight, STEPS)
            yield weight, field
        return
    for weight, small in _stages(coarse):
        start = doubled(small, coarse.optics, problem.optics)
        yield weight, fit_total_variation(problem, start, weight, _DETAIL_STEPS)


def _is_sound(fit: SmoothFit) -> bool:
    # From one frame it would take a thick object's slow phase for amplitude, and predict as well.
    if fit.problem.is_undetermined and not fit.amplifies:
        return True
    problem = with_detector_noise(fit.problem, fit.state.light)
    floor = problem.model.noise_floor.variance(problem.level)
    # In large pixels a misfit is as white as noise, and so passes for it.
    may_hide = problem.model.noise_is_fitted and problem.model.detector.repeats > 1
    return problem.scatter.variance(problem.level) < 1.5 * floor and not may_hide


def _may_be_trapped(fit: SmoothFit) -> bool:
    """A steep edge that is turned the wrong way makes a bright field, and a misfit like noise."""
    if fit.problem.is_undetermined or not fit.amplifies:
        return False
    return with_detector_noise(fit.problem, fit.state.light).model.noise_is_fitted


def _has_fitted_noise(problem: Problem, field: Array) -> bool:
    """Whether the fitted pixels are left with under half of their noise."""
    noise = problem.model.noise_floor.variance(problem.level) / (4 * problem.level)
    return amplitude_misfit(problem, field, problem.valid) < noise * float(problem.valid_count) / 4


def _has_lost_fringes(fit: SmoothFit) -> bool:
    """Whether the object is a few particles, whose twins stay as their fringes leave the frame."""
    optics = near_field(fit.problem.model)
    # The finest fringes lie λz/2 pixels from their particle.
    is_wide = min(optics.field_shape) > _WIDE * optics.fringe**2 / 2
    if is_wide or not fit.problem.optics.has_free_border:
        return False
    phase = to_numpy(fit.polar.unwrapped)[fit.problem.optics.view]
    width = optics.fringe / 10
    curvature = abs(ndimage.gaussian_laplace(phase - phase.mean(), max(width, 1)))
    return bool(np.quantile(curvature, 0.999) > _SPARSE * np.median(curvature))


def _is_flatter(field: Array, fit: SmoothFit) -> bool:
    phases = (
        to_numpy(angle(one * one.mean().conj()))[fit.problem.optics.view]
        for one in (field, fit.polar.field)
    )
    own, other = (np.quantile(abs(one - np.median(one)), 0.999) for one in phases)
    return bool(own < _KEPT * other)


def _is_mixed(fit: SmoothFit) -> bool:
    """Whether the detail of the field's amplitude and phase is more than one material's."""
    view = fit.problem.optics.view
    modulus, turns = abs(fit.polar.field[view]), dct2(fit.polar.phase, inverse=True)[view]
    parts = modulus - blur(modulus, _DETAIL), modulus * (turns - blur(turns, _DETAIL))
    least, most = np.linalg.eigvalsh([[inner(one, other) for one in parts] for other in parts])
    return bool(least > _PURE**2 * most)
