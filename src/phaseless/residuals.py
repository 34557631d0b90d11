"""What neighbouring pixels' residuals have in common. Noise has nothing, and a misfit has."""

from math import prod

from phaseless.backend import Array, inner
from phaseless.problem import Problem


def shared_residual(
    problem: Problem, light: Array, variance: Array, side: int
) -> tuple[float, float]:
    """The sum of the products of residuals that lie in one square of pixels, and its error."""
    if light.ndim < 2 or side > min(light.shape[-2:]):
        return 0.0, 0.0
    rows, columns = (length // side for length in light.shape[-2:])

    def pooled(values: Array) -> Array:
        squares = values[..., : rows * side, : columns * side]
        return squares.reshape(-1, rows, side, columns, side).sum(axis=(2, 4))

    residuals = _standardised(problem, light, variance)
    products = pooled(residuals) ** 2 - pooled(residuals * residuals)
    return float(products.sum()), float(products.std()) * prod(products.shape) ** 0.5


def redundancy(problem: Problem, light: Array, side: int = 8) -> float:
    """How many neighbouring pixels err together, and so are worth one. Noise gives 1."""
    variance = problem.deviance.variance(light)
    shared, error = shared_residual(problem, light, variance, side)
    residuals = _standardised(problem, light, variance)
    return 1 + max(shared - 3 * error, 0) / (inner(residuals, residuals) + 1e-30)


def _standardised(problem: Problem, light: Array, variance: Array) -> Array:
    # A pixel whose noise is mostly that of the dark says little of the field, right or wrong.
    weights = problem.valid * (1 - problem.deviance.variance(0.0) / variance).clip(min=0) / variance
    residuals = problem.intensities - light
    if problem.optics.is_scanned:
        # What all frames share is the probe's or the detector's, and hardly reaches the object.
        residuals = residuals - (weights * residuals).sum(axis=0) / (weights.sum(axis=0) + 1e-30)
    return residuals * weights**0.5
