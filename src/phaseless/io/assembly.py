"""Fit stored frames to an instrument."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Stack
from phaseless.io.instruments import Instrument
from phaseless.io.regime import in_its_regime
from phaseless.records import Scan
from phaseless.records.sizes import shape_text

_LEAST_SIDE = 8  # pixels of a frame


def unrolled(
    cube: NDArray[Any],
    instrument: Instrument,
    file: ArrayFile,
    frame_axis: int | None,
    report: Callable[[str], object],
) -> tuple[NDArray[Any], Instrument]:
    """The frames of a raster of four axes, row by row, and the instrument with its size."""
    readings = [cube, np.moveaxis(cube, (2, 3), (0, 1))]
    if frame_axis not in (None, 0) or (frame_axis is None and file.suffix == ".mat"):
        readings.reverse()
    readings = [one for one in readings if min(one.shape[2:]) >= _LEAST_SIDE] or readings
    fitting = (one for one in readings if instrument.fits((prod(one.shape[:2]), *one.shape[2:])))
    is_counted = frame_axis is None and instrument.geometry.step is None
    rows, columns, *frame = (
        raster := next(fitting, readings[0]) if is_counted else readings[0]
    ).shape
    report(f"Read a raster of {rows}x{columns} frames of {shape_text(tuple(frame))}, row by row.")
    geometry = replace(instrument.geometry, raster=instrument.geometry.raster or (rows, columns))
    return raster.reshape(-1, *frame), replace(instrument, geometry=geometry)


def assembled(
    stack: Stack,
    instrument: Instrument,
    valid: Stack | None,
    frame_axis: int | None,
    report: Callable[[str], object],
) -> Scan:
    """The scan, with its frames on the axis that suits the instrument, and any `truth`."""
    truth = stack.file.find("truth")
    if frame_axis is None:
        images = [truth.shape] if truth is not None else []
        if valid and len(valid.array) == 1:
            images.append(valid.array.shape[1:])
        axes = [a for a in stack.axes if instrument.fits(stack.shape(a))]
        axes = [a for a in axes if stack.shape(a)[1:] in images] or axes
        # Where nothing fits, the likeliest axis leads to the message that says why.
        axis = stack.choose_axis(axes or list(stack.axes))
    else:
        axis = stack.axes[0]
    intensities = stack.frames(axis)
    report(stack.describe(axis))
    optics = in_its_regime(instrument, intensities.shape).optics(intensities.shape)
    if instrument.geometry.focal_length:
        report(f"One diffraction order spans {cast(Any, optics).order[0]:.1f} pixels.")
    elif getattr(optics, "detector_shape", None):
        report(f"The detector oversamples masks of {shape_text(optics.field_shape)}.")
    if truth is not None and truth.shape != optics.field_shape:
        truth = None
    return Scan(intensities, optics, truth=truth)
