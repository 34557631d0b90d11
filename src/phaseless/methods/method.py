"""What every method offers."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, inf
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from phaseless.backend import Array
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.records import Settings


@dataclass(frozen=True, kw_only=True)
class Method(ABC, Settings):
    """A method's settings. `run` is the algorithm."""

    name: ClassVar[str]
    judged_at: ClassVar[float] = 0.8
    """The share of the run after which it is judged by the held-out pixels, and then gets them."""
    has_free_border: ClassVar[bool] = False
    """Whether it takes a field that goes on past the frame, where the survey finds that it does."""
    models_detector: ClassVar[bool] = False
    """Whether it allows for the detector's effects, such as a blur. If not, none is looked for."""
    takes_slices: ClassVar[bool] = False
    """Whether it can fit a thick object."""
    is_preview: ClassVar[bool] = False
    """Whether it takes the optics as stated, and so waits for no survey."""
    reads_behind_stop: ClassVar[bool] = False
    """Whether the dark behind a field stop is its boundary condition, and so is not left out."""
    above_zero: ClassVar[tuple[str, ...]] = ()
    """The real settings that cannot be 0. No setting can be negative."""
    iterations: int = 50

    def __post_init__(self) -> None:
        for setting in dataclasses.fields(self):
            name, kind, value = setting.name, setting.type, getattr(self, setting.name)
            if kind in (int | None, float | None) and value is None:
                continue
            if kind in (int, int | None) and not (isinstance(value, Integral) and int(value) > 0):
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
            if kind in (float, float | None):
                is_finite = isinstance(value, Real) and float(value) < inf
                if name in self.above_zero and not (is_finite and value > 0):
                    raise InputError(f"{name} must be a number above 0, not {value!r}.")
                if not (is_finite and value >= 0):
                    raise InputError(f"{name} must be a number from 0 up, not {value!r}.")
            if kind is bool and not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
                raise InputError(f"{name} must be True or False, not {value!r}.")

    @property
    def judged_iteration(self) -> int:
        """The iteration whose field is judged, unless an earlier one says that it has settled."""
        return max(ceil(self.judged_at * self.iterations), 1)

    def validates(self, problem: Problem) -> bool:
        """Whether the method has choices to make. If not, it fits the validation pixels too."""
        return False

    def schedule(self, problem: Problem) -> Iterator[Problem]:
        """The problem for each iteration: with all its pixels once the field has been judged."""
        for number in range(self.iterations):
            yield problem if number < self.judged_iteration else problem.with_all_pixels

    def check(self, problem: Problem) -> None:
        """Raise `InputError` if the method cannot take on `problem`."""
        if problem.prior is not None:
            raise InputError(f"Method {self.name} uses no prior. Leave it out, or change method.")

    @abstractmethod
    def run(self, problem: Problem) -> Iterator[Iterate]:
        """Yield the iterates, at most `iterations` of them."""

    def learn(self, fields: Sequence[Array], rng: np.random.Generator) -> Any:
        """A prior for objects like these clean `fields`, which have unit mean power."""
        raise InputError(f"Method {self.name} has no prior to learn. Choose adaptive or dlpr.")
