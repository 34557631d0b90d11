"""What a file has to show."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import phaseless as pl
from phaseless import io
from phaseless.io.axes import Stack
from phaseless.io.cxi import is_cxi
from phaseless.io.knowledge import read_start
from phaseless.io.ptylab import is_ptylab
from phaseless.io.records import is_record
from phaseless.io.series_output import Series, is_series_output, read_series
from phaseless.io.verdicts import Verdict, read_verdict
from phaseless.jobs.demos import DEMOS

_DIMMEST = 0.05  # of a probe's greatest exposure; a dimmer rim is noise


@dataclass(frozen=True, eq=False)
class Frames:
    """An `array` of frames without all of its instrument. Any colours are on the last axis."""

    array: NDArray[Any]
    pixel_size: float | None
    is_colour: bool


@dataclass(frozen=True, eq=False)
class Output:
    """A result without its optics: its `images` by name, and its `verdict`."""

    images: dict[str, NDArray[Any]]
    pixel_size: float | None
    verdict: Verdict


def is_known(source: str) -> bool:
    """Whether the file's layout is one that `read` knows, and not just some arrays.

    A damaged file counts, so that `read` can say what is wrong with it.
    """
    with suppress(pl.InputError):
        file = io.ArrayFile(source)
        return is_record(file) or is_cxi(file) or is_ptylab(file) or is_series_output(file)
    return True


def read(source: str) -> pl.Scan | pl.Result | Frames | Output | Series:
    """Read any frames that the command reads, or a result in any format that it writes."""
    if (series := read_series(source)) is not None:
        return series
    file = io.ArrayFile(source)
    if is_record(file):
        if not isinstance(record := pl.load(file.path), pl.Scan | pl.Result):
            raise pl.InputError(f"{file.path} holds a prior, not a scan or a result.")
        return record
    if (verdict := read_verdict(source)) is not None:
        return Output(images_of(read_start(source)), io.read_pixel_size(source), verdict)
    with suppress(pl.InputError):
        return io.read_scan(file)
    return _bare_frames(file, source)


def demo_scan(instrument: str) -> pl.Scan:
    """The scan that ``phaseless demo INSTRUMENT`` simulates."""
    return DEMOS[instrument]().scan


def images_of(field: pl.Result | NDArray[Any]) -> dict[str, NDArray[Any]]:
    """The real images of a field or a result by name, the most telling last.

    They are NaN where nothing was measured.
    """
    if isinstance(field, pl.Result):
        return _result_images(field)
    if field.dtype.kind != "c":
        return {"image": field}
    field = np.where(field == 0, np.nan, field)
    return {"amplitude": abs(field), "phase": np.angle(field)}


def _result_images(result: pl.Result) -> dict[str, NDArray[Any]]:
    field = result.field
    if field.dtype.kind == "c" and isinstance(result.optics, pl.Ptychography):
        field = result.optics.where_lit(field, _DIMMEST)
    images = images_of(field)
    unmeasured = 0 * images.get("phase", 0)  # NaN there, and else zero
    if len(result.slices) > 1:
        images = {"slices": np.angle(result.slices) + unmeasured} | images
    if result.unwrapped is not None:
        images["unwrapped"] = result.unwrapped + unmeasured
    return images


def _bare_frames(file: io.ArrayFile, source: str) -> Frames:
    frames = file.load(array := file.choose("intensities", ndim=3))
    if frames.dtype.kind == "c":
        raise pl.InputError(f"{file.path} holds a complex array, which is no frames or result.")
    if (colour_axis := file.arrays[array].colour_axis) is not None:
        frames = np.moveaxis(frames, colour_axis, -1)
    elif frames.squeeze().ndim < 4:
        stack = Stack.of(frames, file)
        frames = stack.frames(stack.choose_axis(list(stack.axes)))
    is_colour = colour_axis is not None and frames.shape[-1] in (3, 4)
    return Frames(frames.squeeze(), io.read_pixel_size(source), is_colour)
