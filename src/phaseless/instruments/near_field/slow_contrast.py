"""Whether a frame has the slow contrast of an object that absorbs.

A delay shows in proportion to f², so it leaves a hole about zero frequency in the frame's spectrum.
Absorption has one only where it is evenly packed, as in a foam, and then the frame cannot tell.
"""

from itertools import combinations
from math import atan, inf, pi

import numpy as np

from phaseless.backend import dct2, single
from phaseless.model.problem import Problem
from phaseless.stacks.stack import Stack

_FEWEST = 16  # cosines in the hole
# Times the hole's power. Simulated textures that absorb reached 7.
_DEEP = 8.0
_MEDIAN_SQUARE = 0.455  # of a standard normal variable
_LINES = 3.0  # the mean power over that which the median shows; a lattice has a hole of its own
_DOUBT = (
    "The frame has too little slow contrast to show that the object absorbs so much: a delay "
    "would look the same. Add a frame at a longer distance, or check any `material=...`."
)


def absorption_doubts(problem: Problem, ratio: float = inf) -> list[str]:
    """In the farthest plane of an object with that `ratio` of absorption to delay."""
    powers = _slow_powers(Stack.of(problem.with_all_pixels), atan(min(abs(ratio), 1.0)))
    edges = [_FEWEST * 2**n for n in range(len(powers).bit_length())]
    for end, start in combinations([one for one in edges if 2 * one <= len(powers)], 2):
        band = powers[start : 2 * start]
        level = np.median(band) / _MEDIAN_SQUARE
        if level > _DEEP * powers[:end].mean() and band.mean() < _LINES * level:
            return [_DOUBT]
    return []


def _slow_powers(stack: Stack, most_turn: float) -> np.ndarray:
    """Of the frame's cosines from the slowest on, while the fringes turn by under `most_turn`."""
    frame, distance = stack.frames[abs(stack.distances).argmax()], abs(stack.distances).max()
    # Light that crosses the rim would fill the hole.
    window = single(np.outer(*(np.hanning(n + 2)[1:-1] for n in frame.shape)))
    cosines = dct2((frame - np.average(frame, weights=window)) * window)
    turns = pi * stack.wavelength * distance * stack.squared_frequencies
    is_slow = (turns > 0) & (turns < most_turn)
    return np.asarray(cosines[is_slow][np.argsort(turns[is_slow])] ** 2)
