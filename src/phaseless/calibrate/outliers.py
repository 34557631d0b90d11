"""Hot pixels, cosmic rays and dead pixels: far from anything that the model can explain."""

import numpy as np

from phaseless.backend import Array, like, parallel_map, positive, power, to_numpy
from phaseless.methods import Problem
from phaseless.noise import Noise

# Speckle exceeds 25 times its mean once in 10¹¹ pixels.
_PEAK = 25.0
_DEVIATIONS = 8.0
_NEIGHBOURS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]


def beam_peaks(problem: Problem) -> Array:
    """Where the optics puts a sharp peak with no object in the beam, such as a zero order."""
    ones = like(np.ones(problem.optics.field_shape, np.complex64), problem.intensities)
    beam = 0 * problem.intensities
    patterns = parallel_map(lambda group: power(group.optics.forward(ones)), problem.groups)
    for group, pattern in zip(problem.groups, patterns, strict=True):
        beam[group.frames] = pattern
    return beam > _PEAK * beam.mean()


def suspects(frames: Array, valid: Array) -> Array:
    """Pixels that tower over the scan and their neighbours, or lie far below it.

    They could rule the first estimate, so they stay out until a model can speak for them.
    """
    values = to_numpy(frames)
    step = values.size // 100_000 | 1
    sample = values.reshape(-1)[::step][to_numpy(valid.reshape(-1)[::step])]
    if not (sample > 0).any():
        return valid & ~valid
    typical = 1.5 * np.median(sample[sample > 0])
    *frame, rows, columns = np.nonzero(values > _PEAK * typical)
    height, width = values.shape[-2:]
    around = [values[*frame, (rows + i) % height, (columns + j) % width] for i, j in _NEIGHBOURS]
    found = np.zeros(values.shape, bool)
    found[*frame, rows, columns] = values[*frame, rows, columns] > 8 * np.median(around, axis=0)
    # A dead pixel reads less than the camera's offset.
    low, middle = np.quantile(sample, [0.02, 0.5])
    found |= (values < low - 3 * (middle - low)) & (middle > low)
    return like(found, valid)


def unexplained(measured: Array, expected: Array, spread: float, noise: Noise) -> Array:
    """Pixels too bright or dark for waves of intensity `expected` and error variance `spread`.

    An imperfect model misses a true peak by many deviations, but not by a large factor.
    """

    def deviation(intensity: Array) -> Array:
        return (noise.variance(intensity) + 2 * spread * intensity) ** 0.5

    mean = expected + spread
    margin = _DEVIATIONS / 2 * (deviation(mean) + deviation(positive(measured)))
    return (measured > 2 * mean + margin) | (measured < mean / 4 - margin)
