"""Hot pixels, cosmic rays and dead pixels: far from anything that the model can explain."""

from dataclasses import replace

import numpy as np

from phaseless.backend import Array, blockwise, like, namespace, parallel_map, positive, to_numpy
from phaseless.model import State
from phaseless.model.brightness import EMPTY
from phaseless.model.problem import Problem
from phaseless.noise import Noise

# Speckle exceeds 25 times its mean once in 10¹¹ pixels.
_PEAK = 25.0
_DEVIATIONS = 8.0
# Waves that were fitted are taken to be off by this share of the mean intensity.
_FITTED_ERROR = 0.02
_NEIGHBOURS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]


def beam_peaks(problem: Problem) -> Array:
    """Where the optics puts a sharp peak with no object in the beam, such as a zero order."""
    beam = problem.even_state(problem.empty_beam).light
    return beam > _PEAK * beam.mean()


def suspects(frames: Array, valid: Array) -> Array:
    """Pixels that tower over the scan and their neighbours, or lie far below it.

    They could rule the first estimate, so they stay out until a model can speak for them.
    """
    values = np.atleast_2d(to_numpy(frames))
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
    return like(found.reshape(valid.shape), valid)


def without_outliers(problem: Problem, state: State) -> Problem:
    """The problem less the pixels that `state` cannot explain, and less any empty frames."""
    data, spread = problem.data, state.spread or _FITTED_ERROR * problem.level
    usable = data.fitted | data.outliers
    if (brightness := problem.model.detector.brightness) is not None and brightness.min() < EMPTY:
        is_used = like(brightness[:, None, None] >= EMPTY, usable)
        usable = usable & is_used
        data = replace(data, validation=data.validation & is_used, test=data.test & is_used)

    def test(group: tuple[slice, object]) -> Array:
        pair = (problem.intensities[group[0]], state.light[group[0]])
        return blockwise(
            lambda *both: _unexplained(both[0], both[1], spread, problem.scatter), *pair
        )

    found = namespace(usable).concat(list(parallel_map(test, problem.groups))) & ~data.peaks
    held_out = data.validation | data.test
    data = replace(
        data,
        fitted=usable & ~found,
        validation=data.validation & ~found,
        test=data.test & ~found,
        outliers=(usable | held_out) & found,
    )
    return problem.changed(data=data)


def _unexplained(measured: Array, mean: Array, spread: float, noise: Noise) -> Array:
    """Pixels too bright or dark for waves of intensity `mean` and error variance `spread`.

    An imperfect model misses a true peak by many deviations, but not by a large factor.
    """

    def deviation(intensity: Array) -> Array:
        return (noise.variance(intensity) + 2 * spread * intensity) ** 0.5

    margin = _DEVIATIONS / 2 * (deviation(mean) + deviation(positive(measured)))
    return (measured > 2 * mean + margin) | (measured < mean / 4 - margin)
