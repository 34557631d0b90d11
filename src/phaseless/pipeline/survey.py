"""A first reconstruction under smooth priors, which finds out what every method needs to know.

It yields the start, the scatter, the outliers, and those unknowns of the model whose refinement
lets the field predict the validation pixels clearly better.
"""

from functools import partial

from phaseless.backend import power
from phaseless.optics import Optics
from phaseless.prediction import CLEARLY, advantage
from phaseless.priors import wiener
from phaseless.problem import Problem
from phaseless.progress import count_round
from phaseless.solvers.levelling import Leveller
from phaseless.solvers.messages import Messages
from phaseless.unknowns import DETECTOR, FrameUnknown, unknowns_of, with_fitted_scatter

from .fourier_survey import FourierSurvey
from .outliers import without_outliers
from .picture_survey import picture_survey
from .scan_survey import scan_survey

_SETTLED = 0.8  # the least that three iterations must leave of the error
_FILLING, _COOLING = 0.15, 0.65  # the noise at which a bold prior first fills gaps, and its fall
_LEAST_ITERATIONS, _MOST_ITERATIONS = 8, 80


def surveyed(
    problem: Problem,
    stated: Optics,
    *,
    refine: bool,
    focus_range: tuple[float, float] | None = None,
) -> tuple[Problem, list[str]]:
    """The problem with all that was found, and any doubts."""
    if problem.scrambles:
        return _by_messages(problem, [one for one in DETECTOR if one.applies(problem)]), []
    if "probe" in problem.optics.refinable:
        return scan_survey(problem, stated, refine=refine).outcome()
    unknowns = unknowns_of(problem, refine=refine)
    if "pupil" in problem.optics.refinable:
        return FourierSurvey(problem, unknowns, refine=refine).outcome()
    return picture_survey(problem, unknowns, focus_range).outcome()


def _by_messages(problem: Problem, unknowns: list[FrameUnknown]) -> Problem:
    """Message passing predicts each pixel without having seen it, so nothing is fitted away."""
    free: list[FrameUnknown] = []
    for unknown in unknowns:
        # Speckle has dark pixels and an even mean, so a guess from the frames can be believed.
        for model in unknown.guesses(problem, None):
            problem, free = problem.changed(model=model), [*free, unknown]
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
