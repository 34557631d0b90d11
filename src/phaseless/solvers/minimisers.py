"""Preconditioned minimisation of functions of a real array, on any device."""

from collections import deque
from collections.abc import Callable

from phaseless.backend import Array, inner

Operator = Callable[[Array], Array]

_MEMORY = 8  # Nocedal and Wright (2006) advise 3 to 20; each pair costs two images of memory
_MOST_BACKTRACKS = 8


def quasi_newton(
    objective: Callable[[Array], tuple[float, Array]],
    point: Array,
    precondition: Operator,
    steps: int,
) -> Array:
    """The point after so many `steps` of L-BFGS.

    `objective` gives the value and the gradient, and `precondition` is about the inverse Hessian.
    """
    value, gradient = objective(point)
    scale = 1.0
    pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        direction, weights = -gradient, []
        for move, change, curvature in reversed(pairs):
            weights.append(inner(move, direction) / curvature)
            direction = direction - weights[-1] * change
        direction = scale * precondition(direction)
        for (move, change, curvature), weight in zip(pairs, reversed(weights), strict=True):
            direction = direction + (weight - inner(change, direction) / curvature) * move

        slope, length = inner(gradient, direction), 1.0
        for _ in range(_MOST_BACKTRACKS):
            trial, trial_gradient = objective(point + length * direction)
            if trial < value or not slope < 0:
                break
            # To the minimum of the parabola through both values, but at most ten times nearer.
            length *= max(0.1, -slope * length / (2 * (trial - value - slope * length)))
        if not trial < value:
            break
        move, change = length * direction, trial_gradient - gradient
        if (curvature := inner(move, change)) > 0:
            pairs.append((move, change, curvature))
            scale = curvature / max(inner(change, precondition(change)), 1e-30)
        point, gradient, value = point + move, trial_gradient, trial
    return point


def conjugate_gradients(
    apply: Operator, target: Array, precondition: Operator, steps: int
) -> Array:
    """About the solution of ``apply(x) = target``, for a symmetric positive `apply`."""
    solution, residual = 0 * target, target
    direction = precondition(residual)
    size = first_size = inner(residual, direction)
    for _ in range(steps):
        image = apply(direction)
        if not (size > 1e-6 * first_size and (curvature := inner(direction, image)) > 0):
            break
        solution = solution + size / curvature * direction
        residual = residual - size / curvature * image
        preconditioned = precondition(residual)
        last_size, size = size, inner(residual, preconditioned)
        direction = preconditioned + size / last_size * direction
    return solution
