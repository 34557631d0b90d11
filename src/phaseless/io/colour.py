"""Holograms that a colour camera took."""

from collections.abc import Callable
from typing import Any

import imageio.v3 as iio
import numpy as np
from numpy.typing import NDArray

from phaseless.io.arrays import ArrayFile
from phaseless.io.pictures import JPEG_SUFFIXES, PICTURE_SUFFIXES


def as_grey(
    frames: NDArray[Any], file: ArrayFile, *, is_one_frame: bool, report: Callable[[str], object]
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The `frames` of `file` without colours, and where a colour is saturated, if any is.

    A last axis of three may also count frames, so it is colour only if there `is_one_frame`.
    """
    if file.suffix in JPEG_SUFFIXES:
        report(
            f"Took the grey levels of {file.path} as they are. A camera's usual gamma makes them "
            "about the square root of the light; if so, give `amplitudes=True`."
        )
        paths = file.series.files if file.series else [file.path]
        colours = np.stack([iio.imread(path, plugin="pillow", mode="RGB") for path in paths])
    elif is_one_frame and is_colour(frames, file):
        report(f"Averaged the colours of {file.path}.")
        colours, frames = frames[np.newaxis], frames.mean(axis=-1)
    else:
        return frames, None
    if colours.dtype.kind not in "ui":
        return frames, None
    # A laser fills one colour long before the grey level reaches its top.
    clipped = (colours == np.iinfo(colours.dtype).max).any(axis=-1)
    if not clipped.any():
        return frames, None
    report(f"Left out {clipped.sum()} pixels in which a colour is saturated.")
    return frames, clipped


def is_colour(array: NDArray[Any], file: ArrayFile) -> bool:
    """Whether `array` can be the red, green and blue of one picture."""
    return file.suffix in PICTURE_SUFFIXES and not file.series and array.shape[2:] == (3,)
