"""TIFF, PNG, JPEG and BMP."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import imageio.v3 as iio
import numpy as np
import tifffile
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.stored import WHOLE, Stored
from phaseless.io.units import in_metres
from phaseless.records.sizes import check_size

TIFF_SUFFIXES, JPEG_SUFFIXES = (".tif", ".tiff"), (".jpg", ".jpeg")
PICTURE_SUFFIXES = (".png", ".bmp", *TIFF_SUFFIXES, *JPEG_SUFFIXES)
_PNG_DEPTH, _NO_DATA = 24, 42113  # a byte of the header, and GDAL's tag


def read_tiff(path: Path, *, is_alone: bool = False) -> dict[str, Stored]:
    """If it `is_alone`, a file of an OME set gives only its own pages."""
    if not is_alone:
        check_ome_set(path)

    # tifffile logs a broken chain of pages and returns those before the break.
    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise OSError("some of its pages are missing")
        return False

    tifffile.logger().addFilter(refuse)
    try:
        with tifffile.TiffFile(path, is_ome=False if is_alone else None) as file:
            for item in file.series:
                check_size(f"By its header, {path}", item.shape, item.dtype.itemsize)
                if file.is_ome and any(page is None for page in item.pages):
                    raise OSError("some of its planes are missing")
            series = [
                _samples(s.asarray()) if s.axes[-1] == "S" else s.asarray() for s in file.series
            ]
            facts = {
                "pixel_size": _pixel_size(file),
                "no_data": file.pages.first.tags.valueof(_NO_DATA),
            }
    finally:
        tifffile.logger().removeFilter(refuse)
    arrays = {f"series{index}": Stored.of(array) for index, array in enumerate(series)}
    # Pages that were written one at a time, or beside one stack of the others.
    is_one_stack = sum(array.ndim - 2 for array in series) < 2
    if len(series) > 1 and is_one_stack and len({array.shape[-2:] for array in series}) == 1:
        pages = np.concatenate([array.reshape(-1, *array.shape[-2:]) for array in series])
        arrays["frames" if series[0].ndim + series[-1].ndim > 4 else "series0"] = Stored.of(
            pages, rank=WHOLE
        )
    return arrays | {
        name: Stored.of(np.array(float(v))) for name, v in facts.items() if v is not None
    }


def check_ome_set(path: Path) -> None:
    """Refuse a set that lacks a file, for which tifffile would fill in zeros."""
    for other in ome_files(path):
        if not (other.exists() and other.stat().st_size):
            raise InputError(
                f"{path} is part of an OME set whose {other.name} is missing or empty."
            )


def ome_files(path: Path) -> list[Path]:
    """The other files of the OME set that `path` belongs to."""
    with tifffile.TiffFile(path) as file:
        root = ElementTree.fromstring(file.ome_metadata or "<none/>")
    others = (one for one in root.iterfind(".//{*}UUID") if one.text != root.get("UUID"))
    return [
        path.with_name(name)
        for name in {Path(one.get("FileName", "")).name for one in others}
        if name
    ]


def _pixel_size(file: tifffile.TiffFile) -> float | None:
    """In metres, if the pixels are square and their unit is a length."""
    description = file.pages.first.description
    with suppress(InputError, KeyError, ZeroDivisionError, ElementTree.ParseError):
        if file.is_imagej:
            sizes = [1 / count for count in file.pages.first.resolution]
            units = [(file.imagej_metadata or {})["unit"]] * 2
        else:
            pixels = ElementTree.fromstring(description).find(".//{*}Pixels")
            stated = {} if pixels is None else pixels.attrib
            sizes = [float(stated[f"PhysicalSize{axis}"]) for axis in "XY"]
            units = [stated.get(f"PhysicalSize{axis}Unit", "um") for axis in "XY"]
        across, down = (in_metres(*pair, "") for pair in zip(sizes, units, strict=True))
        return across if np.isclose(across, down, rtol=1e-3, atol=0) and across > 0 else None
    return None


def read_png(path: Path) -> dict[str, Stored]:
    data = path.read_bytes()
    is_deep = data[_PNG_DEPTH] == 16  # of which Pillow keeps 8 bits, unless they are plain grey
    image = imagecodecs.png_decode(data) if is_deep else iio.imread(data, plugin="pillow", index=0)
    return {"image": Stored.of(_grey(image) if image.ndim == 3 else image)}


def read_bmp(path: Path) -> dict[str, Stored]:
    image = iio.imread(path, plugin="pillow")
    return {"image": Stored.of(_grey(image) if image.ndim == 3 else image)}


def read_jpeg(path: Path) -> dict[str, Stored]:
    # The luminance alone is stored for every pixel, so any other mix of colours distorts fringes.
    return {"image": Stored.of(iio.imread(path, plugin="pillow", index=0, mode="L"))}


def _samples(image: NDArray[Any]) -> NDArray[Any]:
    """A last sample that varies is no alpha: the array may be a few frames, saved frames last."""
    has_alpha = image.shape[-1] in (2, 4) and np.ptp(image[..., -1]) == 0
    return _grey(image) if has_alpha or image.shape[-1] == 3 else image


def _grey(image: NDArray[Any]) -> NDArray[Any]:
    """Without alpha, and without colours that are all the same."""
    if image.shape[-1] > 4:
        return image
    colours = image[..., : 3 if image.shape[-1] >= 3 else 1]
    is_grey = (colours == colours[..., :1]).all()
    return colours[..., 0] if is_grey else colours
