"""The solver for all optics that do not scramble the object.

Over the field x and the free parameters θ, it minimises

    Σₚ D(yₚ, μₚ(x, θ))  +  ½ Σₖ cₖ(x)² / S(fₖ)  +  R(x)  −  log p(θ).

D is the `Deviance` of a reading y from its mean μ, which the optics and the detector give. The cₖ
are the cosines of the amplitude and of the unwrapped phase, each with a learned `PowerLaw` S. R is
minus the logarithm of the patch prior, and is known only by its denoiser. The first stage leaves R
out. The second adds it, and keeps the power laws in full only for what is slower than a patch.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import hypot, prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array
from phaseless.model.problem import Iterate, Problem
from phaseless.priors import Denoiser

from .mixing import Mix
from .patch_fit import PatchFit
from .polar import turned
from .resolution import finest_period
from .search import TRIAL_ROUNDS, converged, escaped
from .smooth_fit import STEPS, SmoothFit
from .total_variation import STEPS as TV_STEPS
from .total_variation import fit_total_variation
from .uncertainty import phase_errors

NAME = "gradient"


class _Schedule(NamedTuple):
    """Rounds of the patch prior: in all, and those at the end that are averaged."""

    rounds: int
    averaged: int
    steps: int
    """Of the likelihood in each round."""
    learning: int
    """The first rounds, in which the denoiser has not learned enough to move any parameter.

    The shortest schedules are for problems that have none free.
    """


# For ever larger objects, which have patches enough to learn from ever sooner. With the first,
# twice as many rounds gained nothing on fifteen simulated scans. The others came within 3% of it
# on measured scans and holograms.
_SCHEDULES = (
    _Schedule(rounds=11, averaged=4, steps=5, learning=3),
    _Schedule(rounds=5, averaged=1, steps=3, learning=2),
    _Schedule(rounds=3, averaged=1, steps=2, learning=3),
    _Schedule(rounds=2, averaged=1, steps=2, learning=2),
)
# The same where the denoiser has learned from earlier items of a series.
_TAUGHT = (
    _Schedule(rounds=3, averaged=1, steps=4, learning=1),
    _Schedule(rounds=3, averaged=1, steps=3, learning=1),
    _Schedule(rounds=2, averaged=1, steps=2, learning=2),
    _Schedule(rounds=2, averaged=1, steps=2, learning=2),
)
_LARGE, _VERY_LARGE = 200 * 200, 700 * 700  # pixels


def fit_by_gradient(problem: Problem, denoiser: Denoiser, iterations: int) -> Iterator[Iterate]:
    """Converge under smooth priors, and then with the denoiser. An iteration is one round.

    If there are too few `iterations` for both stages, the denoiser gets half of them.
    """
    schedule = _schedule_for(problem)
    rounds = min(schedule.rounds, -(-iterations // 2))
    schedule = schedule._replace(rounds=rounds, averaged=min(schedule.averaged, rounds // 2))
    start, steps = problem.start, STEPS if problem.start_is_given else 0
    if problem.variation_weight and problem.start_is_given:
        start, steps = fit_total_variation(problem, start, problem.variation_weight, TV_STEPS), 0
    # The survey's field has converged, and only its priors are to be learned again.
    measured = None if problem.start_is_given else problem.curvature
    smooth = replace(SmoothFit.starting(problem, start), measured=measured)
    smooth = smooth.without_laws() if problem.keeps_slow_phase else smooth  # not an even field's
    smooth = smooth.advanced(steps=steps) if steps else smooth.with_priors_learned()
    if problem.keeps_slow_phase:
        smooth = smooth.without_laws()
    for leader in islice(_smooth_rounds(smooth), iterations - rounds):
        smooth = leader
        figures = {} if problem.bounds else {"phase_error": smooth.rough_phase_error}
        yield Iterate(problem.confine(smooth.polar.field), figures=figures, solver=NAME)
    yield from _patch_rounds(smooth, denoiser, schedule)


def is_large(problem: Problem, pixels: int = _LARGE) -> bool:
    """Whether the object has patches enough to learn from in a few rounds."""
    return prod(problem.optics.framed().field_shape) > pixels


def _schedule_for(problem: Problem) -> _Schedule:
    """Free parameters follow the denoiser slowly. Total variation has left it little to do."""
    schedules = _SCHEDULES if problem.lessons is None else _TAUGHT
    if not is_large(problem):
        return schedules[0]
    is_very_large = is_large(problem, _VERY_LARGE) and not problem.free
    return schedules[1 + is_very_large + problem.keeps_slow_phase]


def _smooth_rounds(fit: SmoothFit) -> Iterator[SmoothFit]:
    yield fit
    if fit.problem.start_is_given and fit.laws is not None:
        fit = yield from escaped((yield from converged(fit, TRIAL_ROUNDS)))
        yield from converged(fit)


def _patch_rounds(smooth: SmoothFit, denoiser: Denoiser, schedule: _Schedule) -> Iterator[Iterate]:
    """The last few rounds are averaged. They follow the one that is judged, and have all pixels."""
    problem, fit = smooth.problem, PatchFit.after(smooth, schedule.steps)
    rounds, judged = schedule.rounds, schedule.rounds - schedule.averaged
    sharp, mix = fit.polar.field, Mix(1.0)
    for number in range(1, rounds + 1):
        stage = problem if number <= judged else problem.with_all_pixels
        if number > 1:
            fit = fit.fitted(stage, problem.free if schedule.learning < number <= judged else ())
        fit = fit.denoised(stage, denoiser, final=number > judged or number == rounds)
        if fit.model is not problem.model:
            stage = problem = problem.changed(model=fit.model)
        sharp = sharp + (fit.clean - sharp) / (number - judged) if number > judged else fit.clean
        field = sharp
        if smooth.laws is not None and number >= judged:
            plain = turned(smooth.polar.field, problem.exposure * sharp)
            mix = (
                Mix.judged(problem, plain, sharp, fit.noise, fit.redundancy)
                if number == judged
                else mix
            )
            field = mix.of(plain, sharp)
        field = problem.confine(field)
        figures = _figures(stage, fit, field, mix.weight, is_last=number == rounds)
        yield Iterate(field, denoiser.prior, None, figures, number >= judged, NAME, fit.model)


def _figures(
    problem: Problem, fit: PatchFit, field: Array, weight: float, *, is_last: bool
) -> dict[str, float]:
    """The full estimate of the error costs five rounds, so only the last has it."""
    curvature, smooth, figures = fit.curvature, fit.smooth, {"sigma": fit.noise**0.5}
    if is_last:
        noise = 1 / np.maximum(curvature.amplitude, curvature.phase)
        figures["resolution"] = finest_period(field, noise, problem.exposure.clip(max=1))
    if problem.bounds is not None:
        return figures
    precisions = fit.precisions(weight)
    total = detail = smooth.rough_phase_error
    if is_last:
        total, detail = phase_errors(problem, fit.polar, precisions, curvature)
        # A fit that was cut short may have as far again to go as it went in its last round.
        total = hypot(total, smooth.move * problem.start_is_given, problem.ambiguity)
    freedom = curvature.freedom(precisions) * problem.mean_exposure
    return figures | {"phase_error": total, "detail_error": detail, "freedom": freedom}
