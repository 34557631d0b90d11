"""The items of a series, each of which reads like a file of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io import cxi, ptylab
from phaseless.io.arrays import ArrayFile, reading
from phaseless.io.records import is_record
from phaseless.io.stored import Stored
from phaseless.records.sizes import shape_text

POSITION, TIME, ANGLE, ITEM = "position", "time", "angle", "item"


class Layout(NamedTuple):
    """How the items are arranged. They are numbered along the last of the axes first."""

    axes: dict[str, int]
    """Each one's length. Positions come first."""
    names: Sequence[str]
    interval: float | None = None
    """Seconds from one time to the next."""
    angles: NDArray[Any] | None = None
    """In degrees."""

    @classmethod
    def of(cls, axes: dict[str, int], **more: Any) -> Self:
        """With items that are named after their places, and without axes of one place."""
        axes = {name: length for name, length in axes.items() if length > 1} or {ITEM: 1}
        names = [
            ", ".join(f"{name} {number}" for name, number in zip(axes, place, strict=True))
            for place in np.ndindex(*axes.values())
        ]
        return cls(axes, names, **more)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes.values())

    @property
    def positions(self) -> int:
        return self.axes.get(POSITION, 1)

    @property
    def times(self) -> int:
        """The items of one position, whatever their axis is called."""
        return len(self.names) // self.positions

    def describe(self) -> str:
        return " of ".join(f"{n} {name}{'s' * (n != 1)}" for name, n in self.axes.items())


@dataclass(frozen=True)
class Items:
    """`read` gives the item of a number, and reads no other."""

    layout: Layout
    read: Callable[[int], ArrayFile]
    darks: Sequence[ArrayFile] = ()
    flats: Sequence[ArrayFile] = ()

    def __len__(self) -> int:
        return len(self.layout.names)


def file_items(sources: Sequence[str]) -> Items:
    """Each file, or folder of frames, is an item."""
    names = [Path(source).name for source in sources]
    if len(set(names)) < len(names):
        names = list(sources)
    layout = Layout({ITEM: len(sources)}, names)
    return Items(layout, lambda number: ArrayFile(sources[number], is_alone=True))


def mapped_npy(path: Path) -> ArrayFile:
    """The file without its values, of which any part can then be read."""

    def read(index: Any = ()) -> NDArray[Any]:
        # A map that stayed open would keep all that has been read in the process's memory.
        return np.array(np.load(path, mmap_mode="r", allow_pickle=False)[index])

    with reading(path, ".npy"):
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    stored = Stored(mapped.shape, mapped.dtype, read, read_part=read)
    return ArrayFile.of(path, {"array": stored}, "array")


def array_items(file: ArrayFile, frame_axis: int | None, role: str) -> Items:
    """The items along an array's first axis, or MATLAB's last; or the `frame_axis` of three."""
    if is_record(file) or cxi.is_cxi(file) or ptylab.is_ptylab(file):
        raise InputError(f"{file.path} is no series. For scan files, give their folder or a glob.")
    shape = file.arrays[name := file.choose(role, ndim=3)].shape
    check_is_series(file.arrays[name].grey_shape, file.path)
    axis = -1 if file.suffix == ".mat" else 0
    axis = (axis if frame_axis is None or len(shape) > 3 else frame_axis) % len(shape)
    return Items(Layout.of({ITEM: shape[axis]}), partial(part_of, file.at(name), axis))


def part_of(file: ArrayFile, axis: int, number: int) -> ArrayFile:
    """The file with a part of its named array, and of any other of that shape, such as `valid`."""
    assert file.name is not None
    shape = file.arrays[file.name].shape
    arrays = {
        name: array.part(axis, number) if array.shape == shape else array
        for name, array in file.arrays.items()
        if name.rpartition("/")[2].lower() != "truth"  # it would be read whole for each item
    }
    return ArrayFile.of(file.path, arrays, file.name)


def check_is_series(shape: tuple[int, ...], path: Path) -> None:
    if len(shape) < 3 or not prod(shape):
        raise InputError(f"The frames in {path} are {shape_text(shape)}, which is no series.")


def picture_items(
    path: Path,
    images: int,
    axes: Mapping[str, int | None],
    shape: tuple[int, ...],
    read: Callable[[int, tuple[int | slice, ...]], Stored],
    facts: Mapping[str, Stored],
) -> Items:
    """The items of a microscope's file, whose `images` all have one `shape`.

    `axes` tells which axis of that counts the positions and which the times, if any does. Several
    images are positions too. `read` takes an image's number and an index into it.
    """
    known = {name: axis for name, axis in axes.items() if axis is not None and shape[axis] > 1}
    if not known and images == 1:
        check_is_series(tuple(length for length in shape if length > 1), path)
        known = {ITEM: next(axis for axis, length in enumerate(shape) if length > 1)}
    lengths = {name: shape[axis] for name, axis in known.items()}
    layout = Layout.of({POSITION: 1} | lengths | {POSITION: images * lengths.get(POSITION, 1)})

    def item(number: int) -> ArrayFile:
        image, *place = map(int, np.unravel_index(number, (images, *lengths.values())))
        at = dict(zip(known.values(), place, strict=True))
        index = tuple(at.get(axis, slice(None)) for axis in range(len(shape)))
        with reading(path, path.suffix):
            return ArrayFile.of(path, {"frames": read(image, index), **facts}, "frames")

    return Items(layout, item)


def with_layout(items: Items, **changes: Any) -> Items:
    return replace(items, layout=items.layout._replace(**changes))
