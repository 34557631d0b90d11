"""The effects of the detector, which are tried last and alike for all instruments."""

from dataclasses import replace

import numpy as np

from phaseless.backend import inner
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model import State
from phaseless.model.background import BACKGROUND
from phaseless.model.detector import Effect
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit

from .choices import Choice
from .contest import Contest
from .rule import Rule, beats

# Under a misfit any freedom helps a little, so an effect must remove this share of it.
_RULE = Rule(least_lead=1.0, least_share=0.4)
# The field has taken up much of an effect. Of the misfit, a step at a fixed field removed 0.008 or
# more where one was simulated and found, and 0.002 in a measured scan where none won.
_LEAST_AT_ONCE = 0.004
_LARGE_MISFIT = 3.0  # times the noise's variance
_LEAST_OVERLAP = 0.5  # of the power


def try_effects(contest: Contest) -> None:
    """Each by small steps if the residuals call for it, or from a large value if they may."""
    if contest.fit.problem.keeps_slow_phase:
        return
    problem, state = contest.fit.problem, contest.fit.state
    trial = replace(contest, choices=_called_for(problem, state), rule=_RULE)
    if not trial.race_choices() and not trial.choices:
        for effect in problem.model.detector.effects:
            if _may_be_hidden(effect.parameter, problem, state):
                trial.race(Choice(effect.parameter), _with_strong(effect, trial))
    contest.fit, contest.free = trial.fit, trial.free


def contest_of_effects(problem: Problem) -> Contest | None:
    """After message passing, which knows no effects. None unless one of them wins."""
    if not (misfit_of(problem) and _called_for(problem, problem.state(problem.start))):
        return None
    free = [BACKGROUND] * bool(problem.model.detector.background)  # it may stand in for a blur
    contest = Contest(problem, SmoothFit.starting(problem, problem.start), [], free=free)
    contest.settle()
    try_effects(contest)
    model = contest.fit.problem.model
    if not (model.detector.has_effect and _keeps_the_start(contest)):
        return None
    if model.detector.background:  # it was never asked to win beside the effect
        clear = contest.fit.problem.changed(model=model.with_value("background", np.array(0.0)))
        others = [one for one in contest.free if one is not BACKGROUND]
        rival = finished(converged(replace(contest.fit, problem=clear), TRIAL_ROUNDS, others))
        if not beats(contest.fit, rival):
            contest.fit, contest.free = rival, others
    return contest


def effect_doubts(problem: Problem) -> list[str]:
    return [
        f"The {one.parameter.name} is wider than can be fitted. Try binning the frames."
        for one in problem.model.detector.effects
        if one.value >= one.most
    ]


def _keeps_the_start(contest: Contest) -> bool:
    """Gradients cannot find their way in speckle. If messages had not, the field is a false one."""
    start, field = contest.stated.start, contest.fit.polar.field
    overlap = abs(complex((start.conj() * field).sum())) ** 2
    return overlap > _LEAST_OVERLAP * inner(start, start) * inner(field, field)


def _called_for(problem: Problem, state: State) -> list[Choice]:
    parameters = (one.parameter for one in problem.model.detector.effects)
    return [Choice(one, test=lambda *_: True) for one in parameters if _grows(one, problem, state)]


def _grows(parameter: Parameter, problem: Problem, state: State) -> bool:
    """Whether a Newton step raises the parameter by enough to matter, and mends enough."""
    basis = parameter.basis(problem, state)
    if basis.change(basis.beyond_noise).max() <= parameter.least / 4:
        return False
    misfit = misfit_of(with_detector_noise(problem, state.light))
    excess = problem.valid_count * misfit / (1 + misfit)
    return bool(basis.newton @ basis.newton > _LEAST_AT_ONCE * excess)


def _with_strong(effect: Effect, contest: Contest) -> SmoothFit:
    problem, parameter = contest.fit.problem, effect.parameter
    model = problem.model.with_value(parameter.name, np.array(effect.most / 4))
    fit = replace(contest.fit, problem=problem.changed(model=model)).advanced(contest.free)
    return fit.advanced([*contest.free, parameter])


def _may_be_hidden(parameter: Parameter, problem: Problem, state: State) -> bool:
    """A field can take up so much of a strong effect that the residuals point neither way."""
    if misfit_of(with_detector_noise(problem, state.light)) < _LARGE_MISFIT:
        return False
    return bool(parameter.basis(problem, state).beyond_noise.min() >= 0)
