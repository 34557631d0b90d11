"""The solver for all optics that do not scramble the object."""

from collections.abc import Iterator
from itertools import islice
from math import hypot, prod

import numpy as np

from phaseless.backend import Array, inner
from phaseless.model.problem import Iterate, Problem
from phaseless.priors import Denoiser

from .descent import in_support
from .patch_fit import PatchFit
from .polar import turned
from .resolution import finest_period
from .search import TRIAL_ROUNDS, converged, escaped
from .smooth_fit import STEPS, SmoothFit
from .sparse_rival import against_total_variation
from .uncertainty import phase_errors

NAME = "gradient"

# Twice as many rounds with the patch prior gained nothing on fifteen simulated scans.
_PATCH_ROUNDS, _LEARNING, _AVERAGED = 11, 2, 4
_LARGE = 400 * 400  # pixels; averaging half as many rounds then changed errors by under 1%


def fit_by_gradient(problem: Problem, denoiser: Denoiser, iterations: int) -> Iterator[Iterate]:
    """Converge under smooth priors, and then with the denoiser. An iteration is one round.

    If there are too few `iterations` for both stages, the denoiser gets half of them.
    """
    patch_rounds = min(_PATCH_ROUNDS, -(-iterations // 2))
    # The survey's field has converged, and only its priors are to be learned again.
    smooth = SmoothFit.starting(problem, problem.start)
    smooth = smooth.advanced(steps=STEPS if problem.start_is_given else 0)
    for leader in islice(_smooth_rounds(smooth), iterations - patch_rounds):
        smooth = leader
        figures = {} if problem.bounds else {"phase_error": smooth.rough_phase_error}
        yield Iterate(problem.confine(smooth.polar.field), figures=figures, solver=NAME)
    yield from _patch_rounds(smooth, denoiser, patch_rounds)


def _smooth_rounds(fit: SmoothFit) -> Iterator[SmoothFit]:
    yield fit
    if fit.problem.start_is_given:  # otherwise the survey has tried its rivals, and has converged
        fit = yield from escaped((yield from converged(fit, TRIAL_ROUNDS)))
        fit = yield from converged(fit)
    yield from against_total_variation(fit)


def _patch_rounds(smooth: SmoothFit, denoiser: Denoiser, rounds: int) -> Iterator[Iterate]:
    """The last few rounds are averaged. They follow the one that is judged, and have all pixels."""
    problem, fit = smooth.problem, PatchFit.after(smooth)
    judged = rounds - min(_AVERAGED, rounds // 2)
    if prod(problem.optics.field_shape) > _LARGE:
        rounds = min(rounds, judged + _AVERAGED // 2)
    sharp, weight = fit.polar.field, 1.0
    for number in range(1, rounds + 1):
        if fit.model is not problem.model:
            problem = problem.changed(model=fit.model)
        stage = problem if number <= judged else problem.with_all_pixels
        # Once the denoiser has learned, and while there is time to follow.
        free = problem.free if _LEARNING < number < judged else ()
        fit = fit.advanced(stage, denoiser, free, final=number > judged or number == rounds)
        sharp = sharp + (fit.clean - sharp) / max(number - judged, 1)
        plain = turned(smooth.polar.field, problem.exposure * sharp)
        if number == judged and smooth.laws is not None:
            weight = _patch_weight(problem, plain, sharp, fit.noise)
            # Errors that neighbours share also reach the validation pixels, and favour overfitting.
            # A scan has too many frames for the field to follow any one's.
            if problem.optics.scan is None:
                weight = 1 - (1 - weight) / fit.redundancy
        field = problem.confine(plain + weight * (sharp - plain))
        figures = _figures(stage, fit, field, weight, is_last=number == rounds)
        yield Iterate(field, denoiser.prior, None, figures, number >= judged, NAME, fit.model)


def _patch_weight(problem: Problem, smooth: Array, sharp: Array, noise: float) -> float:
    """The weight of `sharp` in the mix of two fields that best predicts the validation pixels.

    Patches keep edges and clear backgrounds, but in very low light they take noise for detail.
    """
    first, second = (problem.state(in_support(problem, one)).light for one in (smooth, sharp))
    lever = (second - first) * problem.data.validation / problem.deviance.variance(first)
    fulfilled, predicted = (inner(lever, one - first) for one in (problem.intensities, second))
    # Least squares, with a prior of 1 ± ½ that falls to ½ as the noise reaches the field.
    return min(max((fulfilled + 4 / (1 + min(noise, 1))) / (predicted + 4), 0.0), 1.0)


def _figures(
    problem: Problem, fit: PatchFit, field: Array, weight: float, *, is_last: bool
) -> dict[str, float]:
    """The full estimate of the error costs five rounds, so only the last has it."""
    curvature, smooth = fit.curvature, fit.smooth
    noise = 1 / np.maximum(curvature.amplitude, curvature.phase)
    resolution = finest_period(field, noise, problem.exposure.clip(max=1))
    figures = {"sigma": fit.noise**0.5, "resolution": resolution}
    if problem.bounds is not None:
        return figures
    precision = fit.precision(weight)
    total = detail = smooth.rough_phase_error
    if is_last:
        total, detail = phase_errors(problem, fit.polar, precision, curvature)
        # A fit that was cut short may have as far again to go as it went in its last round.
        total = hypot(total, smooth.move * problem.start_is_given, problem.ambiguity)
    freedom = curvature.freedom(precision) * problem.mean_exposure
    return figures | {"phase_error": total, "detail_error": detail, "freedom": freedom}
