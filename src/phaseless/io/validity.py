"""Which pixels of a scan's frames are to be used."""

import re
from collections.abc import Callable
from math import prod
from os.path import commonpath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.records.sizes import shape_text

Marks = NDArray[np.bool_]


def find_valid(
    frames: ArrayFile, masks: ArrayFile, frame_axis: int | None, report: Callable[[str], object]
) -> Stack | None:
    """The `valid` that goes with the frames or with the masks. Several must agree."""
    same_file = frames.path.resolve() == masks.path.resolve()
    places = [(frames, name) for name in frames.names("valid")] + [
        (masks, name)
        for name in masks.names("valid")
        if not (same_file and frames.of_another_run(name))
    ]
    found = {
        f"{file.path}:{name}": Stack.of(file.load(name), file, frame_axis) for file, name in places
    }
    if not found:
        return None
    (source, first), *others = found.items()
    marks = first.frames(first.axes[0]) != 0
    for _, other in others:
        axis = other.axis_for(marks.shape)
        if axis is None or not np.array_equal(other.frames(axis) != 0, marks):
            options = " or ".join(f"`valid={place!r}`" for place in found)
            raise InputError(f"It is unclear which pixels are valid. Pass {options}.")
    report(f"Using only the pixels marked in {source}.")
    return first


def aligned(valid: Stack, shape: Shape) -> Marks:
    """The marks of `valid`, for one frame or for all frames of this `shape`."""
    if valid.array.shape == (1, *shape[-2:]):
        marks = valid.array[0]
    elif (axis := valid.axis_for(shape[-3:])) is not None:
        marks = valid.frames(axis)
    else:
        raise InputError(
            f"The valid pixels in {valid.file.path} ({shape_text(valid.array.squeeze().shape)}) "
            f"match neither one frame ({shape_text(shape[-2:])}) nor all ({shape_text(shape)})."
        )
    if not np.isin(marks, (0, marks.max())).all():
        raise InputError(
            f"The valid pixels in {valid.file.path} must be 0 (leave out) or one positive value "
            "(use), such as 1 or 255."
        )
    return marks != 0


def all_of(*marks: Marks | None) -> Marks | None:
    """The pixels that are valid by all those `marks` that there are."""
    joined = None
    for one in marks:
        if one is not None:
            joined = one if joined is None else joined & one
    return joined


def unflagged(
    file: ArrayFile, frames: str, shape: Shape, report: Callable[[str], object]
) -> Marks | None:
    """The zeros of NeXus's `pixel_mask` and `pixel_mask_N`, for the array named `frames`."""
    marks = []
    for name in _of_detector(file, frames, r"pixel_mask(_\d+)?", lambda own: own[-2:] == shape[1:]):
        flags = file.load(name)
        marks.append(aligned(Stack.of(flags.reshape(-1, *shape[1:]) == 0, file), shape))
        report(f"Left out the {np.count_nonzero(flags)} pixels that {file.path}:{name} flags.")
    return all_of(*marks)


def within_range(
    file: ArrayFile, frames: str, readings: NDArray[Any], report: Callable[[str], object]
) -> Marks | None:
    """The `readings` from NeXus's `underload_value` to its `saturation_value`, unless all are."""
    marks = []
    for field, side in (("underload_value", "below"), ("saturation_value", "above")):
        for name in _of_detector(file, frames, field, lambda own: prod(own) == 1):
            limit = file.load(name).item()
            if side == "above" and limit <= 0:  # a field that was never filled in
                continue
            if (beyond := readings > limit if side == "above" else readings < limit).any():
                report(f"Left out {beyond.sum()} readings {side} {limit:g}, by {file.path}:{name}.")
                marks.append(~beyond)
    return all_of(*marks)


def _of_detector(
    file: ArrayFile, frames: str, field: str, fits: Callable[[Shape], bool]
) -> list[str]:
    """The arrays that match `field` and lie nearest to the `frames`, under any of their names."""
    links = [frames]
    if identity := file.arrays[frames].identity:
        links = [name for name, array in file.arrays.items() if array.identity == identity]
    nearness = {}
    for name, array in file.arrays.items():
        group, _, leaf = name.rpartition("/")
        if re.fullmatch(field, leaf.lower()) and fits(array.shape):
            is_beside = any(link.rpartition("/")[0] == group for link in links)
            if is_beside or not _is_of_other_readings(file, frames, name):
                shared = max(len(commonpath([name, link])) for link in links)
                nearness[name] = (shared, -name.count("/"))
    return [name for name in nearness if nearness[name] == max(nearness.values())]


def _is_of_other_readings(file: ArrayFile, frames: str, name: str) -> bool:
    """Whether `name` belongs to another run, or to a detector whose `data` has another size."""
    own = file.arrays.get(name.rpartition("/")[0] + "/data")
    if own is not None and own.shape and prod(own.shape) != prod(file.arrays[frames].shape):
        return True
    return file.of_another_run(name)
