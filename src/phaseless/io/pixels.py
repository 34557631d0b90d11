"""The pixel size that a phase map carries from file to file."""

from pathlib import Path
from typing import Any

import tifffile

from phaseless.io.arrays import ArrayFile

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
    if file.suffix in (".tif", ".tiff") and file.series is None:
        with tifffile.TiffFile(file.path) as tiff:
            in_microns = (tiff.imagej_metadata or {}).get("unit") in ("um", "micron", "\\u00B5m")
            return _MICRON / tiff.pages.first.resolution[0] if in_microns else None
    size = file.find("pixel_size")
    return float(size.item()) if size is not None and size.size == 1 and size > 0 else None
