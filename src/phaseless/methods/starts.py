"""First guesses of the field."""

import numpy as np

from phaseless.backend import Array, like, namespace, power

from .problem import Problem

# With fewer photons per object pixel, the spectral start is worse than a flat one.
_SPECTRAL_PHOTONS = 5.0


def first_guess(problem: Problem, polish: int = 0) -> Array:
    """The user's start, else a spectral one where the light allows, else a flat one.

    A spectral start is refined by `polish` iterations of GS-F.
    """
    if problem.start is not None:
        return problem.start
    field = flat_start(problem)
    if problem.photons >= _SPECTRAL_PHOTONS:
        field = spectral_start(problem, field)
        for _ in range(polish):
            field = problem.filter(field, weight=4.0)
    return field


def flat_start(problem: Problem) -> Array:
    """Unit amplitude and a phase of deviation 0.1π, as DLPR's authors start."""
    phase = problem.rng.normal(0, 0.1 * np.pi, problem.optics.field_shape)
    return like(np.exp(1j * phase).astype(np.complex64), problem.intensities)


def spectral_start(problem: Problem, field: Array, iterations: int = 30) -> Array:
    """The field whose waves are strongest where the frames are bright, by power iteration."""
    xp = namespace(field)

    def emphasise(waves: Array, intensities: Array, valid: Array) -> Array:
        # Saturating weights keep a few bright pixels from ruling. Their mean stands in elsewhere.
        brightness = xp.where(intensities > 0, intensities, 0.0)
        return waves * xp.where(valid, brightness / (brightness + problem.level), 0.4)

    last = 0 * field
    for _ in range(iterations):
        step = problem.normal.solve(problem.backproject(field, emphasise), 0.0, 0.4 * field)
        # Most of the spectrum lies under 0.6. Shifting it and adding momentum speed up the rest.
        step = step - 0.35 * field - 0.015 * last
        scale = float(xp.mean(power(step))) ** -0.5
        field, last = step * scale, field * scale
    return field
