"""What the user asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phaseless.backend import Array
from phaseless.noise import Noise
from phaseless.optics import Optics

from .precedent import Precedent


@dataclass(frozen=True)
class Request:
    """The arguments of `reconstruct` that define the problem."""

    intensities: Array
    optics: Optics
    workplace: Array
    """An array of the kind to compute with."""
    noise: Noise | None = None
    valid: Array | None = None
    dark: Array | None = None
    flat: Array | None = None
    saturation: float | None = None
    bounds: tuple[float, float] | None = None
    support: Array | None = None
    empty: Array | None = None
    material: str | float | None = None
    refine: bool = True
    prior: Any = None
    start: Array | None = None
    seed: int = 0
    numbers: np.ndarray | None = None
    """The user's number of each frame, if these are only some of them."""
    flat_level: float | None = None
    """The median of the whole flat less the dark, if these frames are a tile."""
    precedents: tuple[Precedent, ...] = ()
    """In a series, one for each colour channel."""

    def part(self, frames: np.ndarray, optics: Optics) -> "Request":
        """The request for some of the `frames`, which that `optics` makes."""

        def pick(array: Array) -> Array:
            if isinstance(array, list | tuple) and np.ndim(array[0]) == 2:
                return [array[number] for number in frames]
            return array[frames] if np.ndim(array) == 3 else array

        names = ("intensities", "valid", "dark", "flat")
        arrays = {name: pick(getattr(self, name)) for name in names}
        return replace(self, optics=optics, numbers=frames, **arrays)

    def channels(self) -> list["Request"]:
        """One request for each colour channel; none if the frames have no axis for them."""
        shape, axes = np.shape(self.intensities), len(self.optics.frames_shape)
        if len(shape) != axes + 1 or tuple(shape[1:]) != tuple(self.optics.frames_shape):
            return []

        def pick(array: Array, channel: int, axes: int) -> Array:
            return array[channel] if np.ndim(array) > axes and len(array) == shape[0] else array

        return [
            replace(
                self,
                intensities=self.intensities[channel],
                valid=pick(self.valid, channel, axes),
                dark=pick(self.dark, channel, axes),
                flat=pick(self.flat, channel, axes),
                start=pick(self.start, channel, 2),
                precedents=self.precedents[channel : channel + 1],
            )
            for channel in range(shape[0])
        ]
