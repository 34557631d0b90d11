"""The effects of the detector, which are tried last and alike for all instruments."""

from dataclasses import replace

from phaseless.checks.misfit import misfit_of
from phaseless.model import State
from phaseless.model.background import BACKGROUND
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

from .choices import Choice
from .contest import Contest
from .rule import Rule

# Under a misfit any freedom helps a little, so an effect must remove this share of it.
_RULE = Rule(least_lead=1.0, least_share=0.2)


def effect_choices(problem: Problem, state: State) -> list[Choice]:
    """Those that the residuals call for."""
    effects = problem.model.detector.effects
    return [
        Choice(one.parameter, test=lambda *_: True)
        for one in effects
        if _would_grow(one.parameter, problem, state)
    ]


def try_effects(contest: Contest) -> None:
    if contest.smooth is None and (
        choices := effect_choices(contest.fit.problem, contest.fit.state)
    ):
        trial = replace(contest, choices=choices, rule=_RULE)
        if trial.race_choices():
            contest.fit, contest.free = trial.fit, trial.free


def contest_of_effects(problem: Problem) -> Contest | None:
    """After message passing, which knows no effects. None unless one of them wins."""
    if not (misfit_of(problem) and effect_choices(problem, problem.state(problem.start))):
        return None
    free = [BACKGROUND] * bool(problem.model.detector.background)  # it may stand in for a blur
    contest = Contest(problem, SmoothFit.starting(problem, problem.start), [], free=free)
    contest.settle()
    try_effects(contest)
    return contest if contest.fit.problem.model.detector.has_effect else None


def _would_grow(parameter: Parameter, problem: Problem, state: State) -> bool:
    basis = parameter.basis(problem, state)
    print(
        "   BLUR newton %.1f change %.4f share %.4f"
        % (basis.newton[0], basis.change(basis.newton), basis.newton[0] ** 2 / problem.valid_count)
    )
    return bool(basis.change(basis.beyond_noise).max() > parameter.least / 4)
