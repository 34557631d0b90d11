"""First guesses of the field."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from phaseless.backend import Array, fft2, ifft2, inner, like, namespace, normal, power
from phaseless.model.problem import Problem


def random_start(problem: Problem) -> Array:
    """Uniform within the bounds, as on the DOLPHIn poster. An open side ends at twice the mean."""
    assert problem.bounds is not None
    low, high = (bound if np.isfinite(bound) else np.sign(bound) * 2 for bound in problem.bounds)
    values = problem.rng.uniform(low, high, problem.optics.field_shape).astype(np.float32)
    return problem.constrain(like(values, problem.intensities))


def real_start(field: Array, bounds: tuple[float, float] | None) -> Array:
    """Under bounds, the real part at the global phase that makes it largest, with their sign."""
    if bounds is None:
        return field
    turn = (complex((field * field).sum()) or 1) ** -0.5
    image = (field * (turn / abs(turn))).real
    return image if (float(image.sum()) >= 0) == (bounds[1] >= -bounds[0]) else -image


def spectral_start(
    problem: Problem,
    brightness: Callable[[Array], Array],
    band: Array | None = None,
    steps: int = 30,
) -> Array:
    """The field of unit power whose waves are strongest where the frames are bright.

    `brightness` maps intensities to weights. `band` weights the frequencies that the field may
    hold: the narrower, the fewer photons it needs.
    """
    xp = namespace(problem.intensities)
    coverage = problem.normal.coverage
    whiten = xp.where(coverage > 0, coverage, xp.inf) ** -0.5
    middle = float((brightness(problem.intensities) * problem.valid).sum() / problem.valid.sum())

    def emphasise(_: Array, intensities: Array) -> Array:
        return brightness(intensities) - middle

    def limit(field: Array) -> Array:
        return field if band is None else ifft2(band * fft2(field))

    def apply(field: Array) -> Array:
        return limit(whiten * problem.backproject(whiten * limit(field), emphasise))

    seed = limit(normal(problem.rng, coverage + 0j))
    field = whiten * limit(leading_eigenvector(apply, seed, steps))
    return field / (float(power(field).mean()) ** 0.5 + 1e-30)


def leading_eigenvector(apply: Callable[[Array], Array], vector: Array, steps: int) -> Array:
    """The eigenvector with the largest eigenvalue of a Hermitian map, by Lanczos's iteration."""
    basis, diagonal, lengths = [0 * vector], [], []
    for _ in range(steps):
        if (length := inner(vector, vector) ** 0.5) < 1e-12:
            break
        basis.append(vector / length)
        vector = apply(basis[-1])
        lengths.append(length)
        diagonal.append(inner(basis[-1], vector))
        vector = vector - diagonal[-1] * basis[-1] - length * basis[-2]
    weights = eigh_tridiagonal(diagonal, lengths[1:])[1][:, -1]
    return sum(float(weight) * part for weight, part in zip(weights, basis[1:], strict=True))
