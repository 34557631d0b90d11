"""The glow of whatever else is in the specimen, which a rough pupil would imitate."""

from dataclasses import replace
from math import pi

import numpy as np
from scipy import ndimage

from phaseless.backend import like, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

_CHANCE = 40.0  # χ² of nine numbers exceeds this once in 100,000 times
_WIDTH = 1 / 12  # of the window; what is out of focus has no finer detail
_CLEAR = 3.0  # times the χ² that noise would give


def without_uneven_background(problem: Problem, is_outside: np.ndarray) -> Problem:
    """Less the cubic surface of mean 0 that fits the pixels outside the spots, if it is clear."""
    frames = to_numpy(problem.data.readings)
    axis, counts = np.linspace(-1, 1, frames.shape[-1]), is_outside.sum(axis=0)
    powers = [(down, across) for down in range(4) for across in range(4 - down)]
    surfaces = np.array([np.outer(axis**down, axis**across) for down, across in powers])
    design = (surfaces * counts**0.5).reshape(len(powers), -1).T
    sums = ((frames * is_outside).sum(axis=0) / counts.clip(min=1) ** 0.5).ravel()
    found, squares, rank, _ = np.linalg.lstsq(design, sums)
    surface = np.tensordot(found, surfaces, 1)
    surface -= np.average(surface, weights=counts + 1e-9)
    noise = squares.sum() / max(np.count_nonzero(counts), 1)
    is_clear = rank == len(powers) and np.sum(counts * surface**2) > _CHANCE * noise
    return _less(problem, surface) if is_clear else problem


def without_glow(fit: SmoothFit) -> Problem:
    """Less what varies slowly in each plane's residuals, if it is clear. Dim pixels tell most."""
    problem, light = fit.problem, to_numpy(fit.state.light)
    width = _WIDTH * light.shape[-1]
    weights = to_numpy(problem.valid) / problem.deviance.variance(light)
    sums, shares = (
        ndimage.gaussian_filter(one, width, axes=(1, 2))
        for one in (weights * (to_numpy(problem.intensities) - light), weights)
    )
    glow = sums / (shares + 1e-30)
    is_clear = np.sum(weights * glow**2) > _CLEAR * light.size / (4 * pi * width**2)
    return _less(problem, glow) if is_clear else problem


def _less(problem: Problem, background: np.ndarray) -> Problem:
    readings = problem.data.readings - like(single(background), problem.data.readings)
    return problem.changed(data=replace(problem.data, readings=readings))
