"""Read what a detector records without light, and without the object."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.records.sizes import shape_text


def read_dark(
    source: str | Path,
    frame_shape: Shape,
    *,
    frame_axis: int | None = None,
    amplitudes: bool = False,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read an offset, one dark frame of `frame_shape`, or the mean of a stack of them.

    A stack is averaged even if it is as long as the scan: subtracting it frame by frame would
    double the variance of the read noise. `report` is told, in a sentence, what was done.
    With `amplitudes` the file holds square roots, which are squared first.
    """
    file = ArrayFile(source)
    array = _light(file.pick("dark"), amplitudes)
    if array.size == 1 and array.dtype.kind != "c":
        report(f"Read a dark offset of {array.item():g} from {file.path}.")
        return array.reshape(())
    return _mean(_frames(array, file, "dark", frame_shape, frame_axis), file, "dark", report)


def read_flat(
    source: str | Path,
    frames_shape: Shape,
    *,
    frame_axis: int | None = None,
    amplitudes: bool = False,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read the empty beam for a scan of `frames_shape`.

    A stack as long as the scan gives each frame its own flat, because the beam changes with the
    distance. Any other is averaged. `report` is told which.
    With `amplitudes` the file holds square roots, which are squared first.
    """
    file = ArrayFile(source)
    array = _light(file.pick("flat"), amplitudes)
    flats = _frames(array, file, "flat", frames_shape[-2:], frame_axis)
    if len(flats) > 1 and flats.shape == frames_shape[-3:]:
        report(f"Read a flat for each frame from {file.path}.")
        return flats
    return _mean(flats, file, "flat", report)


def _light(array: NDArray[Any], amplitudes: bool) -> NDArray[Any]:
    return np.square(array, dtype=np.result_type(array, float)) if amplitudes else array


def _frames(
    array: NDArray[Any], file: ArrayFile, role: str, frame_shape: Shape, frame_axis: int | None
) -> NDArray[Any]:
    if array.dtype.kind == "c":
        raise InputError(f"The {role} frames in {file.path} are complex; they must be real.")
    stack = Stack.of(array, file, frame_axis)
    axis = next((axis for axis in stack.axes if stack.shape(axis)[1:] == frame_shape), None)
    if axis is None:
        raise InputError(
            f"The {role} frames in {file.path} ({shape_text(array.shape)}) do not match "
            f"the frames, which are {shape_text(frame_shape)}."
        )
    return stack.frames(axis)


def _mean(
    frames: NDArray[Any], file: ArrayFile, role: str, report: Callable[[str], object]
) -> NDArray[Any]:
    done = f"Read one {role} frame" if len(frames) == 1 else f"Averaged {len(frames)} {role} frames"
    report(f"{done} from {file.path}.")
    return np.asarray(frames.mean(axis=0, dtype=np.float64))
