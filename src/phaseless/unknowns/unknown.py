"""What every unknown of the model offers, and the one way in which they are all refined."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.model import Model, State
from phaseless.problem import Problem

_DEVIATIONS = 4.0  # chance gives this once in 16,000 parameters


class Unknown(ABC):
    """A part of the model that the data may correct. It has a few numbers for each frame."""

    least: ClassVar[float]
    """A smaller change than this, in the units of `sizes`, does a result no harm."""

    is_discrete: ClassVar[bool] = False
    """No small step leads from one value to the next, so one that fits as well stays a rival."""

    @abstractmethod
    def applies(self, problem: Problem) -> bool:
        """Whether this scan has the unknown, and can show it."""

    @abstractmethod
    def responses(self, problem: Problem, state: State) -> list[Array]:
        """For each of a frame's numbers, the light's derivative by it, in all frames."""

    @abstractmethod
    def basis(self, problem: Problem) -> Any:
        """A matrix, dense or sparse, whose columns are the ways in which the frames may change."""

    @abstractmethod
    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        """`model` with each frame's numbers changed by ``sizes[number, frame]``."""

    @abstractmethod
    def change(self, stated: Model, found: Model) -> float:
        """The largest difference between two models, in the units of `sizes`."""

    def guesses(self, problem: Problem, state: State | None) -> Iterator[Model]:
        """Models to try where small steps would not find the way. `state` is any fit so far."""
        yield from ()

    def explains(self, before: Problem, after: Problem) -> bool:
        """Whether the fall in scatter can be the unknown's doing, and not another error's."""
        return True

    def refine(self, problem: Problem, state: State) -> Model:
        """One Newton step at a fixed field; the same model if noise could explain the step."""
        linear = Linearisation(problem, state, [self])
        moves = linear.newton_moves()
        # The field has taken up much of any error, so the step is a fraction of the whole.
        beyond_noise = np.maximum(abs(moves) - _DEVIATIONS, 0) * np.sign(moves)
        is_needed = abs(linear.sizes(beyond_noise)).max() > self.least / 4
        return linear.model(moves) if is_needed else problem.model


class Linearisation:
    """The light as a linear function of some unknowns, near `state`.

    Its variables, the *moves*, count each parameter's standard errors at a fixed field.
    """

    def __init__(self, problem: Problem, state: State | None, free: Sequence[Unknown]) -> None:
        self._problem, self._state = problem, state
        self._owners: list[Unknown] = []
        self._bases: list[tuple[Any, np.ndarray]] = []
        self.responses: list[Array] = []
        for unknown in dict.fromkeys(free):
            assert state is not None
            basis = unknown.basis(problem)
            for response in unknown.responses(problem, state):
                information = (basis * basis).T @ self._weighted_sums(response, response)
                errors = np.where(information > 0, information + 1e-300, np.inf) ** -0.5
                self._owners.append(unknown)
                self._bases.append((basis, errors))
                self.responses.append(response)
        self._ends = np.cumsum([0, *(len(errors) for _, errors in self._bases)])
        self.origin = np.zeros(self._ends[-1])

    def sizes(self, moves: np.ndarray) -> np.ndarray:
        """How much of each response every frame gets."""
        parts = zip(self._bases, np.split(moves, self._ends[1:]), strict=False)
        return np.array([basis @ (errors * part) for (basis, errors), part in parts])

    def gradient(self, by_sizes: np.ndarray) -> np.ndarray:
        """The transpose of `sizes`."""
        pairs = zip(self._bases, by_sizes, strict=True)
        return np.hstack([[], *(errors * (basis.T @ row) for (basis, errors), row in pairs)])

    def newton_moves(self) -> np.ndarray:
        """The moves that would fit best if the field stayed."""
        return self.gradient(np.array([self._weighted_sums(one) for one in self.responses]))

    def model(self, moves: np.ndarray) -> Model:
        """The problem's model after these `moves`."""
        model, sizes = self._problem.model, self.sizes(moves)
        for unknown in dict.fromkeys(self._owners):
            own = sizes[[owner is unknown for owner in self._owners]]
            model = unknown.moved(self._problem, model, own)
        return model

    def _weighted_sums(self, response: Array, other: Array = None) -> np.ndarray:
        """Each frame's sum of `response` times `other`, or the residual, over the variance."""
        problem, state = self._problem, self._state
        assert state is not None

        def work(frames: slice, _: Any) -> list[np.ndarray]:
            light = state.light[frames]
            variance = problem.deviance.variance(light) + state.spread * (2 * light - state.spread)
            factor = (
                problem.intensities[frames] - light if other is None else in_frames(other, frames)
            )
            return [
                frame_sums(
                    problem.weights(frames) / variance * in_frames(response, frames) * factor
                )
            ]

        return np.concatenate(problem.sum_over_frames(work))


def in_frames(response: Array, frames: slice) -> Array:
    """A response in some of the frames. A number stands for all pixels."""
    return response if isinstance(response, float) else response[frames]


def frame_sums(values: Array) -> np.ndarray:
    return to_numpy(values.reshape(len(values), -1).sum(axis=1)).astype(float)
