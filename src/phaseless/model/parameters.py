"""The parameters of a model that the frames may correct, and the coordinates they are fitted in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .basis import Basis
from .problem import Problem
from .state import Model, State

Distance: TypeAlias = Callable[[Model, Model], float]


@dataclass(frozen=True, eq=False)
class Parameter:
    """One way in which a named value of the optics or of the detector may change."""

    name: str
    basis: Callable[[Problem, State], Basis]
    """The directions of change at a field, each about one standard error long."""
    least: float
    """A smaller `change` than this does a result no harm."""
    distance: Distance | None = None
    """The measure of a `change`. Left out, it is the largest difference between two values."""
    confined: Callable[[Problem, np.ndarray], np.ndarray] | None = None
    """Brings a fitted value into its range, or into its standard form."""
    comes_to_rest: bool = True
    """If not, it trades with the field for ever, and only the field shows convergence."""
    follows_the_prior: bool = False
    """Once free, a method goes on refining it with the method's own prior."""
    steps: int = 0
    """The least quasi-Newton steps in a round, if the trade with the field is slow."""

    def change(self, stated: Model, found: Model) -> float:
        """How far two models differ in this parameter."""
        if self.distance is not None:
            return self.distance(stated, found)
        return float(np.max(abs(found.value(self.name) - stated.value(self.name))))

    def is_called_for(self, problem: Problem, state: State) -> bool:
        """Whether the residuals point to an error in it that could do harm."""
        return self._matters(self.basis(problem, state))

    def stepped(self, problem: Problem, state: State) -> Model:
        """After one Newton step at a fixed field; the same model if none is called for."""
        coordinates = Coordinates(problem, state, [self])
        (basis,) = coordinates.bases
        return coordinates.model(basis.newton) if self._matters(basis) else problem.model

    def _matters(self, basis: Basis) -> bool:
        # The field has taken up much of any error, so a step is a fraction of the whole.
        return bool(abs(basis.change(basis.beyond_noise)).max() > self.least / 4)


class Moved(NamedTuple):
    """The parameters' values after some moves."""

    values: dict[str, np.ndarray]
    prior_and_gradient: Callable[[dict[str, np.ndarray]], tuple[float, np.ndarray]]
    """From the likelihood's gradients: minus the log prior, and their sum's gradient by moves."""


class Coordinates:
    """Several parameters near their present values, as one vector of real *moves*."""

    def __init__(self, problem: Problem, state: State | None, free: Sequence[Parameter]) -> None:
        self._problem, self._free = problem, free
        self.bases = [one.basis(problem, state) for one in free] if state else []
        self._present = {one.name: problem.model.value(one.name) for one in free}
        self._by_name = {one.name: one for one in free}
        ends = np.cumsum([0, *(basis.count for basis in self.bases)]).tolist()
        self._parts = [
            (one, basis, slice(first, last))
            for one, basis, first, last in zip(free, self.bases, ends, ends[1:], strict=False)
            if basis.count
        ]
        self.count: int = ends[-1]
        self.freedom = sum(basis.freedom for basis in self.bases)

    def at(self, moves: np.ndarray) -> Moved:
        values: dict[str, np.ndarray] = {}
        backward = []
        for one, basis, own in self._parts:
            value = values.get(one.name, self._present[one.name])
            values[one.name], by_change = basis.applied(value, basis.change(moves[own]))
            backward.append(by_change)

        def prior_and_gradient(by_values: dict[str, np.ndarray]) -> tuple[float, np.ndarray]:
            energy, gradient = 0.0, np.zeros(self.count)
            for (one, basis, own), by_change in zip(self._parts, backward, strict=True):
                value, slope = values[one.name], by_values[one.name]
                if basis.precision is not None:
                    pull = basis.precision(value)
                    energy, slope = energy + float(np.vdot(value, pull).real) / 2, slope + pull
                gradient[own] = basis.gradient(moves[own], by_change(slope))
            return energy, gradient

        return Moved(values, prior_and_gradient)

    def model(self, moves: np.ndarray) -> Model:
        """The problem's model after the `moves`."""
        model = self._problem.model
        for name, value in self.at(moves).values.items():
            confined = self._by_name[name].confined
            model = model.with_value(name, confined(self._problem, value) if confined else value)
        return model


def rms_distance(name: str) -> Distance:
    """The root mean square difference between two models' values of this `name`."""
    return lambda stated, found: float(
        np.mean((found.value(name) - stated.value(name)) ** 2) ** 0.5
    )
