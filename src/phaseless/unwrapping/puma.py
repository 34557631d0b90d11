"""PUMA: give one more turn to the best set of pixels, until no set lowers the energy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.unwrapping.cut import Integers, minimum_cut

Reals = NDArray[np.float64]

TURN = 2 * np.pi

# Costs are whole numbers, so the energy falls by at least one a cut and cannot fall for ever.
_RESOLUTION = 2.0**32  # the cost of a difference of π at full weight
_CEILING = 2.0**58  # keeps a pixel's four edges within 64 bits


def puma(
    phase: Reals, turns: Integers, strength: Reals, exponent: float, slopes: Reals | float = 0.0
) -> Integers:
    """The turns to add to `phase`, found by descent from `turns`.

    A step between neighbours is charged for how far it is from its slope, times its strength in
    [0, 1]. Both are edge arrays. Without slopes this is the published method.
    """
    turns = turns.copy()
    difference, jump = _differences(phase) - slopes, _differences(turns)
    forward, backward, flow = np.zeros((3, *jump.shape), np.int64)
    stale, overcharges_rise, last_gained = np.flatnonzero(strength), True, True
    while True:
        here, more, less = _cost(
            difference.take(stale) + TURN * (jump.take(stale) + np.array([[0], [1], [-1]])),
            strength.take(stale),
            exponent,
        )
        # On a cliff a concave cost saves more by a turn down than it asks for a turn up, which no
        # cut can express. Overcharging either keeps every move a true descent.
        is_overcharged = (more > less) == overcharges_rise
        forward.put(
            stale, np.where(is_overcharged, np.maximum(more - here, here - less), more - here)
        )
        backward.put(stale, np.maximum(less - here, -forward.take(stale)))

        raised = minimum_cut(forward, backward, flow)
        if not raised.any():
            if not last_gained or exponent >= 1:
                return turns
            # Each way hides moves that the other shows.
            overcharges_rise, last_gained = not overcharges_rise, False
            stale = np.flatnonzero((abs(difference + TURN * jump) > np.pi) & (strength > 0))
            continue
        last_gained = True
        turns += raised
        change = _differences(raised.view(np.int8))
        jump += change
        stale = np.flatnonzero(change)


def _cost(difference: Reals, strength: Reals, exponent: float) -> Integers:
    size = np.abs(difference) / np.pi
    cost = size**exponent
    if exponent < 1:  # a round bottom, or noise would be charged like small cliffs
        cost = np.minimum(cost, size**2)
    return np.minimum(_RESOLUTION * strength * cost, _CEILING).astype(np.int64)


def _differences(image: NDArray[Any]) -> NDArray[Any]:
    return across_edges(np.subtract, image)


def across_edges(combine: np.ufunc, image: NDArray[Any]) -> NDArray[Any]:
    """Combine each pixel with the one below and the one on its right, as an edge array."""
    edges = np.zeros((2, *image.shape), image.dtype)
    combine(image[:-1], image[1:], out=edges[0, :-1])
    combine(image[:, :-1], image[:, 1:], out=edges[1, :, :-1])
    return edges
