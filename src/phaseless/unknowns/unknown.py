"""What every unknown of the model offers, and the variables in which they are all refined."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from phaseless.backend import Array
from phaseless.likelihood import Likelihood
from phaseless.model import Model, State
from phaseless.problem import Problem


class Variables(ABC):
    """An unknown near its present value, as real *moves* of about one standard error each.

    They change the light linearly, by `responses`, or they change a probe, windows or planes.
    """

    count: int
    freedom: float
    """How many of them the data decide."""
    responses: Sequence[Array] = ()

    def sizes(self, moves: np.ndarray) -> Sequence[np.ndarray]:
        """How much of each response every frame gets."""
        return ()

    def probe(self, moves: np.ndarray) -> np.ndarray | None:
        """The probe's modes after the `moves`, if those change it."""
        return None

    def shifts(self, moves: np.ndarray) -> np.ndarray | None:
        """How far they move each window or plane, if they do."""
        return None

    def energy(self, moves: np.ndarray) -> float:
        """Minus the logarithm of their prior."""
        return 0.0

    @abstractmethod
    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        """By the moves: that of the `energy`, plus the likelihood's."""

    @abstractmethod
    def applied(self, model: Model, moves: np.ndarray) -> Model:
        """`model` after the `moves`."""


class Unknown(ABC):
    """A part of the model that the data may correct."""

    part: ClassVar[str | None] = None
    """Its name among the optics' `refinable` parts; None for the detector's."""
    least: ClassVar[float]
    """A smaller `change` than this does a result no harm."""
    steps: ClassVar[int] = 0
    """The least quasi-Newton steps in a round, if it trades with the field and so is slow."""
    is_routine: ClassVar[bool] = False
    """No real instrument has it as stated, so it is free from the start."""
    is_discrete: ClassVar[bool] = False
    """No small step leads from one value to the next, so one that fits as well stays a rival."""

    @property
    def settled(self) -> float:
        """It is still on its way if it changes by more than this in a round."""
        return self.least / 2

    def added_to(self, free: "Sequence[Unknown]") -> "list[Unknown]":
        """The `free` unknowns and this one, once."""
        return list(dict.fromkeys([*free, self]))

    def applies(self, problem: Problem) -> bool:
        """Whether this scan can show the unknown."""
        return True

    @abstractmethod
    def variables(self, problem: Problem, state: State) -> Variables: ...

    @abstractmethod
    def change(self, stated: Model, found: Model) -> float:
        """How far two models differ in this part."""

    def is_called_for(self, problem: Problem, state: State) -> bool:
        """Whether the residuals point to an error in this part, which is worth a trial."""
        return True

    def guesses(self, problem: Problem, state: State | None) -> Iterator[Model]:
        """Models to try where small steps would not find the way. `state` is any fit so far."""
        yield from ()

    def explains(self, before: Problem, after: Problem) -> bool:
        """Whether the fall in scatter can be the unknown's doing, and not another error's."""
        return True


class Joint(Variables):
    """The variables of several unknowns, one after another."""

    def __init__(self, parts: Sequence[Variables]) -> None:
        self._parts, self._ends = parts, np.cumsum([part.count for part in parts], dtype=int)
        self.count = sum(part.count for part in parts)
        self.freedom = sum(part.freedom for part in parts)
        self.responses = [response for part in parts for response in part.responses]

    def sizes(self, moves: np.ndarray) -> Sequence[np.ndarray]:
        return [row for part, own in self._split(moves) for row in part.sizes(own)]

    def probe(self, moves: np.ndarray) -> np.ndarray | None:
        probes = (part.probe(own) for part, own in self._split(moves))
        return next((probe for probe in probes if probe is not None), None)

    def shifts(self, moves: np.ndarray) -> np.ndarray | None:
        parts = (part.shifts(own) for part, own in self._split(moves))
        shifts = [one for one in parts if one is not None]
        return np.sum(shifts, axis=0) if shifts else None

    def energy(self, moves: np.ndarray) -> float:
        return sum(part.energy(own) for part, own in self._split(moves))

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        ends = np.cumsum([len(part.responses) for part in self._parts], dtype=int)
        pairs = zip(self._split(moves), np.split(slopes.by_sizes, ends), strict=False)
        parts = [one.gradient(own, slopes._replace(by_sizes=rows)) for (one, own), rows in pairs]
        return np.hstack([[], *parts])

    def applied(self, model: Model, moves: np.ndarray) -> Model:
        for part, own in self._split(moves):
            model = part.applied(model, own)
        return model

    def _split(self, moves: np.ndarray) -> Iterator[tuple[Variables, np.ndarray]]:
        return zip(self._parts, np.split(moves, self._ends), strict=False)
