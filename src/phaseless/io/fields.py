"""Read objects: complex fields, or real images that stand for a phase or an amplitude."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Stack
from phaseless.io.pictures import PICTURE_SUFFIXES

Part = Literal["phase", "amplitude"]


def read_fields(
    source: str | Path,
    *,
    real: Part = "phase",
    frame_axis: int | None = None,
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read an image or a stack of images as complex fields, `(count, H, W)`.

    Real values are the part that `real` names: a phase in radians at amplitude 1, or an amplitude
    at phase 0. The grey levels of a PNG or integer TIFF run from 0 to π, or to 1, at the
    brightest pixel. `report` is told, in sentences, how the file was read.
    """
    file = ArrayFile(source)
    array = file.load(name := file.choose("field", "truth"))
    grey_levels = file.suffix in PICTURE_SUFFIXES and array.dtype.kind in "biu"
    if grey_levels and file.arrays[name].colour_axis == -1:
        report(f"Averaged the colours of {file.path}.")
        array = array.mean(axis=-1)
    stack = Stack.of(array, file, frame_axis)
    axis = stack.choose_axis(list(stack.axes)) if frame_axis is None else stack.axes[0]
    images = stack.frames(axis)
    if len(images) > 1:
        report(stack.describe(axis))
    if not np.isfinite(images).all():
        raise InputError(f"{file.path} holds NaN or infinite values; replace them.")
    if images.dtype.kind == "c":
        return images

    images = images.astype(np.float64)
    if grey_levels:
        images *= (np.pi if real == "phase" else 1) / (np.abs(images).max() or 1)
    unit = " radians" if real == "phase" else ""
    report(f"Read {file.path} as the {real}, from {images.min():.3g} to {images.max():.3g}{unit}.")
    return (np.exp(1j * images) if real == "phase" else images).astype(np.complex64)


def read_field(
    source: str | Path,
    *,
    real: Part = "phase",
    report: Callable[[str], object] = lambda note: None,
) -> NDArray[Any]:
    """Read one image as a complex field, in the way of `read_fields`."""
    fields = read_fields(source, real=real, frame_axis=0, report=report)
    if len(fields) > 1:
        raise InputError(f"{source} holds a stack of images, where one image is needed.")
    return fields[0]
