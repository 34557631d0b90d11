"""The glow of whatever else is in the specimen, which a rough pupil would imitate."""

from dataclasses import replace
from functools import partial
from math import pi

import numpy as np
from scipy import ndimage

from phaseless.backend import like, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

_WIDTH = 1 / 12  # of the window; what is out of focus has no finer detail
_PASSES = 6  # each restores most of what the last has smoothed away
_CLEAR = 3.0  # times the χ² that noise would give


def without_common_glow(problem: Problem, is_outside: np.ndarray) -> Problem:
    """Less what all planes show outside their spots. Those near the focus show the middle."""
    frames, counts = to_numpy(problem.data.readings), is_outside.sum(axis=0, keepdims=True)
    residuals = frames - frames.mean(where=is_outside)
    means = (residuals * is_outside).sum(axis=0) / counts.clip(min=1)
    means -= _ring_medians(means - _slope(means, counts), counts > 0)
    return _less_glow(problem, means, counts / (residuals.var(where=is_outside) + 1e-30))


def _slope(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The plane that fits best. It would bias the median of a broken ring."""
    terms, roots = _from_centre(image), weights[..., None] ** 0.5
    design, target = (terms * roots).reshape(image.size, -1), (image * roots[..., 0]).ravel()
    return np.asarray(terms @ np.linalg.lstsq(design, target)[0])


def _ring_medians(image: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """What lies all around the bead may be its own light, from an engineered pupil."""
    rings = np.rint(np.linalg.norm(_from_centre(image), axis=-1)).astype(int) * is_known
    numbers, inverse = np.unique(rings, return_inverse=True)
    return np.asarray(np.asarray(ndimage.median(image, rings, numbers))[inverse])


def _from_centre(planes: np.ndarray) -> np.ndarray:
    """Each pixel's row and column, on a last axis."""
    return np.asarray(np.stack(list(np.indices(planes.shape)[1:]), axis=-1) - planes.shape[-1] // 2)


def without_own_glows(fit: SmoothFit) -> Problem:
    """Less what each plane shows beside the light of the `fit`."""
    problem, light = fit.problem, to_numpy(fit.state.light)
    weights = to_numpy(problem.valid) / problem.deviance.variance(light)
    return _less_glow(problem, to_numpy(problem.intensities) - light, weights)


def _less_glow(problem: Problem, residuals: np.ndarray, weights: np.ndarray) -> Problem:
    """Less what varies slowly in the `residuals`, if it is clear. The `weights` are precisions."""
    width, readings = _WIDTH * residuals.shape[-1], problem.data.readings
    smooth = partial(ndimage.gaussian_filter, sigma=width, axes=(1, 2))
    shares = smooth(weights) + 1e-30
    glow = smooth(weights * residuals) / shares
    if np.sum(weights * glow**2) < _CLEAR * glow.size / (4 * pi * width**2):
        return problem
    for _ in range(_PASSES - 1):
        glow += smooth(weights * (residuals - glow)) / shares
    readings = readings - like(single(glow), readings)
    return problem.changed(data=replace(problem.data, readings=readings))
