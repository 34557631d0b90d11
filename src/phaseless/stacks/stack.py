"""A stack of pictures as the direct methods need it: whole, aligned, and as cosines.

The cosine transform mirrors a picture at its edges, so nothing wraps around. Propagation is even
in both frequencies, so it multiplies cosines as it does a spectrum.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phaseless.backend import to_numpy
from phaseless.model.problem import Problem
from phaseless.optics.propagation import cosine_transfer

from .gaps import aligned, filled
from .geometry import wavelength_of


@dataclass(frozen=True, eq=False)
class Stack:
    """The frames that have any valid pixel. Lengths are in pixels."""

    frames: np.ndarray
    distances: np.ndarray
    wavelength: float

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """With the pixels that are not fitted filled in, and each frame's drift undone."""
        optics, used = problem.optics, used_frames(problem)
        arrays = (to_numpy(array)[used] for array in (problem.intensities, problem.valid))
        frames = aligned(filled(*arrays), optics.value("drift")[used])
        return cls(frames, optics.value("distances")[used], wavelength_of(optics))

    @property
    def fringe(self) -> float:
        """The width √(λz), for the distance between the first plane and the last."""
        return float(self.wavelength * np.ptp(self.distances)) ** 0.5

    @property
    def squared_frequencies(self) -> np.ndarray:
        """Of each cosine, in cycles per pixel."""
        down, across = np.ix_(*(np.arange(n) / (2 * n) for n in self.frames.shape[1:]))
        return np.asarray(down**2 + across**2)

    def transfer(self, distance: float) -> np.ndarray:
        return cosine_transfer(self.frames.shape[1:], distance, self.wavelength, 1.0)


def used_frames(problem: Problem) -> np.ndarray:
    """True for each frame that has a pixel to fit."""
    return np.asarray(to_numpy(problem.valid).any(axis=(1, 2)))
