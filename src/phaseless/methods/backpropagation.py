"""The classical reconstruction of an in-line hologram (Gabor 1948)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import fft2, ifft2, positive
from phaseless.model.problem import Problem
from phaseless.optics.propagation import transfer_function
from phaseless.records import storable

from .direct import Direct
from .stack import Stack


@storable
@dataclass(frozen=True, kw_only=True)
class Backpropagation(Direct):
    """Each frame's amplitude, with a flat phase, propagated back; the mean over the frames.

    The twin image stays, and the object has half its contrast.
    """

    name: ClassVar[str] = "backpropagation"

    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        _, height, width = stack.frames.shape
        amplitudes, shape = positive(stack.frames) ** 0.5, (2 * height, 2 * width)
        # The padding is level: mirrored fringes would come to a focus as false objects.
        level = amplitudes.mean()
        spectrum = sum(
            fft2(amplitude - level, shape=shape)
            * transfer_function(shape, -distance, stack.wavelength, 1.0, (height, width))
            for amplitude, distance in zip(amplitudes, stack.distances, strict=True)
        )
        return np.asarray(level + ifft2(spectrum)[:height, :width] / len(amplitudes))
