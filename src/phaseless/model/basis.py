"""Directions in which a parameter may change, scaled by what the frames say about each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from phaseless.backend import Array

from .likelihood import frame_sums
from .problem import Problem
from .state import State

Map: TypeAlias = Callable[[np.ndarray], np.ndarray]
_ALONE, _TOGETHER = 4.0, 3.0  # deviations of one move, and of χ²; chance gives 4 once in 16,000
_LARGEST_EXPONENT = 5.0  # of a trial step, so that nothing overflows


def added(value: np.ndarray, change: np.ndarray) -> tuple[np.ndarray, Map]:
    return value + change, lambda by_value: by_value


def added_to_logarithm(value: np.ndarray, change: np.ndarray) -> tuple[np.ndarray, Map]:
    excess = change.real - change.real.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    changed = value * np.exp(change - excess)
    return changed, lambda by_value: by_value * changed.conj()


@dataclass(frozen=True, eq=False)
class Basis:
    """A linear map from real *moves*, of about one standard error each, to a change of a value."""

    count: int
    spread: Map
    gather: Map
    """The transpose of `spread`."""
    freedom: float
    """How many of the moves the data decide."""
    newton: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The moves that would fit best if the field stayed."""
    precision: Map | None = None
    """Of a normal prior on the value, whose mean is zero."""
    lowest: np.ndarray | float = -inf
    """The moves go no lower."""
    applied: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, Map]] = added
    """The value after a change, and the map from a gradient by that value to one by the change."""

    @classmethod
    def scaled(
        cls,
        directions: Any,
        shape: tuple[int, ...],
        information: np.ndarray,
        scores: np.ndarray | float = 0.0,
        reach: float = inf,
    ) -> Self:
        """From a matrix with a flattened direction in each column, and each one's information.

        The `scores` are the likelihood's slopes along them. Where the frames say little, a move
        changes the value by about `reach`.
        """
        damping = (abs(directions) ** 2).sum(axis=0) / reach**2 + 1e-300
        errors = np.where(information > 0, information + damping, inf) ** -0.5
        matrix = directions * errors.astype(abs(directions[:1, :1]).dtype)
        transpose = matrix.conj().T
        return cls(
            len(errors),
            lambda moves: (matrix @ moves).reshape(shape),
            lambda slope: (transpose @ slope.ravel()).real,
            int(np.count_nonzero(errors)),
            errors * scores,
        )

    def change(self, moves: np.ndarray) -> np.ndarray:
        return self.spread(np.maximum(moves, self.lowest, dtype=moves.dtype))

    def gradient(self, moves: np.ndarray, by_value: np.ndarray) -> np.ndarray:
        by_moves = self.gather(by_value)
        return np.where(moves > self.lowest, by_moves, by_moves.clip(max=0))

    @property
    def beyond_noise(self) -> np.ndarray:
        """What chance does not explain of the `newton` moves, one by one or all together."""
        sizes = abs(self.newton)
        chance = self.freedom + _TOGETHER * (2 * self.freedom) ** 0.5
        share = max(1 - chance / (sizes @ sizes + 1e-300), 0)
        return np.asarray(np.maximum(sizes - _ALONE, share * sizes) * np.sign(self.newton))

    def without(self, moves: np.ndarray) -> Self:
        """The basis of the moves that are orthogonal to each row of `moves`."""
        inverse = np.linalg.pinv(moves)

        def free(other: np.ndarray) -> np.ndarray:
            return np.asarray(other - inverse @ (moves @ other))

        return replace(
            self,
            spread=lambda other: self.spread(free(other)),
            gather=lambda slope: free(self.gather(slope)),
            newton=free(self.newton),
        )


def by_frame(
    problem: Problem,
    state: State,
    responses: Sequence[Array],
    directions: Any = None,
    *,
    reach: float = inf,
) -> Basis:
    """For a value with a row for each frame, and the light's derivative by each of its columns.

    Left out, the `directions` change each of its numbers alone.
    """
    information, scores = (one.ravel() for one in measured(problem, state, responses))
    directions = sparse.eye_array(len(scores), format="csr") if directions is None else directions
    shape = (-1, len(responses)) if len(responses) > 1 else (-1,)
    along = (directions * directions).T @ information
    return Basis.scaled(directions, shape, along, directions.T @ scores, reach)


def shared(
    problem: Problem, state: State, responses: Sequence[Array], directions: np.ndarray
) -> Basis:
    """For a value that all frames share, and the light's derivative along each direction."""
    information, scores = (one.sum(axis=0) for one in measured(problem, state, responses))
    columns = directions.reshape(len(directions), -1).T
    return Basis.scaled(columns, directions.shape[1:], information, scores)


def responses_to(problem: Problem, state: State, name: str, step: float) -> list[Array]:
    """The light's derivatives by each column of a value that has a row for each frame."""
    value, wave = problem.model.value(name), state.field + 0j
    steps = step * np.eye(value[0].size).reshape(-1, *value.shape[1:])
    return [(problem.light(wave, {name: value + one}) - state.light) / step for one in steps]


def measured(problem: Problem, state: State, responses: Sequence[Array]) -> np.ndarray:
    """The Fisher information and the score of each response's size, as ``(2, frames, responses)``.

    A response that is a number, or a single frame, is that in all frames.
    """

    def work(frames: slice, _: Any) -> list[np.ndarray]:
        light = state.light[frames]
        variance = problem.deviance.variance(light) + state.spread * (2 * light - state.spread)
        weights, residuals = problem.weights(frames) / variance, problem.intensities[frames] - light
        parts = [one[frames] if np.ndim(one) == light.ndim else one for one in responses]
        sums = [[frame_sums(weights * one * other) for other in (one, residuals)] for one in parts]
        return [np.transpose(sums, (1, 2, 0))]

    return np.concatenate(problem.sum_over_frames(work), axis=1)
