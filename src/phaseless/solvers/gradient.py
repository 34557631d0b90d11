"""The solver for all optics that do not scramble the object."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from phaseless.backend import Array, inner
from phaseless.priors import Denoiser
from phaseless.problem import Iterate, Problem

from .descent import seen
from .patch_fit import PatchFit
from .polar import turned
from .resolution import finest_period
from .search import TRIAL_ROUNDS, Rounds, escaped, settled
from .smooth_fit import SmoothFit
from .uncertainty import phase_errors

NAME = "gradient"

# Twice as many rounds with the patch prior gained nothing on fifteen simulated scans.
_PATCH_ROUNDS, _AVERAGED = 11, 4


def fit_by_gradient(problem: Problem, denoiser: Denoiser, iterations: int) -> Iterator[Iterate]:
    """Converge under smooth priors, and then with the denoiser. An iteration is one round.

    If there are too few `iterations` for both stages, the denoiser gets half of them.
    """
    patch_rounds = min(_PATCH_ROUNDS, -(-iterations // 2))
    smooth = SmoothFit.starting(problem, problem.start).advanced()
    for smooth in islice(_converged(smooth), iterations - patch_rounds):  # noqa: B020
        yield Iterate(problem.constrain(smooth.polar.field), solver=NAME)

    problem, fit = smooth.problem, PatchFit.after(smooth)
    averaged, weight = min(_AVERAGED, patch_rounds // 2), 1.0
    estimate = fit.polar.field
    for left in reversed(range(patch_rounds)):
        fit = fit.advanced(problem, denoiser, final=left < max(averaged, 1))
        estimate = estimate + (fit.polar.field - estimate) / max(averaged - left, 1)
        plain = turned(smooth.polar.field, estimate)
        if left == averaged:
            # Errors that neighbours share also reach the validation pixels, and favour overfitting.
            weight = 1 - (1 - _patch_weight(problem, plain, estimate)) / fit.redundancy
        field = problem.constrain(plain + weight * (estimate - plain))
        figures = {"sigma": fit.noise**0.5} | ({} if left else _errors(problem, fit, field, weight))
        yield Iterate(field, denoiser.prior, figures=figures, settled=left <= averaged, solver=NAME)
        if left == averaged:
            problem = problem.with_all_pixels


def _converged(fit: SmoothFit) -> Rounds:
    yield fit
    if not fit.problem.start_is_given:  # the survey has tried its rivals, and has converged
        return fit
    fit = yield from escaped((yield from settled(fit, TRIAL_ROUNDS)))
    return (yield from settled(fit))


def _patch_weight(problem: Problem, smooth: Array, sharp: Array) -> float:
    """The weight of `sharp` in the mix of two fields that best predicts the validation pixels.

    Patches keep edges and clear backgrounds, but in very low light they take noise for detail.
    """
    pixels = problem.data.validation
    first, second = (problem.state(seen(problem, field)).light[pixels] for field in (smooth, sharp))
    lever = (second - first) / problem.deviance.variance(first)
    # Least squares, with a prior of 1 ± ½.
    weight = (inner(lever, problem.intensities[pixels] - first) + 4) / (
        inner(lever, second - first) + 4
    )
    return min(max(weight, 0.0), 1.0)


def _errors(problem: Problem, fit: PatchFit, field: Array, weight: float) -> dict[str, float]:
    curvature = fit.curvature
    noise = 1 / np.maximum(curvature.amplitude, curvature.phase)
    figures = {"resolution": finest_period(field, noise, problem.exposure.clip(max=1))}
    if problem.bounds is None:
        precision = fit.precision(weight)
        figures["freedom"] = curvature.freedom(precision) * float(problem.exposure.mean())
        figures["phase_error"], figures["detail_error"] = phase_errors(
            problem, fit.polar, precision, curvature
        )
    return figures
