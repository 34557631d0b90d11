"""The corrections of a model that a survey may try, and those that any detector offers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from phaseless.model import Model, State
from phaseless.model.background import (
    BACKGROUND,
    guessed_backgrounds,
    regressed_background,
    shows_background,
)
from phaseless.model.brightness import BRIGHTNESS, guessed_brightness, shows_flicker
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem


@dataclass(frozen=True, eq=False)
class Choice:
    """Whether to set a parameter free."""

    parameter: Parameter
    guesses: Callable[[Problem, State], Iterable[Model]] = lambda problem, state: ()
    """Models to start anew from, where small steps would not find the way."""
    test: Callable[[Problem, State], bool] | None = None
    """Whether it is worth a trial. Left out, the parameter's own score tells."""
    is_plausible: Callable[[Problem, Problem], bool] = lambda before, after: True
    """Whether the better fit can be this parameter's doing, and not another error's."""
    is_discrete: bool = False
    """Only the guesses are on offer. One that fits as well as the leader widens the error."""

    def is_called_for(self, problem: Problem, state: State) -> bool:
        return not self.is_discrete and (self.test or self.parameter.is_called_for)(problem, state)


FOR_BACKGROUND = Choice(
    BACKGROUND,
    guessed_backgrounds,
    lambda problem, state: regressed_background(problem, state) is not problem.model,
)
FOR_BRIGHTNESS = Choice(BRIGHTNESS, guessed_brightness)


def detector_choices(problem: Problem) -> list[Choice]:
    """Those that these frames can show."""
    return [FOR_BACKGROUND] * shows_background(problem) + [FOR_BRIGHTNESS] * shows_flicker(problem)
