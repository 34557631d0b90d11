"""What an image layer tells of its file and its instrument."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

import phaseless as pl
from phaseless.cli.frontend import instrument_of, stated_options
from phaseless.viewer.layers import KEY, Origin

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
            instrument, numbers = instrument_of(origin.scan.optics), stated_options(origin.scan)
        elif origin.file is not None:
            numbers |= stated_options(origin.file)
        values = {name: _typed(name, one) for name, one in numbers.items() if one is not None}
        return cls(layer, origin.file, origin.scan, instrument, values)


def _origin(layer: Any) -> Origin:
    origin = layer.metadata.get(KEY)
    if isinstance(origin, Origin) and origin.frames is layer.data:
        return origin
    # Another reader may have taken one channel of the file, and the user may have changed it.
    if (path := layer.source.path) is not None and not layer.multiscale:
        with suppress(pl.InputError):
            file = pl.io.ArrayFile(path)
            stored = file.pick("intensities", ndim=3).squeeze()
            if layer.rgb and file.suffix in (".jpg", ".jpeg", ".png"):
                with Image.open(path) as picture:  # phaseless reads fewer channels than napari
                    stored = np.asarray(picture)
            if np.array_equal(stored, np.squeeze(layer.data), equal_nan=True):
                return Origin(layer.data, path, _whole_scan(file))
    return Origin(layer.data, None, None)


def _pixel(layer: Any) -> float | None:
    pixel = layer.scale[-1] * layer.units[-1]
    return float(pixel.m_as("m")) if pixel.check("[length]") else None


def _whole_scan(file: pl.io.ArrayFile) -> pl.Scan | None:
    """The scan, if the file states all of its instrument."""
    with suppress(pl.InputError):
        return pl.io.read_scan(file)
    return None


def _typed(option: str, value: Any) -> str:
    text = "{:.6g}".format if option in _NO_LENGTHS else _length
    return ",".join(map(text, np.ravel(value).tolist()))


def _length(metres: float) -> str:
    units = ("m", 1), ("mm", 1e-3), ("um", 1e-6), ("nm", 1e-9), ("pm", 0)
    unit, size = next(one for one in units if abs(metres) >= one[1])
    return f"{metres / (size or 1e-12):.6g}{unit}" if metres else "0um"
