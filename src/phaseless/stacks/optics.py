"""What the optics of all stacks of pictures have in common."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from phaseless.backend import Array
from phaseless.errors import InputError
from phaseless.optics import Optics
from phaseless.optics.base import TileSize
from phaseless.stages import Value, Values, add, shift_ramps, shifted

LEAST_FRINGE = 3.0
"""In pixels. With narrower fringes, the light that is lost biases the slow phase."""
_MARGINS, _SIDES = (32, 192), (512, 1024)


def tiles_for(reach: float, fringe: float) -> TileSize:
    """For light that travels so many pixels sideways, and a first `fringe` so wide."""
    margin = int(np.clip(reach, *_MARGINS))
    return TileSize(int(np.clip(10 * margin, *_SIDES)), margin, int(fringe / LEAST_FRINGE))


class Planes(Optics):
    """Pictures at `distances` from an object, each moved by its `drift`.

    A subclass is a dataclass with the fields below.
    """

    distances: Array
    pixel_size: float
    shape: tuple[int, int] | None
    drift: Array | None

    is_bright_field: ClassVar[bool] = True

    @property
    def frames_shape(self) -> tuple[int, ...]:
        if self.shape is None:
            raise InputError("These optics take frames of any size. Give shape=(H, W) to fix it.")
        return 1 if self.distances is None else len(self.distances), *self.shape

    @property
    def field_pixel(self) -> float:
        return self.pixel_size

    def changed(self, **changes: Any) -> Self:
        """A copy with other values."""
        return replace(self, **changes)  # type: ignore[type-var]

    def sized(self, shape: tuple[int, ...]) -> Self:
        """The optics for frames of this shape, if it was left open."""
        return self if self.shape else self.changed(shape=(shape[-2], shape[-1]))

    def of_tile(self, shape: tuple[int, ...]) -> Self:
        return self.changed(shape=shape)

    def value(self, name: str) -> np.ndarray:
        """The "drift" or the "distances", both in pixels."""
        if name == "distances":
            return np.asarray(self.distances / self.pixel_size)
        return np.zeros((len(self.distances), 2)) if self.drift is None else self.drift

    def binned(self, factor: int) -> Self | None:
        return self.changed(
            pixel_size=factor * self.pixel_size,
            shape=tuple(length // factor for length in self.frames_shape[1:]),
            drift=None if self.drift is None else self.drift / factor,
        )

    def with_own_drift(self, filters: np.ndarray) -> np.ndarray:
        """The planes' `filters` of the spectrum, which then also move each picture."""
        if self.drift is None:
            return filters
        return np.asarray(filters * shift_ramps(filters.shape[-2:], self.drift, filters))

    def with_trial_drift(self, spectra: Value, values: Values) -> Value:
        """The planes' `spectra`, moved on to any drift among the `values`."""
        if "drift" not in values:
            return spectra
        return shifted(spectra, add(values["drift"], -self.value("drift")))
