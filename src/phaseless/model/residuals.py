"""What neighbouring pixels' residuals have in common. Noise has nothing, and a misfit has."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

from phaseless.backend import Array, inner

from .problem import Problem


def shared_residual(
    problem: Problem, light: Array, weights: Array, side: int
) -> tuple[float, float]:
    """The sum of the products of residuals that lie in one square of pixels, and its error."""
    return shared_residuals(problem, light, weights, [side])[0]


def shared_residuals(
    problem: Problem, light: Array, weights: Array, sides: Sequence[int]
) -> list[tuple[float, float]]:
    """The same for squares of several `sides`, each a multiple of the one before."""
    sums = _standardised(problem, light, weights)
    squares, found = sums * sums, []
    for last, side in pairwise([1, *sides]):
        if light.ndim < 2 or side > min(light.shape[-2:]):
            found.append((0.0, 0.0))
            continue
        sums, squares = (pooled(one, side // last) for one in (sums, squares))
        products = sums**2 - squares
        found.append((float(products.sum()), float(products.std()) * prod(products.shape) ** 0.5))
    return found


def pooled(values: Array, side: int) -> Array:
    """The sums over squares of pixels."""
    rows, columns = (length // side for length in values.shape[-2:])
    # Slices add far faster than short axes do.
    strips: Array = sum(values[..., n : rows * side : side, :] for n in range(side))
    return sum(strips[..., n : columns * side : side] for n in range(side))


def information_weights(problem: Problem, light: Array) -> Array:
    """One over each pixel's variance, but less where that is mostly the noise of the dark.

    Such a pixel says little of the field, right or wrong.
    """
    return light / (light + problem.deviance.shift) / problem.deviance.variance(light)


def redundancy(problem: Problem, light: Array, side: int = 8) -> float:
    """How many neighbouring pixels err together, and so are worth one. Noise gives 1."""
    weights = information_weights(problem, light)
    shared, error = shared_residual(problem, light, weights, side)
    residuals = _standardised(problem, light, weights)
    return 1 + max(shared - 3 * error, 0) / (inner(residuals, residuals) + 1e-30)


def _standardised(problem: Problem, light: Array, weights: Array) -> Array:
    weights = weights * problem.valid
    residuals = problem.intensities - light
    if problem.optics.is_scanned:
        # What all frames share is the probe's or the detector's, and hardly reaches the object.
        residuals = residuals - (weights * residuals).sum(axis=0) / (weights.sum(axis=0) + 1e-30)
    return residuals * weights**0.5
