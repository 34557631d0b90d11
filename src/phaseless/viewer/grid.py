"""Where a field lies on the layer of its frames."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from phaseless.viewer.layers import lengths


class Grid(NamedTuple):
    pixel: float | None
    """That of the stored frames, in metres."""
    step: float = 1.0
    """The field's pixel, counted in the frames'."""
    crop: Any = None
    """As `--crop` has it."""
    is_picture: bool = False
    """Whether the frames show the object. If not, they are hidden under it."""

    def calibrate(self, frames: Any, drawings: Iterable[Any]) -> None:
        """Give the layer of the frames true lengths, and keep the `drawings` on it in place."""
        if self.pixel is None:
            return
        true, unit = lengths(self.pixel), frames.units[-1]
        factor = np.divide(true["scale"], frames.scale[-2:])
        for layer in (frames, *(one for one in drawings if one.units[-1] == unit)):
            layer.scale = (*layer.scale[:-2], *layer.scale[-2:] * factor)
            layer.translate = (*layer.translate[:-2], *layer.translate[-2:] * factor)
            layer.units = (*layer.units[:-2], *true["units"])

    def placement(self, frames: Any, ndim: int) -> dict[str, Any]:
        """The `scale`, `translate` and `units` of an image of the field."""
        corner = np.zeros(2)
        if np.ndim(self.crop):
            corner += self.crop[:2]
        elif self.crop is not None:
            corner += (frames.level_shapes[0][-2:] - self.crop) // 2
        corner += max(self.step - 1, 0) / 2  # a binned pixel's centre
        scale, counted = frames.scale[-2:], ndim - 2
        return {
            "scale": (1,) * counted + tuple(self.step * scale),
            "translate": (0,) * counted + tuple(frames.translate[-2:] + corner * scale),
            "units": ("pixel",) * counted + tuple(frames.units[-2:]),
        }
