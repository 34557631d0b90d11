"""OME-Zarr: an image, or the images of a plate or of several positions."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import reading
from phaseless.io.extras import reader_for
from phaseless.io.items import TIME, Items, Layout, picture_items, with_layout
from phaseless.io.series import natural_order
from phaseless.io.stored import Index, Stored, numbers
from phaseless.io.units import in_seconds, metres_in

SUFFIX = ".zarr"
_MARKS = ("zarr.json", ".zgroup", ".zarray")
_MICRON = 1e-6


def is_zarr(path: Path) -> bool:
    """Whether `path` is a Zarr group or array, which may lie inside another."""
    return any((path / mark).is_file() for mark in _MARKS)


def zarr_module(path: Path) -> Any:
    return reader_for(path, "zarr", extra="zarr")


def attributes_of(path: Path) -> dict[str, Any]:
    """Those of the group at `path`; none if it is anything else."""
    with suppress(ValueError, OSError):
        return dict(zarr_module(path).open_group(path, mode="r").attrs)
    return {}


def zarr_items(path: Path) -> Items:
    """The times and positions, at full resolution. A bare array has its items first."""
    zarr = zarr_module(path)
    with reading(path, SUFFIX):
        root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
        images = [(root, {})] if isinstance(root, zarr.Array) else list(_images(root))
        if len({array.shape for array, _ in images}) != 1:
            fault = "images of several sizes; name the folder of one" if images else "no image"
            raise InputError(f"{path} holds {fault}.")
        first, description = images[0]
        steps = _steps(description)
        names = [axis["name"] for axis in _axes(description)]
    down, across = steps.get("y"), steps.get("x")
    is_square = down and across and isclose(down, across, rel_tol=1e-3)
    facts = numbers({"pixel_size": down if is_square else None, "z_step": steps.get("z")})

    def read(image: int, index: Index) -> Stored:
        return Stored.of(np.asarray(images[image][0][index]))

    axes = {TIME: names.index("t") if "t" in names else None}
    items = picture_items(path, len(images), axes, first.shape, read, facts)
    labels, times = list(items.layout.names), items.layout.times
    for number, label in enumerate(labels if len(images) > 1 else ()):  # such as the well A/1/0
        well = images[number // times][0].path.rpartition("/")[0]
        labels[number] = f"{label} ({well})"
    return with_layout(items, names=labels, interval=steps.get("t"))


def _images(group: Any) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Each one's finest array and its description. Version 0.5 keeps that under "ome"."""
    if descriptions := group.attrs.get("ome", group.attrs).get("multiscales"):
        yield group[descriptions[0]["datasets"][0]["path"]], descriptions[0]
        return
    for _, member in sorted(group.groups(), key=lambda pair: natural_order(Path(pair[0]))):
        yield from _images(member)


def _axes(description: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Before version 0.4 they were bare names, and before 0.3 always these five."""
    axes = description.get("axes", "tczyx") if description else ()
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
    return [
        axis | {"name": "t" if axis.get("type") == "time" else axis["name"].lower()}
        for axis in axes
    ]


def _steps(description: Mapping[str, Any]) -> dict[str, float | None]:
    """Along each axis that has a unit, in metres or seconds."""
    axes = _axes(description)
    scale = np.ones(len(axes))
    for owner in (description, *description.get("datasets", ())[:1]):
        for one in owner.get("coordinateTransformations", ()):
            scale *= one.get("scale", 1)
    return {
        axis["name"]: size * length if (length := metres_in(unit)) else in_seconds(size, unit)
        for axis, size in zip(axes, scale, strict=True)
        if (unit := axis.get("unit"))
    }


def write_zarr(
    path: Path,
    channels: Mapping[str, Iterator[NDArray[Any]]],
    layout: Layout,
    shape: tuple[int, ...],
    pixel_size: float | None,
    attributes: dict[str, Any],
) -> None:
    """Write each channel's images in version 0.4, which both napari and Fiji read.

    An image has no axis for positions, so several are numbered groups, as bioformats2raw has them.
    """
    root = zarr_module(path).open_group(path, mode="w-", zarr_format=2)
    root.attrs.update(attributes | ({"bioformats2raw.layout": 3} if layout.positions > 1 else {}))
    for position in range(layout.positions):
        group = root.create_group(str(position)) if layout.positions > 1 else root
        array = group.create_array(
            "0",
            shape=(layout.times, len(channels), 1, *shape),
            chunks=(1, 1, 1, *np.minimum(shape, 2048).tolist()),
            dtype=np.float32,
            compressors=None,  # noise fills the digits of a float
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        shown = []
        for channel, (label, images) in enumerate(channels.items()):
            least, most = np.inf, -np.inf
            for time, image in enumerate(islice(images, layout.times)):
                array[time, channel, 0] = image
                least, most = min(least, image.min()), max(most, image.max())
            shown.append(_channel(label, least, most) | {"active": channel == 0})
        group.attrs.update(
            multiscales=[_description(layout.interval, pixel_size)],
            omero={"version": "0.4", "channels": shown},
        )


def _description(interval: float | None, pixel_size: float | None) -> dict[str, Any]:
    seconds = {"unit": "second"} if interval else {}
    microns = {"unit": "micrometer"} if pixel_size else {}
    side = pixel_size / _MICRON if pixel_size else 1.0
    scale = {"type": "scale", "scale": [interval or 1.0, 1.0, 1.0, side, side]}
    return {
        "version": "0.4",
        "name": "phaseless",
        "axes": [
            {"name": "t", "type": "time", **seconds},
            {"name": "c", "type": "channel"},
            {"name": "z", "type": "space"},
            *({"name": name, "type": "space", **microns} for name in "yx"),
        ],
        "datasets": [{"path": "0", "coordinateTransformations": [scale]}],
    }


def _channel(label: str, least: float, most: float) -> dict[str, Any]:
    least, most = float(least), float(most if most > least else least + 1)
    window = {"min": least, "max": most, "start": least, "end": most}
    return {"label": label, "color": "FFFFFF", "window": window}
