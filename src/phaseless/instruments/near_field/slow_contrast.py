"""Whether one frame has the slow contrast that a stated material would give it.

A delay shows in proportion to f², so its slow changes make no contrast, and those of absorption do.
If less is absorbed than stated, the object's spectrum comes out with a hole about zero frequency.
No random texture has one: its spectrum is level there, or rises.
"""

from itertools import combinations
from math import pi

import numpy as np

from phaseless.backend import dct2, single
from phaseless.model.problem import Problem
from phaseless.stacks.stack import Stack

_FEWEST = 16  # cosines in the hole
# Times the hole's power. Simulated textures of the stated material reached 7, and a close-packed
# layer of equal beads about that at the median.
_DEEP = 8.0
_MEDIAN_SQUARE = 0.455  # of a standard normal variable
_LINES = 3.0  # the mean power over that which the median shows; a lattice has a hole of its own
_DOUBT = (
    "The frame has too little slow contrast for the stated material, as if the object absorbed "
    "less. Check δ/β, and that the frame's slow changes were not filtered out."
)


def material_doubts(problem: Problem) -> list[str]:
    """For a problem of one plane."""
    material = problem.material
    if material is None or material.is_rough or not (material.absorption or material.is_absorbing):
        return []
    powers = _object_powers(Stack.of(problem.with_all_pixels), material.absorption)
    edges = [_FEWEST * 2**n for n in range(len(powers).bit_length())]
    for end, start in combinations([one for one in edges if 2 * one <= len(powers)], 2):
        band = powers[start : 2 * start]
        level = np.median(band) / _MEDIAN_SQUARE
        if level > _DEEP * powers[:end].mean() and band.mean() < _LINES * level:
            return [_DOUBT]
    return []


def _object_powers(stack: Stack, absorption: float) -> np.ndarray:
    """Of a weak object's cosines from the slowest on, until the fringes begin."""
    frame = stack.frames[0]
    # Light that crosses the rim would fill the hole.
    window = single(np.outer(*(np.hanning(n + 2)[1:-1] for n in frame.shape)))
    cosines = dct2((frame - np.average(frame, weights=window)) * window)
    turns = pi * stack.wavelength * stack.distances[0] * stack.squared_frequencies
    is_slow = (abs(turns) < pi / 4) & (turns != 0)
    cosines, turns = cosines[is_slow], turns[is_slow]
    transfer = np.cos(turns) + (np.sin(turns) / absorption if absorption else 0)
    return np.asarray((cosines / transfer)[np.argsort(abs(turns))] ** 2)
