"""What stands between the light of the waves and the numbers in a frame."""

from dataclasses import dataclass

import numpy as np

from phaseless.backend import Array, like, single
from phaseless.stages import (
    Value,
    Values,
    add,
    of_frames,
    on_device,
    plain,
    product,
    reshaped,
    scaled,
)

PARAMETERS = ("brightness", "background")
"""Those of a `Detector` that the frames may correct."""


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

    def brightness_of(self, count: int) -> np.ndarray:
        """The `brightness` of all `count` frames."""
        return np.ones(count) if self.brightness is None else self.brightness

    def recorded(self, light: Value, values: Values, frames: slice) -> Value:
        """What `light` becomes in some frames if the parameters have other `values`.

        The result is in the units of `light`, so that the data need not change with the values.
        """
        shape = (-1, *[1] * (plain(light).ndim - 1))
        own = np.ones(1) if self.brightness is None else self.brightness[frames]
        if "brightness" in values:
            gains = scaled(of_frames(values["brightness"], frames), 1 / own)
            light = product(light, on_device(reshaped(gains, shape), plain(light)))
        if "background" in values:
            rise = product(add(values["background"], np.array(-self.background)), 1 / own)
            light = add(light, on_device(reshaped(rise, shape), plain(light)))
        return light

    def readings(self, light: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The mean readings of pixels that get this `light` in these `frames`."""
        return light * (1 if self.brightness is None else self.brightness[frames]) + self.background

    def light(self, readings: Array) -> Array:
        """The light that the readings of all frames stand for."""
        light = readings - self.background if self.background else readings
        if self.brightness is None:
            return light
        return light / like(single(self.brightness[:, None, None]), light)
