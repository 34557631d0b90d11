"""Preconditioned minimisation of functions of a real array, on any device."""

from collections.abc import Callable

from phaseless.backend import Array, inner, namespace, zeros

Operator = Callable[[Array], Array]

_MEMORY = 8  # Nocedal and Wright (2006) advise 3 to 20; each pair costs two images of memory
_MOST_REJECTED = 8  # steps; so many fail only once rounding has ended the descent


def quasi_newton(
    objective: Callable[[Array], tuple[float, Array]],
    point: Array,
    precondition: Operator,
    steps: int,
    *,
    is_near: bool = False,
) -> Array:
    """The vector after so many `steps` of L-BFGS from `point`.

    `objective` gives the value and the gradient, and `precondition` is about the inverse Hessian.
    If the minimum `is_near`, the objective is about quadratic, and the last step is not checked.
    """
    value, gradient = objective(point)
    history = _History(gradient, precondition(gradient), min(max(steps - 1, 1), _MEMORY))
    move, taken, rejected = -history.scaled, 0, 0
    while taken < steps and rejected < _MOST_REJECTED:
        if is_near and 0 < taken == steps - 1:
            return point + move
        trial, trial_gradient = objective(reached := point + move)
        if trial < value:
            point, value, gradient, taken = reached, trial, trial_gradient, taken + 1
            if taken < steps:
                history.add(move, gradient, precondition(gradient))
                move = history.step()
        else:  # go to the minimum of the parabola through both values, but at most ten times nearer
            slope = inner(gradient, move)
            shorter = -slope / (2 * (trial - value - slope) + 1e-30)
            move, rejected = (min(shorter, 0.5) if shorter > 0.1 else 0.1) * move, rejected + 1
    return point


class _History:
    """The inverse Hessian of the last steps, in compact form (Byrd, Nocedal and Schnabel 1994).

    A step then takes two matrix products and one preconditioning, however long the history.
    """

    def __init__(self, gradient: Array, scaled: Array, size: int) -> None:
        self._gradient, self.scaled = gradient, scaled
        """The latest gradient, and what the preconditioner makes of it."""
        self._rows = zeros((2 * size, len(gradient)), gradient)
        """In each slot a move, and the preconditioned change of the gradient."""
        self._along = zeros((size, 2), gradient)
        """The rows' products with the gradient."""
        self._inverse = zeros((size, size), gradient)
        """Of the triangular matrix of each move's products with its own and later changes."""
        self._squares = zeros((size, size), gradient)
        self._curvatures = zeros((size,), gradient)
        self._scale: float = 1.0
        self._count = 0

    def add(self, move: Array, gradient: Array, scaled: Array) -> None:
        """Remember a step to this `gradient`. It counts only if the objective curved upwards."""
        slot, self._count = self._count % len(self._along), self._count + 1
        change, scaled_change = gradient - self._gradient, scaled - self.scaled
        curvature, square = inner(move, change), inner(scaled_change, change)
        self._rows[2 * slot], self._rows[2 * slot + 1] = move, scaled_change
        self._gradient, self.scaled, earlier = gradient, scaled, 1 * self._along
        self._along[: self._count] = (self._rows[: 2 * self._count] @ gradient).reshape(-1, 2)
        on_moves, on_changes = (self._along - earlier).T

        is_convex = curvature > 1e-30
        inverse = is_convex / max(curvature, 1e-30)
        self._inverse[slot], self._inverse[:, slot] = 0, 0
        self._inverse[:, slot] = -inverse * (self._inverse @ on_moves)
        self._squares[slot], self._squares[:, slot] = on_changes, on_changes
        self._inverse[slot, slot], self._squares[slot, slot] = inverse, square
        self._curvatures[slot] = curvature
        self._scale = curvature / max(square, 1e-30) if is_convex else self._scale

    def step(self) -> Array:
        """Minus the inverse Hessian, applied to the latest gradient."""
        (on_moves, on_changes), scale = self._along.T, self._scale
        first = self._inverse @ on_moves
        middle = self._curvatures * first + scale * (self._squares @ first - on_changes)
        weights = namespace(first).stack([-middle @ self._inverse, scale * first], axis=1)
        used = slice(2 * self._count)
        return weights.reshape(-1)[used] @ self._rows[used] - scale * self.scaled


def conjugate_gradients(
    apply: Operator,
    target: Array,
    precondition: Operator,
    steps: int,
    beside: float = 0.0,
    tolerance: float = 0.01,
) -> Array:
    """About the solution of ``apply(x) = target``, for a symmetric positive `apply`.

    Each step adds to ``x·target``. They end when two add under a `tolerance` of that plus `beside`.
    """
    solution, residual = 0 * target, target
    direction = precondition(residual)
    size = first_size = inner(residual, direction)
    gains: list[float] = []
    for _ in range(steps):
        image = apply(direction)
        curvature = inner(direction, image)
        if not (size > 1e-6 * first_size and curvature > 0):
            break
        solution = solution + size / curvature * direction
        gains.append(size**2 / curvature)
        if len(gains) > 3 and sum(gains[-2:]) < tolerance * (sum(gains) + beside):
            break
        residual = residual - size / curvature * image
        preconditioned = precondition(residual)
        last_size, size = size, inner(residual, preconditioned)
        direction = preconditioned + size / last_size * direction
    return solution
