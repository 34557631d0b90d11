"""The effects of the detector, which are tried last and alike for all instruments."""

from dataclasses import replace

import numpy as np

from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model import Model, State
from phaseless.model.detector import Effect
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.model.terms import Term
from phaseless.solvers.smooth_fit import SmoothFit

from .choices import Choice
from .contest import Contest, tried
from .rule import Rule

# Under a misfit any freedom helps a little, so an effect must remove this share of it.
_RULE = Rule(least_lead=1.0, least_share=0.4)
# The field has taken up much of an effect. Of the misfit, a step at a fixed field removed 0.008 or
# more where one was simulated and found, and 0.002 in a measured scan where none won.
_LEAST_AT_ONCE = 0.004
_LARGE_MISFIT = 3.0  # times the noise's variance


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


def try_afresh_with_effects(contest: Contest, model: Model) -> None:
    """From the start, under that `model`. Another unknown may have stood in for an effect."""
    leader, effects = contest.fit, model.detector.effects
    free = [*contest.free, *(one.parameter for one in effects if one.parameter not in contest.free)]
    rival = tried(leader.problem.changed(model=model), free, leader)
    if _RULE.prefers(rival, leader):
        contest.fit, contest.free = rival, free
        contest.settle()


def effect_terms(problem: Problem) -> list[Term]:
    """For message passing, which finds them by regression."""
    effects = problem.model.detector.effects
    return [Term(one.parameter.name, 0, one.most / 8, is_positive=True) for one in effects]


def effect_doubts(problem: Problem) -> list[str]:
    return [
        f"The {one.parameter.name} is wider than can be fitted. Try binning the frames."
        for one in problem.model.detector.effects
        if one.value >= one.most
    ]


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
