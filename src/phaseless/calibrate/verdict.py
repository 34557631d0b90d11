"""Judge a field by detector pixels that it has not seen.

The fit to the pixels that were used says nothing: with the wrong masks it can beat the truth's.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, like, parallel_map, power, to_numpy
from phaseless.methods import Problem
from phaseless.methods.problem import FrameGroup

from .symmetry import mirror

# Enough pixels are held out to measure the explained share to this standard error.
_PRECISION = 0.04
_MOST_HELD_OUT = 0.06
_LEAST_PER_FRAME = 40
_SIGNIFICANCE = 3.5

_CAUSES = (
    "Likely causes: masks or geometry that are not those of these frames, frames in another order "
    "or transposed, an offset that was not subtracted, or too little light for this method."
)


class Score(NamedTuple):
    """How much of the contrast that a field predicts comes true; 1 at best, 0 by chance."""

    share: float
    error: float

    @property
    def is_significant(self) -> bool:
        return self.share > _SIGNIFICANCE * self.error


class HoldOut:
    """A random few of the valid pixels, kept from the method until it has been judged."""

    def __init__(self, problem: Problem, candidates: Array) -> None:
        shape, valid = problem.optics.frames_shape, problem.valid
        contrast = (
            float((power(problem.intensities) * valid).sum() / valid.sum()) / problem.level**2
        )
        self._contrast = contrast
        wanted = max(contrast / _PRECISION**2, _LEAST_PER_FRAME * prod(shape[:-2]))
        chosen = problem.rng.random(shape, np.float32) < min(wanted / prod(shape), _MOST_HELD_OUT)
        if problem.mirrored:
            chosen |= mirror(chosen)  # a pixel's twin would give it away
        self.pixels: Array = like(chosen, valid) & candidates

    def scores(self, problem: Problem, field: Array) -> tuple[Score, list[Score], float]:
        """The score over all frames, that of each, and the predicted light over the measured."""

        def gather(group: FrameGroup) -> tuple[np.ndarray, float]:
            frames, pixels = group.frames, self.pixels[group.frames]
            predicted = power(group.optics.forward(field + 0j))
            numbers = ((frames.start or 0) + np.nonzero(to_numpy(pixels))[0]) * (pixels.ndim > 2)
            values = (to_numpy(array[pixels]) for array in (problem.intensities[frames], predicted))
            return np.stack([numbers, *values]), float((predicted * problem.valid[frames]).sum())

        parts, totals = zip(*parallel_map(gather, problem.groups), strict=True)
        numbers, measured, predicted = np.hstack(parts)
        # A cautious estimate is dim. Scaled to the measured power, it answers for all of it.
        brightness = sum(totals) / (problem.level * float(problem.valid.sum()))
        predicted /= max(brightness, 1e-30)
        # Weights that fall with brightness keep any one peak from deciding.
        knee = problem.level + problem.noise.variance(problem.level) / problem.level
        rows = np.stack([measured, predicted, (predicted + knee) ** -2])
        repeats = 2 if problem.mirrored else 1
        frames = range(int(numbers.max(initial=0)) + 1)
        each = [_slope(rows[:, numbers == n], repeats) for n in frames]
        return _slope(rows, repeats), each, brightness

    def reveal(self, problem: Problem) -> None:
        """Hand the pixels to the method for its last iterations, so that no light is wasted."""
        problem.use(problem.valid | self.pixels)

    def doubts(self, problem: Problem, field: Array) -> list[str]:
        """Why `field` should not be trusted; nothing if it should."""
        whole, frames, brightness = self.scores(problem, field)
        if not 0.3 < brightness < 2:
            return [
                f"The field makes {brightness:.2g} times the measured light. Check the bounds, the "
                f"support and any denoiser. {_CAUSES}"
            ]
        # The more light there is, the less is left to excuse. Model error can pass for noise, but
        # not in the frames' own contrast: speckle's is 2, and the rest is noise.
        photons = problem.oversampling / max(self._contrast - 2, 0.1) * problem.scrambles
        needed = max(0.5, (0.9 if problem.scrambles else 0.8) - 3 / max(photons, problem.photons))
        if (not whole.is_significant and whole.share > needed) or whole.error > 1:
            return [f"Too few pixels or photons were held out to judge the field. {_CAUSES}"]
        if not whole.is_significant or whole.share + whole.error < needed:
            return [
                f"The field explains {max(whole.share, 0):.0%} (±{whole.error:.0%}) of the "
                f"contrast in detector pixels that it has not seen, where {needed:.0%} is needed. "
                f"{_CAUSES}"
            ]
        strays = [
            str(number)
            for number, frame in enumerate(frames)
            if frame.share + _SIGNIFICANCE * frame.error < 0.7 * whole.share
        ]
        if strays:
            return [
                f"The field explains the other frames but not {', '.join(strays)} (counted from "
                "0). Check their order and their masks."
            ]
        return []


def _slope(rows: np.ndarray, repeats: int) -> Score:
    """The weighted regression of measured on predicted intensities."""
    measured, predicted, weights = rows
    if len(measured) < 10:
        return Score(0.0, np.inf)
    measured, predicted = (v - np.average(v, weights=weights) for v in (measured, predicted))
    lever = weights * predicted
    norm = max(lever @ predicted, 1e-30)
    slope = lever @ measured / norm
    error = np.linalg.norm(lever * (measured - slope * predicted)) / norm
    return Score(float(slope), float(error) * repeats**0.5)
