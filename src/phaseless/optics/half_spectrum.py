"""Half of each pattern, which is all that a real image behind real masks has to say."""

from operator import mul
from typing import Any

import numpy as np

from phaseless.backend import Array, irfft2, like, power, rfft2


class HalfSpectrum:
    """The left half of the frames of uncentred `CodedDiffraction`, at half the cost."""

    def __init__(self, optics: Any) -> None:
        self._masks, self._frame = optics.transmissions.real + 0, optics.frames_shape[1:]
        width = self._frame[1]
        repeats = np.full(width // 2 + 1, 2, np.float32)
        repeats[[0, 0 if width % 2 else -1]] = 1
        self.repeats = like(repeats, self._masks)
        """How often each column occurs in a whole frame."""

    light, weighted = staticmethod(power), staticmethod(mul)

    def forward(self, image: Array) -> Array:
        return rfft2(self._masks * image, self._frame)

    def adjoint(self, half: Array) -> Array:
        """The whole optics' adjoint, of the symmetric frames that begin with `half`."""
        height, width = self._masks.shape[1:]
        return (irfft2(half, self._frame)[:, :height, :width] * self._masks).sum(axis=0)
