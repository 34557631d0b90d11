"""Two close planes with detail down to the pixel, and so with no measurement to spare.

Each pixel has an amplitude and a phase to find, and two readings. A reading that is held out is a
hole that no fit can fill, so it would pass the object's detail for noise. And a fit leaves no
residual to show the noise. But the planes differ less and less in ever slower changes, where their
difference is nothing but noise.
"""

from dataclasses import replace

import numpy as np

from phaseless.backend import dct2, taper, to_numpy
from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.priors.power_law import rings_of

from .field_stop import lit_weights
from .gaps import filled
from .geometry import wavelength_of
from .transport import CLOSE

_SPARE = 3.0  # times the noise; with more than that in the finest detail, a hole cannot be filled
_FINEST = 0.35  # cycles a pixel
_COSINES = 5  # the slowest, whose mean power bounds the noise
_NOISE_SHARE = (
    0.25  # of that bound; too much would flatten the cells, and too little only adds grain
)


def are_close(problem: Problem) -> bool:
    """Whether the intensity changes about linearly between the planes, and no more is known."""
    if problem.is_real or problem.material or problem.has_images:
        return False
    span = np.ptp(problem.model.value("distances"))
    return bool(0 < wavelength_of(problem.optics) * span < CLOSE**2)


def without_holes(problem: Problem) -> Problem:
    """If these are such planes: with all pixels to fit, and the noise as their difference shows."""
    if problem.optics.frames_shape[0] != 2 or not are_close(problem):
        return problem
    whole, model = problem.with_all_pixels, problem.model
    first, second = frames = filled(to_numpy(whole.intensities), to_numpy(whole.valid))
    light = frames.mean(axis=0)
    window = lit_weights(light) * taper(light.shape)
    rings, level = rings_of(light.shape), float(np.average(light, weights=window**2))
    powers = rings.mean(dct2((second - first) * window) ** 2) / (2 * np.mean(window**2))
    counts = np.cumsum(rings.counts[1:])
    slowest = (np.cumsum((powers * rings.counts)[1:]) / counts)[np.argmax(counts >= _COSINES)]
    stated = model.noise_floor.variance(level)
    # Whole numbers are photon counts, unless the frames are clearly quieter than that.
    is_known = model.noise_is_stated or (not model.detector.has_offset and slowest > stated / 4)
    noise = stated if is_known else _NOISE_SHARE * float(slowest)
    if not np.average(powers, weights=rings.counts * (rings.centres > _FINEST)) > _SPARE * noise:
        return problem
    if not is_known:
        model = replace(model, noise=PoissonGaussian(noise / level * model.detector.repeats, 0.0))
    return whole.changed(model=replace(model, scatter=model.noise_floor, noise_is_stated=True))
