"""The times and positions of a TIFF, read a few pages at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io import ome, tiff
from phaseless.io.arrays import reading
from phaseless.io.items import ITEM, POSITION, TIME, Items, Layout, picture_items, with_layout
from phaseless.io.stored import Index, Stored
from phaseless.io.units import in_seconds


@contextmanager
def tiff_items(path: Path, name: str | None) -> Iterator[Items]:
    """Without a time or a position, the first axis counts the items. `name` is as in `series1`."""
    with ExitStack() as stack:
        with reading(path, path.suffix), tiff.refusing_damage():
            ome.check_ome_set(path)
            items = _items(stack.enter_context(tifffile.TiffFile(path)), path, name)
        yield items


def _items(file: tifffile.TiffFile, path: Path, name: str | None) -> Items:
    named = {f"series{number}": one for number, one in enumerate(tiff.full_series(file))}
    images = [one for own, one in named.items() if name in (None, own)]
    if len({(one.shape, one.axes) for one in images}) != 1:
        listing = ", ".join(f"{own} {one.shape}" for own, one in named.items())
        raise InputError(f"Name one of the images in {path} as {path}:NAME. It holds {listing}.")

    def read(image: int, index: Index) -> Stored:
        levels = _levels(images[image], index)
        axes = "".join(a for a, at in zip(first.axes, index, strict=True) if isinstance(at, slice))
        return tiff.as_shown(levels, axes, images[image], file, path)

    first = images[0]
    axes = {
        own: first.axes.index(code) if code in first.axes else None
        for own, code in ((POSITION, "R"), (TIME, "T"))
    }
    shape = first.shape
    if len(images) == 1 and first.axes == "YXS":
        raise InputError(f"{path} is one picture, which is no series.")
    items = picture_items(path, len(images), axes, shape, read, tiff.stated_facts(file))
    if len(images) == len(items) and not file.is_ome:  # pages that were written one at a time
        return Items(Layout.of({ITEM: len(items)}), items.read)
    return with_layout(items, interval=_interval(file))


def _levels(series: tifffile.TiffPageSeries, index: Index) -> NDArray[Any]:
    if series.dataoffset is not None:  # past 4 GB, ImageJ lists only the first of its pages
        file = series.keyframe.parent
        dtype = series.dtype.newbyteorder(file.byteorder)
        mapped = np.memmap(file.filehandle.path, dtype, "r", series.dataoffset, series.shape)
        return np.array(mapped[index], series.dtype)
    inner = series.keyframe.shape
    outer = series.shape[: len(series.shape) - len(inner)]
    numbers = np.arange(prod(outer)).reshape(outer)[index[: len(outer)]]
    if any(series[int(number)] is None for number in numbers.flat):
        raise OSError("some of its planes are missing")
    pages = np.stack([series.asarray(key=int(number)) for number in numbers.flat])
    return pages.reshape(*numbers.shape, *inner)[..., *index[len(outer) :]]


def _interval(file: tifffile.TiffFile) -> float | None:
    if not file.ome_metadata:
        description = file.imagej_metadata or {}
        return in_seconds(description.get("finterval"), description.get("tunit", "s"))
    pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    return in_seconds(stated.get("TimeIncrement"), stated.get("TimeIncrementUnit", "s"))
