"""The classical reconstruction of an in-line hologram (Gabor 1948)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from phaseless.backend import cropped_ifft2, fft2, positive, to_numpy
from phaseless.instruments.near_field.optics import near_field
from phaseless.model.problem import Problem
from phaseless.records import storable
from phaseless.stacks.stack import Stack, used_frames

from .direct import Direct


@storable
@dataclass(frozen=True, kw_only=True)
class Backpropagation(Direct):
    """Each frame's amplitude, with a flat phase, propagated back; the mean over the frames.

    The twin image stays, and the object has half its contrast.
    """

    name: ClassVar[str] = "backpropagation"

    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        optics, amplitudes = near_field(problem.model), positive(stack.frames) ** 0.5
        # The frames are aligned already.
        optics = optics if optics.drift is None else replace(optics, drift=None)
        transfer = to_numpy(optics.transfer)[used_frames(problem)]
        # The padding is level: mirrored fringes would come to a focus as false objects.
        level = amplitudes.mean()
        spectra = fft2(amplitudes - level, shape=optics.padded_shape) * transfer.conj()
        return np.asarray(level + cropped_ifft2(spectra.mean(axis=0), optics.field_shape))
