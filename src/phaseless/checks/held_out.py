"""Detector pixels that a solver does not get to fit: some to choose by, and others to judge by."""

from copy import deepcopy
from math import prod

import numpy as np

from phaseless.backend import Array, inner, like
from phaseless.model.problem import Problem

# Enough pixels judge to measure the explained share of the contrast to this error.
_PRECISION = 0.04
_MOST = 0.06
_LEAST_PER_FRAME = 200
# Away from strong masks the information lies in a few edges and bright pixels.
_LEAST_UNSCRAMBLED, _MOST_UNSCRAMBLED = 10_000, 0.04
_LEAST_SCANNED = 0.02


def held_out(problem: Problem) -> tuple[Array, Array]:
    """Random validation pixels and test pixels, none in both, from the valid ones."""
    shape = problem.optics.frames_shape
    wanted = max(contrast(problem) / _PRECISION**2, _LEAST_PER_FRAME * prod(shape[:-2]))
    share = min(wanted / prod(shape), _MOST)
    if not problem.optics.scrambles:
        share = min(max(wanted, _LEAST_UNSCRAMBLED) / prod(shape), _MOST_UNSCRAMBLED)
    if problem.optics.scan is not None:  # most of its pixels are dark, and its frames are many
        share = max(share, _LEAST_SCANNED)
    left = problem.valid & ~problem.data.peaks

    def drawn(share: float, rng: np.random.Generator) -> Array:
        chosen = np.zeros(shape, bool)
        chosen.flat[rng.integers(chosen.size, size=round(share * chosen.size))] = True
        # A pixel's twin would give it away.
        return like(chosen | mirror(chosen) if problem.mirrored else chosen, left) & left

    test, apart = (
        drawn(share, problem.rng),
        np.random.default_rng(deepcopy(problem.rng).integers(2**63)),
    )
    return drawn(share / 2 if problem.optics.scrambles else share, apart) & ~test, test


def contrast(problem: Problem) -> float:
    """The frames' mean square over their squared mean. Speckle's is 2, and noise adds to it."""
    squares = inner(problem.intensities, problem.intensities * problem.valid)
    return squares / max(int(problem.valid.sum()), 1) / problem.level**2


def mirror(frames: np.ndarray) -> np.ndarray:
    """Frames with each frequency moved to its negative; zero frequency is at the corner."""
    return np.roll(np.flip(frames, (-2, -1)), 1, (-2, -1))
