"""What stands between the light of the waves and the numbers in a frame."""

from dataclasses import dataclass

import numpy as np

from phaseless.backend import Array, like, single


@dataclass(frozen=True, eq=False)
class Detector:
    """The mean reading is ``brightness·light + background``."""

    brightness: np.ndarray | None = None
    """Each frame's illumination over the typical frame's; None if they are all alike."""
    background: float = 0.0
    """What is read where the waves bring no light: a camera's offset, and stray light."""
    has_offset: bool = True
    """False for a detector that counts photons. Its background is all stray light."""
    repeats: int = 1
    """Each reading is the mean of this many."""

    @property
    def offset(self) -> float:
        return self.background * self.has_offset

    @property
    def stray_light(self) -> float:
        return self.background - self.offset

    def readings(self, light: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The mean readings of pixels that get this `light` in these `frames`."""
        return light * (1 if self.brightness is None else self.brightness[frames]) + self.background

    def light(self, readings: Array) -> Array:
        """The light that the readings of all frames stand for."""
        light = readings - self.background if self.background else readings
        if self.brightness is None:
            return light
        return light / like(single(self.brightness[:, None, None]), light)
