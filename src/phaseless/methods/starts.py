"""First guesses of the field."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from phaseless.backend import Array, fft2, ifft2, inner, like, namespace, normal, positive, power

from .problem import Problem


def flat_start(problem: Problem) -> Array:
    """Unit amplitude and a phase of deviation 0.1π, as DLPR's authors start."""
    phase = problem.rng.normal(0, 0.1 * np.pi, problem.optics.field_shape)
    return like(np.exp(1j * phase).astype(np.complex64), problem.intensities)


def spectral_start(problem: Problem, band: Array | None = None, steps: int = 30) -> Array:
    """The field of unit power whose waves are strongest where the frames are bright.

    `band` weights the frequencies that it may hold. The narrower, the fewer photons it needs.
    """
    xp = namespace(problem.intensities)
    coverage = problem.normal.coverage
    whiten = xp.where(coverage > 0, coverage, xp.inf) ** -0.5
    # Bright pixels saturate, the sooner the less noise there is.
    knee = problem.level * (0.3 + 2 * problem.oversampling / problem.photons)

    def brightness(intensities: Array) -> Array:
        return positive(intensities) / (positive(intensities) + knee)

    middle = float((brightness(problem.intensities) * problem.valid).sum() / problem.valid.sum())

    def emphasise(waves: Array, intensities: Array, valid: Array) -> Array:
        return waves * ((brightness(intensities) - middle) * valid)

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
