"""A first reconstruction under smooth priors, which finds out what every method needs to know.

It yields the start, the scatter, the outliers, and those unknowns of the model whose refinement
lets the field predict the validation pixels clearly better.
"""

from dataclasses import replace
from functools import partial

from phaseless.backend import power
from phaseless.prediction import CLEARLY, advantage
from phaseless.priors import wiener
from phaseless.problem import Problem
from phaseless.solvers.levelling import Leveller
from phaseless.solvers.messages import Messages
from phaseless.solvers.search import TRIAL_ROUNDS, escaped, finished, settled
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.unknowns import UNKNOWNS, Unknown, with_fitted_scatter

from .binning import binned, enlarged
from .outliers import without_outliers

_SETTLED = 0.8  # the least that three iterations must leave of the error
_FILLING, _COOLING = 0.15, 0.65  # the noise at which a bold prior first fills gaps, and its fall
_LEAST_ITERATIONS, _MOST_ITERATIONS = 8, 80


def surveyed(problem: Problem) -> Problem:
    """The problem with all that the survey found."""
    unknowns = [unknown for unknown in UNKNOWNS if unknown.applies(problem)]
    if problem.scrambles:
        return _by_messages(problem, unknowns)
    fit, _ = _by_gradient(problem, unknowns)
    return fit.problem.changed(start=problem.constrain(fit.polar.field))


def _by_messages(problem: Problem, unknowns: list[Unknown]) -> Problem:
    """Message passing predicts each pixel without having seen it, so nothing is fitted away."""
    free: list[Unknown] = []
    for unknown in unknowns:
        # Speckle has dark pixels and an even mean, so a guess from the frames can be believed.
        for model in unknown.guesses(problem):
            problem, free = problem.changed(model=model), [*free, unknown]
    known = 1 - problem.start_variance
    field = problem.start * (known * problem.power / float(power(problem.start).mean())) ** 0.5
    messages, leveller = Messages(problem, field, 1 - known), Leveller(problem)
    spreads: list[float] = []
    earliest_end = _LEAST_ITERATIONS

    for iteration in range(_MOST_ITERATIONS):
        state = messages.state(problem)
        problem = with_fitted_scatter(problem, state)
        is_due = iteration % 3 == 2
        for unknown in unknowns if iteration >= 3 else ():
            if (
                not (is_due or unknown in free)
                or (model := unknown.refine(problem, state)) is problem.model
            ):
                continue
            if unknown not in free:
                if advantage(problem, state.under(model), state.under(problem.model)) < CLEARLY:
                    continue
                free, earliest_end = [*free, unknown], iteration + _LEAST_ITERATIONS
            problem = problem.changed(model=model)
        if is_due:
            problem = without_outliers(problem, state)

        evidence = messages.detector_message(problem)
        noise = leveller.noise(evidence)
        if leveller.has_gaps:
            noise = max(noise, _FILLING * _COOLING**iteration)
        field, divergence = leveller.denoise(
            partial(wiener, total=problem.power), evidence, field, noise
        )
        messages.prior_message(problem, field, divergence)
        spreads.append(messages.spread)
        if iteration >= earliest_end and spreads[-1] > _SETTLED * spreads[-4]:
            break
    return problem.changed(start=field, start_variance=messages.spread / problem.level)


def _by_gradient(problem: Problem, unknowns: list[Unknown]) -> tuple[SmoothFit, list[Unknown]]:
    """The fit, and the unknowns that it refined. Each must beat a fit that goes without it."""
    stated = problem.model
    free: list[Unknown] = []

    def compete(rival: SmoothFit, unknown: Unknown) -> None:
        nonlocal fit, free
        is_different = unknown.change(stated, rival.problem.model) > unknown.least
        if is_different and advantage(fit.problem, rival.state, fit.state) > CLEARLY:
            fit, free = rival, list(dict.fromkeys([*free, unknown]))

    # Searches take many fits, so those of large pictures are done in larger pixels.
    if (coarse := binned(problem)) is not None:
        fit, free = _by_gradient(coarse, unknowns)
        fit = enlarged(fit, problem)
    else:
        fit = _tried(problem, [])
        for unknown in unknowns if fit.problem.has_misfit else ():
            for model in unknown.guesses(fit.problem):
                if unknown.change(stated, model) > unknown.least:
                    compete(_tried(fit.problem.changed(model=model), [*free, unknown]), unknown)
        fit = finished(escaped(fit))

    for _ in range(2):  # a wrong minimum hides the errors of the model, and the other way round
        fit = _without_outliers(finished(settled(fit, free=free)))
        count = len(free)
        for unknown in unknowns:
            if (
                unknown not in free
                and unknown.refine(fit.problem, fit.state) is not fit.problem.model
            ):
                compete(finished(settled(fit, TRIAL_ROUNDS, [*free, unknown])), unknown)
        if len(free) == count or coarse is not None:
            return fit, free
        fit = finished(escaped(fit))
    return finished(settled(fit, free=free)), free


def _tried(problem: Problem, free: list[Unknown]) -> SmoothFit:
    scale = (problem.power / float(power(problem.start).mean())) ** 0.5
    fit = SmoothFit.starting(problem, scale * problem.start)
    # The unknowns wait for a field that can speak for them.
    return _without_outliers(finished(settled(fit.advanced(), TRIAL_ROUNDS, free)))


def _without_outliers(fit: SmoothFit) -> SmoothFit:
    return replace(fit, problem=without_outliers(fit.problem, fit.state))
