"""What both surveys read from the frames and the waves that they predict."""

from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, blockwise, namespace, parallel_map, power, to_numpy
from phaseless.methods import Problem

from .noise import Scatter
from .outliers import unexplained

_SAMPLE_PIXELS = 60_000


class Findings(NamedTuple):
    outliers: Array
    offset: float


def darkest(problem: Problem) -> float:
    """A first guess of the offset: diffraction has dark pixels, so the darkest should read zero."""
    step = prod(problem.optics.frames_shape) // _SAMPLE_PIXELS | 1
    values, valid = (to_numpy(a.reshape(-1)[::step]) for a in (problem.intensities, problem.valid))
    lowest = float(np.quantile(values[valid], 0.001)) if valid.any() else 0.0
    return lowest if 0.02 < lowest / problem.level < 0.999 else 0.0


def may_have_offset(problem: Problem) -> bool:
    """Frames that go down to zero and no further have none, however badly a field fits them."""
    return darkest(problem) > 0 or float(problem.intensities.min()) < 0


def sample_scatter(
    problem: Problem, waves: list[Array], spread: float, pixels: Array, step: int | None = None
) -> Scatter:
    """Every `step`-th of the `pixels` with its prediction; by default some tens of thousands."""
    step = step or -(-prod(problem.optics.frames_shape) // _SAMPLE_PIXELS) | 1
    pairs = []
    for (frames, _), group in zip(problem.groups, waves, strict=True):
        arrays = (pixels[frames], problem.intensities[frames], group)
        # The sample is the same however the frames are grouped.
        first = -(frames.start or 0) * prod(group.shape[1:]) % step
        chosen, measured, group = (array.reshape(-1)[first::step] for array in arrays)
        pairs.append([to_numpy(measured[chosen]), to_numpy(power(group[chosen]))])
    measured, predicted = np.hstack(pairs, dtype=float)
    return Scatter(measured, predicted, spread)


def find_outliers(problem: Problem, waves: list[Array], spread: float) -> Array:
    def test(measured: Array, group: Array) -> Array:
        return unexplained(measured, power(group), spread, problem.noise)

    pairs = [(problem.intensities[g.frames], w) for g, w in zip(problem.groups, waves, strict=True)]
    found = parallel_map(lambda pair: blockwise(test, *pair), pairs)
    return namespace(problem.valid).concat(list(found))
