"""From a file to layers."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

import phaseless as pl
from phaseless import io
from phaseless.io.axes import Stack
from phaseless.io.cxi import is_cxi
from phaseless.io.knowledge import read_start
from phaseless.io.ptylab import is_ptylab
from phaseless.io.records import is_record
from phaseless.io.verdicts import read_verdict
from phaseless.viewer import layers
from phaseless.viewer.layers import LayerData, Origin, Shown


def reader_for(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's question. HDF5 files that are no scan or result are left to other plug-ins."""
    if isinstance(path, list):
        return None
    with suppress(pl.InputError):
        file = io.ArrayFile(path)
        if not (is_record(file) or is_cxi(file) or is_ptylab(file)):
            return None
    return read_layers  # which also says what is wrong with a damaged file


def read_layers(source: str) -> list[LayerData]:
    """A result in any format that is written, or any frames that are read."""
    file = io.ArrayFile(source)
    name = Path(file.path).stem
    if is_record(file):
        record = pl.load(file.path)
        if isinstance(record, pl.Scan):
            return [layers.scan_layer(record, name, source)]
        if not isinstance(record, pl.Result):
            raise pl.InputError(f"{file.path} holds a prior, not a scan or a result.")
        images = layers.result_parts(record)
        return layers.field_layers(images, name, Shown.of(record), record.pixel_size)
    if (verdict := read_verdict(source)) is not None:
        shown = Shown(layers.verdict_text(verdict.trusted, verdict.phase_error), verdict.trusted)
        images = layers.parts(read_start(source))
        return layers.field_layers(images, name, shown, io.read_pixel_size(source))
    if (scan := whole_scan(file)) is not None:
        return [layers.scan_layer(scan, name, source)]
    return [_bare_frames(file, name, source)]


def whole_scan(file: io.ArrayFile) -> pl.Scan | None:
    """The scan, if the file states all of its instrument."""
    with suppress(pl.InputError):
        return io.read_scan(file)
    return None


def _bare_frames(file: io.ArrayFile, name: str, source: str) -> LayerData:
    frames = file.load(array := file.choose("intensities", ndim=3))
    if frames.dtype.kind == "c":
        raise pl.InputError(f"{file.path} holds a complex array, which is no frames or result.")
    if (colour_axis := file.arrays[array].colour_axis) is not None:
        frames = np.moveaxis(frames, colour_axis, -1)
    elif frames.squeeze().ndim < 4:
        stack = Stack.of(frames, file)
        frames = stack.frames(stack.choose_axis(list(stack.axes)))
    origin, pixel = Origin(frames.squeeze(), source, None), io.read_pixel_size(source)
    is_colour = colour_axis is not None and frames.shape[-1] in (3, 4)
    return layers.frames_layer(origin, name, pixel, is_colour=is_colour)
