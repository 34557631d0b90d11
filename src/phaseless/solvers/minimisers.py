"""Preconditioned minimisation of functions of a real array, on any device."""

from collections.abc import Callable

import numpy as np

from phaseless.backend import (
    Array,
    Deferred,
    Number,
    dot,
    fetch,
    floats,
    like,
    single,
    zeros,
)

Operator = Callable[[Array], Array]

_MEMORY = 8  # Nocedal and Wright (2006) advise 3 to 20; each pair costs two images of memory
_MOST_BACKTRACKS = 8


def quasi_newton(
    objective: Callable[[Array], tuple[Number, Array]],
    point: Array,
    precondition: Operator,
    steps: int,
) -> Array:
    """The vector after so many `steps` of L-BFGS from `point`.

    `objective` gives the value and the gradient, and `precondition` is about the inverse Hessian.
    """
    if not steps:
        return point
    value, gradient = objective(point)
    history, scaled = _History(point, min(steps, _MEMORY)), precondition(gradient)
    move = -scaled
    for step in range(1, steps + 1):
        slope = dot(gradient, move)
        for _ in range(_MOST_BACKTRACKS):
            trial, trial_gradient = objective(reached := point + move)
            change = trial_gradient - gradient
            value, slope, trial, curvature = floats(value, slope, trial, dot(move, change))
            if trial < value or not slope < 0:
                break
            # To the minimum of the parabola through both values, but at most ten times nearer.
            shorter = max(0.1, -slope / (2 * (trial - value - slope)))
            move, slope = shorter * move, shorter * slope
        if not trial < value:
            break
        if step < steps:
            last, scaled = scaled, precondition(trial_gradient)
            if curvature > 0:
                history.add(move, change, scaled - last)
            move = -history.solve(trial_gradient, scaled)
        point, gradient, value = reached, trial_gradient, trial
    return point


class _History:
    """The inverse Hessian of the last steps, in compact form (Byrd, Nocedal and Schnabel 1994).

    A step then takes three matrix products and one preconditioning, however long the history.
    """

    def __init__(self, point: Array, size: int) -> None:
        self._rows = zeros((2 * size, len(point)), point)
        """In each slot a move, and the preconditioned change of the gradient."""
        self._products = np.zeros((size, 2, size))
        """Of each slot's two rows with each later slot's change."""
        self._slots: list[int] = []
        """The oldest first."""
        self._latest: Deferred | None = None
        """The newest slot's `_products`, which a device sends with those of the next gradient."""

    def add(self, move: Array, change: Array, scaled_change: Array) -> None:
        """Remember a step, along which the objective must curve upwards. `solve` comes next."""
        slot = self._slots.pop(0) if len(self._slots) == len(self._products) else len(self._slots)
        self._slots.append(slot)
        self._rows[2 * slot], self._rows[2 * slot + 1] = move, scaled_change
        self._latest = Deferred(self._along(change))

    def solve(self, gradient: Array, scaled: Array) -> Array:
        """The inverse Hessian applied to `gradient`, which the preconditioner makes `scaled`."""
        if not (slots := self._slots):
            return scaled
        along = fetch(self._along(gradient))[0].astype(float)
        if self._latest is not None:
            self._products[: len(slots), :, slots[-1]] = self._latest.arrays()[0]
        curvatures, squares = np.triu(self._products[slots][..., slots].swapaxes(0, 1))
        scale = float(curvatures[-1, -1] / max(squares[-1, -1], 1e-30))
        on_moves, on_changes = along[slots].T
        first = np.linalg.solve(curvatures, on_moves)
        middle = np.diag(np.diag(curvatures)) + scale * (squares + np.triu(squares, 1).T)
        second = np.linalg.solve(curvatures.T, middle @ first - scale * on_changes)
        weights = np.zeros((len(slots), 2))
        weights[slots] = np.column_stack([second, -scale * first])
        combined = like(single(weights.ravel()), scaled) @ self._rows[: weights.size]
        return combined + scale * scaled

    def _along(self, vector: Array) -> Array:
        return (self._rows[: 2 * len(self._slots)] @ vector).reshape(-1, 2)


def conjugate_gradients(
    apply: Operator, target: Array, precondition: Operator, steps: int
) -> Array:
    """About the solution of ``apply(x) = target``, for a symmetric positive `apply`."""
    solution, residual = 0 * target, target
    direction = precondition(residual)
    size = first_size = dot(residual, direction)
    for _ in range(steps):
        image = apply(direction)
        first_size, size, curvature = floats(first_size, size, dot(direction, image))
        if not (size > 1e-6 * first_size and curvature > 0):
            break
        solution = solution + size / curvature * direction
        residual = residual - size / curvature * image
        preconditioned = precondition(residual)
        last_size, size = size, dot(residual, preconditioned)
        direction = preconditioned + size / last_size * direction
    return solution
