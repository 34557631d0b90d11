"""What ptychography and Fourier ptychography have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import Array

from .base import Optics


class Pulls(NamedTuple):
    """A gradient by the waves, taken back to what made them."""

    on_field: Array
    on_probe: Array = 0.0
    on_shifts: np.ndarray = np.zeros((0, 2))


Backward = Callable[[Array], Pulls]


class Scanning(Optics):
    """Each frame comes from a probe times a window on the object. A pupil is a spectrum's probe."""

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
    def differentiated(
        self, field: Array, modes: Array, shifts: np.ndarray | None = None
    ) -> tuple[Array, Backward]:
        """The waves for a probe of these `modes`, after small `shifts`, and the way back."""

    @abstractmethod
    def evened(self, by_field: Array, modes: Array, damping: float) -> Array:
        """A gradient over the `modes`' summed power, which is mixed with that share of its peak."""

    @abstractmethod
    def windows_power(self, field: Array) -> Array:
        """The power of what the probe multiplies, summed over the frames."""
