"""The planes of a stack, as its optics states them."""

from typing import Protocol, cast

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.errors import InputError
from phaseless.optics import Optics
from phaseless.optics.checks import unmasked


class _Planes(Protocol):
    wavelength_in_pixels: float


def wavelength_of(optics: Optics) -> float:
    """In pixels, and in the medium."""
    return cast(_Planes, optics.framed()).wavelength_in_pixels


def checked_distances(distances: Array) -> np.ndarray:
    values = np.array(unmasked(distances, "distances"), float, ndmin=1)
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise InputError(f"The distances must be lengths in metres, not {distances}.")
    return values


def checked_drift(drift: Array, count: int) -> np.ndarray:
    values = to_numpy(drift).astype(float)
    if values.shape != (count, 2) or not np.isfinite(values).all():
        raise InputError(f"The drift must be ({count}, 2) numbers of pixels.")
    return values


def outer_eighth(shape: tuple[int, ...]) -> np.ndarray:
    """True along the edges of a frame."""
    rim = np.ones(shape, bool)
    down, across = (max(length // 8, 1) for length in shape)
    rim[down:-down, across:-across] = False
    return rim
