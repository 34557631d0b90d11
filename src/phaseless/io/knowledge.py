"""Read what is known of the object: where it is, and a first guess of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.phases import channel_labels
from phaseless.io.pictures import JPEG_SUFFIXES, TIFF_SUFFIXES
from phaseless.records.sizes import shape_text


def read_region(source: str | Path, role: str) -> NDArray[Any]:
    """An image that is not zero inside a region: the array `role`, else the only candidate."""
    file = ArrayFile(source)
    image = file.load(name := file.choose(role))
    if file.suffix in JPEG_SUFFIXES:  # compression leaves ripples in the black
        return np.asarray(image > image.max() / 2)
    axis = file.arrays[name].colour_axis
    return image if axis is None else np.asarray(image.max(axis=axis))


def read_start(
    source: str | Path, *, report: Callable[[str], object] = lambda note: None
) -> NDArray[Any]:
    """One real or complex image, or the field of a result in any format that is written."""
    file = ArrayFile(source)
    image = file.pick("start", "field").squeeze()
    is_tiff = file.suffix in TIFF_SUFFIXES and not file.series
    if is_tiff and {"amplitude", "phase"} <= set(labels := channel_labels(file.path)):
        report(f"Read the start's amplitude and phase from the channels of {file.path}.")
        amplitude, phase = (image[..., labels.index(name), :, :] for name in ("amplitude", "phase"))
        return np.asarray(amplitude * np.exp(1j * phase))
    # A complex field may have colour channels, which `reconstruct` checks.
    if image.ndim != 2 and image.dtype.kind != "c":
        raise InputError(f"The start in {file.path} is {shape_text(image.shape)}, not one image.")
    return image
