"""The survey behind masks that scramble the light."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from phaseless.backend import power
from phaseless.model import Model, State
from phaseless.model.background import guessed_backgrounds, regressed_background
from phaseless.model.brightness import BRIGHTNESS, shows_flicker
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.model.scatter import with_fitted_scatter
from phaseless.model.terms import Step
from phaseless.priors import wiener
from phaseless.progress import count_round
from phaseless.solvers.levelling import Leveller
from phaseless.solvers.messages import Messages

from .outliers import without_outliers

_SETTLED = 0.8  # the least that three iterations must leave of the error
_CORRECTED = 0.02  # of the light; the next step would be a fraction of one so small
_FILLING, _COOLING = 0.15, 0.65  # the noise at which a bold prior first fills gaps, and its fall
_LEAST_ITERATIONS, _MOST_ITERATIONS = 8, 80


def surveyed_by_messages(problem: Problem, correct: Callable[[Problem, State], Step]) -> Problem:
    """Message passing predicts each pixel without having seen it, so nothing is fitted away.

    Once it has settled, and from then on while that changes the model, it is asked to `correct` it.
    """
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
    has_offset = problem.model.detector.has_offset
    earliest_end, is_correcting = _LEAST_ITERATIONS, False

    for iteration in range(_MOST_ITERATIONS):
        count_round()
        state = messages.state(problem)
        # An early, rough scatter can make an offset look like stray light, so each is asked anew.
        if (detector := problem.model.detector).has_offset != has_offset:
            detector = replace(detector, has_offset=has_offset)
            problem = problem.changed(model=replace(problem.model, detector=detector))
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
        is_settled = iteration > earliest_end and spreads[-1] > _SETTLED * spreads[-4]
        model = problem.model
        if is_settled or (is_correcting and iteration % 2):
            model, change = correct(problem, state)
            if is_correcting := change > _CORRECTED:
                earliest_end = iteration + 3
            elif is_settled:
                problem = problem.changed(model=model).under(model.optics)
                break

        evidence = messages.detector_message(problem)
        noise = leveller.noise(evidence)
        if leveller.has_gaps:
            noise = max(noise, _FILLING * _COOLING**iteration)
        field, divergence = leveller.denoise(
            partial(wiener, total=problem.power), evidence, field, noise
        )
        if model is not problem.model:
            problem = problem.changed(model=model).under(model.optics)
            leveller = Leveller(problem)
        messages.prior_message(problem, field, divergence)
        spreads.append(messages.spread)
    return problem.changed(start=field, start_variance=messages.spread / problem.level)
