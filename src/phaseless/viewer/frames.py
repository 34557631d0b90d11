"""What an image layer tells of its file and its instrument."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

import phaseless as pl
from phaseless import io
from phaseless.cli.instruments import INSTRUMENTS
from phaseless.io.pixels import stated_number
from phaseless.viewer.layers import KEY, Origin
from phaseless.viewer.reader import whole_scan

_OPTIONS = {
    "wavelength": "wavelength",
    "vacuum_wavelength": "wavelength",
    "pixel_size": "pixel_size",
    "distances": "distances",
    "z_step": "z_step",
    "focal_length": "focal_length",
    "detector_pixel": "detector_pixel",
    "thickness": "thickness",
    "numerical_aperture": "na",
    "condenser_aperture": "condenser_na",
    "refractive_index": "refractive_index",
}
"""From the names that optics and files have for a number."""
_NO_LENGTHS = ("na", "condenser_na", "refractive_index")


@dataclass(frozen=True)
class Frames:
    """An image layer that may be reconstructed."""

    layer: Any
    file: str | None
    """None unless a file holds just what the layer shows."""
    scan: pl.Scan | None
    instrument: str | None
    """That of the `scan`."""
    values: dict[str, str]
    """The options that are known, as they are typed."""

    @classmethod
    def of(cls, layer: Any) -> "Frames":
        origin = _origin(layer)
        numbers = {"pixel_size": _pixel(layer)}
        instrument = None
        if origin.scan is not None:
            optics = origin.scan.optics
            instrument = instrument_of(optics)
            numbers = {
                _OPTIONS[name]: getattr(optics, name) for name in _OPTIONS if hasattr(optics, name)
            }
        elif origin.file is not None:
            numbers |= _numbers_in(io.ArrayFile(origin.file))
        values = {name: _typed(name, one) for name, one in numbers.items() if one is not None}
        return cls(layer, origin.file, origin.scan, instrument, values)


def instrument_of(optics: Any) -> str | None:
    names = (name for name, one in INSTRUMENTS.items() if type(optics) is getattr(pl, one.optics))
    return next(names, None)


def _origin(layer: Any) -> Origin:
    origin = layer.metadata.get(KEY)
    if isinstance(origin, Origin) and origin.frames is layer.data:
        return origin
    # Another reader may have taken one channel of the file, and the user may have changed it.
    if (path := layer.source.path) is not None and not layer.multiscale:
        with suppress(pl.InputError):
            file = io.ArrayFile(path)
            stored = file.pick("intensities", ndim=3).squeeze()
            if layer.rgb and file.suffix in (".jpg", ".jpeg", ".png"):
                with Image.open(path) as picture:  # phaseless reads fewer channels than napari
                    stored = np.asarray(picture)
            if np.array_equal(stored, np.squeeze(layer.data), equal_nan=True):
                return Origin(layer.data, path, whole_scan(file))
    return Origin(layer.data, None, None)


def _pixel(layer: Any) -> float | None:
    pixel = layer.scale[-1] * layer.units[-1]
    return float(pixel.m_as("m")) if pixel.check("[length]") else None


def _numbers_in(file: io.ArrayFile) -> dict[str, float]:
    numbers = {}
    for name, option in _OPTIONS.items():
        with suppress(pl.InputError):  # as for a unit that is not known
            if (number := stated_number(file, name)) is not None:
                numbers[option] = number
    return numbers


def _typed(option: str, value: Any) -> str:
    text = "{:.6g}".format if option in _NO_LENGTHS else _length
    return ",".join(map(text, np.ravel(value).tolist()))


def _length(metres: float) -> str:
    units = ("m", 1), ("mm", 1e-3), ("um", 1e-6), ("nm", 1e-9), ("pm", 0)
    unit, size = next(one for one in units if abs(metres) >= one[1])
    return f"{metres / (size or 1e-12):.6g}{unit}" if metres else "0um"
