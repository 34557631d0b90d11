"""TIFF: its series of pages, with the values that they show."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from phaseless.errors import InputError
from phaseless.io import imagej, ome
from phaseless.io.channels import picture, stacked
from phaseless.io.palettes import is_coloured_ramp, looked_up
from phaseless.io.response import Response
from phaseless.io.stored import WHOLE, Stored, numbers
from phaseless.records.sizes import check_size

_NO_DATA = 42113  # GDAL's tag
_OTHER_COLOURS = [PHOTOMETRIC[n] for n in ("SEPARATED", "YCBCR", "CIELAB", "ICCLAB", "ITULAB")]
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read_tiff(path: Path, *, is_alone: bool = False) -> dict[str, Stored]:
    """If it `is_alone`, a file of an OME set gives only its own pages."""
    with refusing_damage():
        if not is_alone:
            ome.check_ome_set(path)
        with tifffile.TiffFile(path, is_ome=False if is_alone else None) as file:
            full = full_series(file)
            for one in full:
                check_size(f"By its header, {path}", one.shape, one.dtype.itemsize)
                if file.is_ome and any(page is None for page in one.pages):
                    raise OSError("some of its planes are missing")
            series = [as_shown(one.asarray(), one.axes, one, file, path) for one in full]
            facts = stated_facts(file)
    arrays = {f"series{index}": one for index, one in enumerate(series)}
    # Pages that were written one at a time, or beside one stack of the others.
    shapes = [one.grey_shape for one in series]
    extra_axes = sum(len(shape) - 2 for shape in shapes)
    if len(series) > 1 and extra_axes < 2 and len({shape[-2:] for shape in shapes}) == 1:
        name = "frames" if len(shapes[0]) + len(shapes[-1]) > 4 else "series0"
        arrays[name] = replace(stacked(_with_planes_as_pages(series)), rank=WHOLE)
    return arrays | facts


def full_series(file: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """Those that are no thumbnails."""
    return [one for one in file.series if not _is_thumbnail(one)] or file.series


def stated_facts(file: tifffile.TiffFile) -> dict[str, Stored]:
    """The file's scale, its mark for missing pixels, and what it says of its microscope."""
    facts = {"pixel_size": _pixel_size(file), "no_data": file.pages.first.tags.valueof(_NO_DATA)}
    with suppress(ValueError, ElementTree.ParseError):
        facts |= ome.microscope_facts(file.ome_metadata or "<none/>")
    return numbers(facts)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """tifffile logs a broken chain of pages and returns those before the break."""

    def refuse(record: logging.LogRecord) -> bool:
        # TIFF 6.0 has readers skip a tag of an unknown type.
        if record.levelno >= logging.ERROR and "invalid data type" not in record.getMessage():
            raise OSError("some of its pages are missing")
        return False

    tifffile.logger().addFilter(refuse)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(refuse)


def _is_thumbnail(series: tifffile.TiffPageSeries) -> bool:
    return series.keyframe.is_reduced or series.name.lower() == "thumbnail"


def _with_planes_as_pages(series: list[Stored]) -> list[Stored]:
    """Beside grey pages, three planes are frames, which tifffile marks as colours unasked."""
    if all(one.colour_axis for one in series):
        return series
    return [replace(one, colour_axis=None) if one.colour_axis == -3 else one for one in series]


def as_shown(
    levels: NDArray[Any],
    axes: str,
    series: tifffile.TiffPageSeries,
    file: tifffile.TiffFile,
    path: Path,
) -> Stored:
    """The `levels` of a series, or of the part of it that has these `axes`."""
    page, description = series.keyframe, file.imagej_metadata or {}
    axis = axes.index("S") - levels.ndim if "S" in axes else None
    top = 2**page.bitspersample - 1 if levels.dtype.kind in "ub" else 1
    # Without the tag, tifffile's own attribute says that zero is white.
    photometric = page.tags.valueof("PhotometricInterpretation")
    is_jpeg = page.compression in _JPEGS  # whose decoder gives RGB
    if photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = _palette(page.colormap)
        # ImageJ only tints its values with such a table.
        if not (description and is_coloured_ramp(palette)):
            levels, axis = looked_up(levels.astype(int), palette, path), -1
            top, description = np.iinfo(palette.dtype).max, {}
    elif photometric == PHOTOMETRIC.MINISWHITE:
        levels = _from_black(levels, page, path)
    elif photometric in _OTHER_COLOURS and not (photometric == PHOTOMETRIC.YCBCR and is_jpeg):
        raise InputError(
            f"The colours of {path} are {photometric.name}, whose samples are not levels of light. "
            "Save it as grey or RGB."
        )
    if axis is None:
        levels = imagej.calibrated(levels, description, path)
    return picture(levels, _response(page, top), axis)


def _palette(colormap: NDArray[Any]) -> NDArray[Any]:
    """It has 16 bits, in which programs keep their 8 high, low or twice."""
    high, low = np.divmod(colormap.T, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if (low == high).all() or not low.any() else colormap.T


def _from_black(levels: NDArray[Any], page: tifffile.TiffPage, path: Path) -> NDArray[Any]:
    """The `levels` of a page whose zero is white."""
    if levels.dtype.kind == "b":
        # tifffile marks every Boolean array so, and reads it back as it was.
        return levels if page.software.startswith("tifffile") else ~levels
    if page.parent.is_imagej:
        raise InputError(
            f"ImageJ shows {path} inverted, so it is unclear whether its high values are bright. "
            "Choose Image > Lookup Tables > Invert LUT, then Edit > Invert if the picture is a "
            "negative, and save it again."
        )
    if levels.dtype.kind != "u":
        raise InputError(
            f"{path} says that its least value is white, but not which is black. Save it with "
            "black as zero."
        )
    return (2**page.bitspersample - 1) - levels


def _response(page: tifffile.TiffPage, top: float) -> Response | None:
    exif = dict(page.tags.valueof("ExifTag", {}))
    if isinstance(exif.get("Gamma"), tuple):  # a fraction
        exif["Gamma"] = np.divide(*exif["Gamma"])
    return Response.declared({"icc_profile": page.tags.valueof("InterColorProfile")}, exif, top)


def _pixel_size(file: tifffile.TiffFile) -> float | None:
    """In metres, if the pixels are square and their unit is a length."""
    page, sides = file.pages.first, []
    with suppress(InputError, ZeroDivisionError, ElementTree.ParseError):
        if page.is_ome:
            sides = ome.pixel_sides(page.description)
        sides = sides or imagej.pixel_sides(page, file.imagej_metadata or {})
    is_square = len(sides) > 1 and np.allclose(sides, sides[0], rtol=1e-3, atol=0)
    return sides[0] if is_square and sides[0] > 0 else None
