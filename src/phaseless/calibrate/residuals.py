"""What both surveys read from the frames and the waves that they predict."""

from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, namespace, power, to_numpy
from phaseless.methods import Problem

from .noise import Scatter
from .outliers import unexplained

_SAMPLE_PIXELS = 60_000


class Findings(NamedTuple):
    outliers: Array
    offset: float


def darkest(problem: Problem) -> float:
    """A first guess of the offset: diffraction has dark pixels, so the darkest should read zero."""
    values = to_numpy(problem.intensities[problem.valid])
    lowest = float(np.quantile(values[:: len(values) // _SAMPLE_PIXELS + 1], 0.001))
    return lowest if 0.02 < lowest / problem.level < 0.999 else 0.0


def sample_scatter(
    problem: Problem, waves: list[Array], spread: float, pixels: Array, step: int | None = None
) -> Scatter:
    """Every `step`-th of the `pixels` with its prediction; by default some tens of thousands."""
    step = step or -(-prod(problem.optics.frames_shape) // _SAMPLE_PIXELS) | 1
    pairs = []
    for (frames, _), group in zip(problem.groups, waves, strict=True):
        arrays = (pixels[frames], problem.intensities[frames], group)
        chosen, measured, group = (array.reshape(-1)[::step] for array in arrays)
        pairs.append([to_numpy(measured[chosen]), to_numpy(power(group[chosen]))])
    measured, predicted = np.hstack(pairs, dtype=float)
    return Scatter(measured, predicted, spread)


def find_outliers(problem: Problem, waves: list[Array], spread: float) -> Array:
    found = [
        unexplained(problem.intensities[frames], power(group), spread, problem.noise)
        for (frames, _), group in zip(problem.groups, waves, strict=True)
    ]
    return namespace(problem.valid).concat(found)
