"""Detector pixels that a method does not get to see, and what a field predicts for them."""

from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, inner, like, parallel_map, power, to_numpy
from phaseless.methods import Problem
from phaseless.methods.problem import FrameGroup

from .symmetry import mirror

# Enough pixels are held out to measure the explained share of the contrast to this error.
_PRECISION = 0.04
_MOST = 0.06
_LEAST_PER_FRAME = 200
# A picture's information lies in its few edges, and the referee needs enough of those.
_OF_PICTURES = 0.04


class Prediction(NamedTuple):
    """One entry for each held-out pixel."""

    frames: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray
    brightness: float
    """The predicted light over the measured, in the pixels that were used."""


class HoldOut:
    """A random few of the valid pixels, kept from the method until it has been judged."""

    def __init__(self, problem: Problem, candidates: Array) -> None:
        shape, intensities = problem.optics.frames_shape, problem.intensities
        squares = inner(intensities, intensities * problem.valid) / float(problem.valid.sum())
        self.contrast = squares / problem.level**2
        """The frames' mean square over their squared mean."""
        wanted = max(self.contrast / _PRECISION**2, _LEAST_PER_FRAME * prod(shape[:-2]))
        share = _OF_PICTURES if problem.is_bright_field else min(wanted / prod(shape), _MOST)
        chosen = np.zeros(shape, bool)
        chosen.flat[problem.rng.integers(chosen.size, size=round(share * chosen.size))] = True
        if problem.mirrored:
            chosen |= mirror(chosen)  # a pixel's twin would give it away
        self.pixels: Array = like(chosen, candidates) & candidates
        problem.referee = partial(self._referee, problem)

    def predict(self, problem: Problem, field: Array) -> Prediction:
        def gather(group: FrameGroup) -> tuple[np.ndarray, float]:
            frames, pixels = group.frames, self.pixels[group.frames]
            predicted = power(group.optics.forward(field + 0j))
            rows = np.flatnonzero(to_numpy(pixels)) // prod(pixels.shape[1:])
            numbers = ((frames.start or 0) + rows) * (pixels.ndim > 2)
            values = (to_numpy(array[pixels]) for array in (problem.intensities[frames], predicted))
            return np.stack([numbers, *values]), float((predicted * problem.valid[frames]).sum())

        parts, totals = zip(*parallel_map(gather, problem.groups), strict=True)
        numbers, measured, predicted = np.hstack(parts)
        light = problem.level * float(problem.valid.sum())
        return Prediction(numbers, measured, predicted, sum(totals) / light)

    def reveal(self, problem: Problem) -> None:
        """Hand the pixels to the method for its last iterations, so that no light is wasted."""
        problem.use(problem.valid | self.pixels)
        problem.referee = None

    def _referee(self, problem: Problem, first: Array, second: Array) -> float:
        _, measured, one, _ = self.predict(problem, first)
        change = self.predict(problem, second).predicted - one
        lever = change / (problem.noise.variance(one + 0.1 * problem.level) + 1e-30)
        # Until the pixels say otherwise, the weight is ½ ± ½.
        return float(np.clip((lever @ (measured - one) + 2) / (lever @ change + 4), 0, 1))
