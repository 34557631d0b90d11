"""The pixel size that a phase map carries from file to file."""

from math import prod
from pathlib import Path
from typing import Any

from phaseless.io.arrays import ArrayFile
from phaseless.io.records import is_record
from phaseless.io.units import in_metres
from phaseless.loading import load

_MICRON = 1e-6


def tiff_options(pixel_size: float | None, **metadata: Any) -> dict[str, Any]:
    """Arguments of `tifffile.imwrite` for an ImageJ file whose scale Fiji reads."""
    if pixel_size is None:
        return {"imagej": True, "metadata": metadata}
    resolution = (_MICRON / pixel_size,) * 2
    return {"imagej": True, "metadata": metadata | {"unit": "um"}, "resolution": resolution}


def read_pixel_size(source: str | Path) -> float | None:
    """The pixel size in metres of a result in any format, if it has one."""
    file = ArrayFile(source)
    if is_record(file):
        return getattr(load(file.path), "pixel_size", None)
    return stated_number(file, "pixel_size")


def stated_number(file: ArrayFile, role: str) -> float | None:
    """The one positive number of this name in the file; a length in metres."""
    names = [name for name in file.names(role) if prod(file.arrays[name].shape) == 1]
    names = [
        name for name in names if not (file.unit(name) or "").lower().startswith(("pix", "px"))
    ]
    lengths = {
        in_metres(float(file.load(n).item().real), file.unit(n), f"{file.path}:{n}") for n in names
    }
    return length if len(lengths) == 1 and (length := lengths.pop()) > 0 else None
