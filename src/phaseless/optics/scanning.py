"""What ptychography and Fourier ptychography have in common."""

from abc import abstractmethod
from copy import copy
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, like, to_numpy

from .base import Optics


class Scanning(Optics):
    """Each frame comes from a probe times a window on the object. A pupil is a spectrum's probe."""

    by_frame: ClassVar[tuple[str, ...]] = ("places",)
    _kept: ClassVar[tuple[str, ...]] = ()
    """What a copy keeps beside the dataclass's fields."""

    def changed(self, **changes: Any) -> Self:
        """A copy with changes that need no checks."""
        twin, this = copy(self), vars(self)
        names = (*(one.name for one in fields(self)), *self._kept)  # type: ignore[arg-type]
        vars(twin).clear()
        vars(twin).update({name: this[name] for name in names if name in this} | changes)
        return twin

    def value(self, name: str) -> np.ndarray:
        return self.probe_modes if name == "probe" else self.places

    def with_value(self, name: str, value: np.ndarray) -> Self:
        return self.with_probe(value) if name == "probe" else self.with_places(value)

    def compact(self) -> Self:
        """The optics with about the field that its frames need, in a size that transforms fast."""
        return self

    @property
    def scan(self) -> Self:
        return self

    @abstractmethod
    def select(self, frames: slice | np.ndarray) -> Self:
        """The optics of any of the frames."""

    @property
    @abstractmethod
    def probe_modes(self) -> np.ndarray:
        """The probe, with an axis for its incoherent modes in front."""

    @property
    def likely_modes(self) -> int:
        """How many modes a run will probably give the probe."""
        return 1

    @property
    def shown_probe(self) -> tuple[np.ndarray, str]:
        """The modes as a figure shows them, and their name."""
        return self.probe_modes, "Probe"

    @abstractmethod
    def with_probe(self, modes: np.ndarray) -> Self: ...

    @property
    @abstractmethod
    def places(self) -> np.ndarray:
        """Each window's row and column, in the pixels of what it is cut from."""

    @abstractmethod
    def with_places(self, places: np.ndarray) -> Self:
        """The optics with other `places`, for the same field."""

    @abstractmethod
    def preconditioned(self, by_field: Array, modes: Array, damping: float) -> Array:
        """A gradient over the `modes`' summed power, which is mixed with that share of its peak."""

    @abstractmethod
    def windows_power(self, field: Array) -> Array:
        """The power of what the probe multiplies, summed over the frames."""


def in_smaller_pixels(field: Array, scale: np.ndarray, shape: tuple[int, ...]) -> Array:
    """The field from the same corner on, in pixels of `scale` times the size, by cubic splines."""
    finer = ndimage.affine_transform(to_numpy(field), scale, output_shape=shape, mode="nearest")
    return like(finer, field)
