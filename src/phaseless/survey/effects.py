"""The effects of the detector, which are tried last and alike for all instruments."""

from dataclasses import replace

from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model import State
from phaseless.model.background import BACKGROUND
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

from .choices import Choice
from .contest import Contest
from .rule import Rule

# Under a misfit any freedom helps a little, so an effect must remove this share of it.
_RULE = Rule(least_lead=1.0, least_share=0.4)
# The field has taken up much of an effect. Of the misfit, a step at a fixed field removed at least
# a few hundredths where one was simulated, and a thousandth in measured scans where none won.
_LEAST_AT_ONCE = 0.01


def try_effects(contest: Contest) -> None:
    choices = _called_for(contest.fit.problem, contest.fit.state) if contest.smooth is None else []
    trial = replace(contest, choices=choices, rule=_RULE)
    if trial.race_choices():
        contest.fit, contest.free = trial.fit, trial.free


def contest_of_effects(problem: Problem) -> Contest | None:
    """After message passing, which knows no effects. None unless one of them wins."""
    if not (misfit_of(problem) and _called_for(problem, problem.state(problem.start))):
        return None
    free = [BACKGROUND] * bool(problem.model.detector.background)  # it may stand in for a blur
    contest = Contest(problem, SmoothFit.starting(problem, problem.start), [], free=free)
    contest.settle()
    try_effects(contest)
    return contest if contest.fit.problem.model.detector.has_effect else None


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
