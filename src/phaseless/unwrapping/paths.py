"""Unwrapping along a spanning tree of the surest steps: quick, and right in most places."""

import numpy as np

from phaseless.backend import inlined, kernel
from phaseless.unwrapping.cut import Integers
from phaseless.unwrapping.puma import TURN, Reals, across_edges


def along_paths(phase: Reals, strength: Reals, slopes: Reals | float) -> Integers:
    """The turns to add to `phase`. The other arguments are those of `puma`."""
    steps = (across_edges(np.subtract, phase) - slopes) / TURN
    jumps = -np.rint(steps)
    sureness = strength * (0.5 - abs(steps + jumps))
    edges = np.flatnonzero(strength)
    # Short integers sort in linear time.
    order = np.argsort((-(2**16 - 1) * sureness.take(edges)).astype(np.int16), kind="stable")
    turns = _joined(edges[order], jumps.astype(np.int64).ravel(), phase.shape[1])
    return np.asarray(turns).reshape(phase.shape)


@kernel
def _joined(edges: Integers, jumps: Integers, width: int) -> Integers:
    """Kruskal's algorithm, in which each pixel keeps its turns over its parent's."""
    size = len(jumps) // 2
    parent, over = np.arange(size), np.zeros(size, np.int64)
    for edge in edges:
        pixel = edge % size
        first, first_turns = _root(parent, over, pixel)
        second, second_turns = _root(parent, over, pixel + (width if edge < size else 1))
        if first != second:
            parent[second], over[second] = first, first_turns - second_turns - jumps[edge]
    turns = np.empty(size, np.int64)
    for pixel in range(size):
        turns[pixel] = _root(parent, over, pixel)[1]
    return turns


@inlined
def _root(parent: Integers, over: Integers, pixel: int) -> tuple[int, int]:
    """A pixel's root, and its turns over the root's. The way there is halved."""
    turns = 0
    while parent[pixel] != pixel:
        over[pixel] += over[parent[pixel]]
        parent[pixel] = parent[parent[pixel]]
        turns += over[pixel]
        pixel = parent[pixel]
    return pixel, turns
