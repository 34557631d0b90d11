"""Read what a detector records without light, and without the object."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.io.colour import as_light, declared_response, stored_frames
from phaseless.io.pictures import PICTURE_SUFFIXES
from phaseless.io.response import raised, stated_gamma
from phaseless.records.sizes import shape_text


def read_dark(
    source: str | Path | ArrayFile,
    frame_shape: Shape,
    *,
    frame_axis: int | None = None,
    amplitudes: bool = False,
    gamma: float | None = None,
    frames: ArrayFile | None = None,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read an offset, one dark frame of `frame_shape`, or the mean of a stack of them.

    A stack is averaged even if it is as long as the scan: subtracting it frame by frame would
    double the variance of the read noise. `report` is told, in a sentence, what was done.
    The levels are first raised to `gamma`, which `amplitudes` makes 2. Without either, they have
    the response that their file declares, or else that of the `frames`.
    """
    file = ArrayFile(source)
    array = _light(file, "dark", stated_gamma(gamma, amplitudes), frames, report)
    if array.size == 1 and array.dtype.kind != "c":
        report(f"Read a dark offset of {array.item():g} from {file.path}.")
        return array.reshape(())
    return _mean(_frames(array, file, "dark", frame_shape, frame_axis), file, "dark", report)


def read_flat(
    source: str | Path | ArrayFile,
    frames_shape: Shape,
    *,
    frame_axis: int | None = None,
    amplitudes: bool = False,
    gamma: float | None = None,
    frames: ArrayFile | None = None,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read the empty beam for a scan of `frames_shape`.

    A stack as long as the scan gives each frame its own flat, because the beam changes with the
    distance. Any other is averaged. `report` is told which.
    The levels are turned into light as in `read_dark`.
    """
    file = ArrayFile(source)
    has_three = frames_shape[-3:-2] == (3,) and not (frames and _is_colour_stack(frames))
    power = stated_gamma(gamma, amplitudes)
    array = _light(file, "flat", power, frames, report, may_be_three=has_three)
    flats = _frames(array, file, "flat", frames_shape[-2:], frame_axis)
    if len(flats) > 1 and flats.shape == frames_shape[-3:]:
        report(f"Read a flat for each frame from {file.path}.")
        return flats
    return _mean(flats, file, "flat", report)


def _light(
    file: ArrayFile,
    role: str,
    gamma: float | None,
    frames: ArrayFile | None,
    report: Callable[[str], object],
    *,
    may_be_three: bool = False,
) -> NDArray[Any]:
    """If it `may_be_three`, the colours of a single picture are three frames."""
    stored, levels = file.arrays[name := file.choose(role)], file.load(name)
    axis = None if may_be_three and levels.ndim == 3 else stored.colour_axis
    if gamma is not None:
        return raised(as_light(levels, file, axis, None, report), gamma)
    if any(stored.responses) or frames is None:
        return as_light(levels, file, axis, declared_response(file, role), report)
    return as_light(levels, file, axis, declared_response(frames, "intensities"), report)


def _is_colour_stack(frames: ArrayFile) -> bool:
    if frames.suffix not in PICTURE_SUFFIXES:
        return False
    stored = stored_frames(frames)
    return stored.colour_axis is not None and len(stored.grey_shape) > 2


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
