"""Unknowns that have a few numbers for each frame, in which the light is about linear."""

from abc import abstractmethod
from collections.abc import Sequence
from math import inf
from typing import Any, ClassVar

import numpy as np

from phaseless.backend import Array
from phaseless.likelihood import Likelihood, frame_sums, in_frames
from phaseless.model import Model, State
from phaseless.problem import Problem

from .unknown import Unknown, Variables

_DEVIATIONS = 4.0  # chance gives this once in 16,000 parameters


class FrameUnknown(Unknown):
    """Its `least` and its `change` are in the units of the numbers."""

    reach: ClassVar[float] = inf
    """The longest step that a number takes where the frames say little of it."""

    @abstractmethod
    def responses(self, problem: Problem, state: State) -> list[Array]:
        """For each of a frame's numbers, the light's derivative by it, in all frames."""

    @abstractmethod
    def basis(self, problem: Problem) -> Any:
        """A matrix, dense or sparse, whose columns are the ways in which the frames may change."""

    @abstractmethod
    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        """`model` with each frame's numbers changed by ``sizes[number, frame]``."""

    def variables(self, problem: Problem, state: State) -> Variables:
        return Linearisation(problem, state, self)

    def is_called_for(self, problem: Problem, state: State) -> bool:
        return self.refine(problem, state) is not problem.model

    def refine(self, problem: Problem, state: State) -> Model:
        """One Newton step at a fixed field; the same model if noise could explain the step."""
        linear = Linearisation(problem, state, self)
        moves = linear.newton_moves()
        # The field has taken up much of any error, so the step is a fraction of the whole.
        beyond_noise = np.maximum(abs(moves) - _DEVIATIONS, 0) * np.sign(moves)
        is_needed = np.abs(linear.sizes(beyond_noise)).max(initial=0) > self.least / 4
        return linear.applied(problem.model, moves) if is_needed else problem.model


class Linearisation(Variables):
    """The moves count each parameter's standard errors at a fixed field."""

    def __init__(self, problem: Problem, state: State, unknown: FrameUnknown) -> None:
        self._problem, self._state, self._unknown = problem, state, unknown
        self.responses, self._basis = unknown.responses(problem, state), unknown.basis(problem)
        squares = (self._basis * self._basis).T
        information = np.reshape(
            [squares @ self._weighted_sums(one, one) for one in self.responses],
            (-1, squares.shape[0]),
        )
        damping = squares.sum(axis=1) / unknown.reach**2 + 1e-300
        self.errors = np.where(information > 0, information + damping, np.inf) ** -0.5
        self.count = self.errors.size
        self.freedom = int(np.count_nonzero(self.errors))

    def sizes(self, moves: np.ndarray) -> Sequence[np.ndarray]:
        return [self._basis @ row for row in self.errors * moves.reshape(self.errors.shape)]

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        return self.by_moves(slopes.by_sizes)

    def by_moves(self, by_sizes: np.ndarray) -> np.ndarray:
        """The transpose of `sizes`."""
        return self.errors.ravel() * np.ravel([self._basis.T @ row for row in by_sizes])

    def applied(self, model: Model, moves: np.ndarray) -> Model:
        if not self.count:
            return model
        return self._unknown.moved(self._problem, model, np.array(self.sizes(moves)))

    def newton_moves(self) -> np.ndarray:
        """The moves that would fit best if the field stayed."""
        return self.by_moves(np.array([self._weighted_sums(one) for one in self.responses]))

    def _weighted_sums(self, response: Array, other: Array = None) -> np.ndarray:
        """Each frame's sum of `response` times `other`, or the residual, over the variance."""
        problem, state = self._problem, self._state

        def work(frames: slice, _: Any) -> list[np.ndarray]:
            light = state.light[frames]
            variance = problem.deviance.variance(light) + state.spread * (2 * light - state.spread)
            factor = (
                problem.intensities[frames] - light if other is None else in_frames(other, frames)
            )
            weighted = problem.weights(frames) / variance * in_frames(response, frames)
            return [frame_sums(weighted * factor)]

        return np.concatenate(problem.sum_over_frames(work))


class Displacement(Variables):
    """Moves that are scaled like a `Linearisation`'s, but shift windows or planes exactly.

    Against a linear response, the field would learn to undo a blur.
    """

    def __init__(self, linear: Linearisation) -> None:
        self._linear, self.count, self.freedom = linear, linear.count, linear.freedom

    def applied(self, model: Model, moves: np.ndarray) -> Model:
        return self._linear.applied(model, moves)
