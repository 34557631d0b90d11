"""The survey behind masks that scramble the light."""

from collections.abc import Callable
from functools import partial

from phaseless.backend import power
from phaseless.model import Model, State
from phaseless.model.background import guessed_backgrounds, regressed_background
from phaseless.model.brightness import BRIGHTNESS, shows_flicker
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.model.scatter import with_fitted_scatter
from phaseless.priors import wiener
from phaseless.progress import count_round
from phaseless.solvers.levelling import Leveller
from phaseless.solvers.messages import Messages

from .outliers import without_outliers

_SETTLED = 0.8  # the least that three iterations must leave of the error
_FILLING, _COOLING = 0.15, 0.65  # the noise at which a bold prior first fills gaps, and its fall
_LEAST_ITERATIONS, _MOST_ITERATIONS = 8, 80


def surveyed_by_messages(problem: Problem) -> Problem:
    """Message passing predicts each pixel without having seen it, so nothing is fitted away."""
    steps: list[Callable[[Problem, State], Model]] = [regressed_background]
    steps += [BRIGHTNESS.stepped] * shows_flicker(problem)
    free = []
    # Speckle has dark pixels and an even mean, so a guess from the frames can be believed.
    for model in guessed_backgrounds(problem, None):
        problem, free = problem.changed(model=model), steps[:1]
    known = 1 - problem.start_variance
    field = problem.start * (known * problem.power / float(power(problem.start).mean())) ** 0.5
    messages, leveller = Messages(problem, field, 1 - known), Leveller(problem)
    spreads: list[float] = []
    earliest_end = _LEAST_ITERATIONS

    for iteration in range(_MOST_ITERATIONS):
        count_round()
        state = messages.state(problem)
        problem = with_fitted_scatter(problem, state)
        is_due = iteration % 3 == 2
        for step in steps if iteration >= 3 else ():
            if not (is_due or step in free) or (model := step(problem, state)) is problem.model:
                continue
            if step not in free:
                if advantage(problem, state.under(model), state.under(problem.model)) < CLEARLY:
                    continue
                free, earliest_end = [*free, step], iteration + _LEAST_ITERATIONS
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
