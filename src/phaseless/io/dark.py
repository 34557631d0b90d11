"""Read what a detector records without light."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile, shape_text
from phaseless.io.axes import Shape, Stack


def read_dark(
    source: str | Path,
    frame_shape: Shape,
    *,
    frame_axis: int | None = None,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read an offset, one dark frame of `frame_shape`, or the mean of a stack of them.

    A stack is averaged even if it is as long as the scan: subtracting it frame by frame would
    double the variance of the read noise. `report` is told, in a sentence, what was done.
    """
    file = ArrayFile(source)
    array = file.pick("dark")
    if array.dtype.kind == "c":
        raise InputError(f"The dark frames in {file.path} are complex; they must be real.")
    if array.size == 1:
        report(f"Read a dark offset of {array.item():g} from {file.path}.")
        return array.reshape(())

    stack = Stack.of(array, file, frame_axis)
    axis = next((axis for axis in stack.axes if stack.shape(axis)[1:] == frame_shape), None)
    if axis is None:
        raise InputError(
            f"The dark frames in {file.path} ({shape_text(array.shape)}) do not match "
            f"the frames, which are {shape_text(frame_shape)}."
        )
    count = stack.shape(axis)[0]
    done = "Read one dark frame" if count == 1 else f"Averaged {count} dark frames"
    report(f"{done} from {file.path}.")
    return np.asarray(stack.array.mean(axis=axis, dtype=np.float64))
