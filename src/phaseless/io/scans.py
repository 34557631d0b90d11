"""Assemble a scan from a user's files."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io import cxi
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.io.beside import listed_lengths, with_distances, with_lengths, with_scan
from phaseless.io.colour import as_grey
from phaseless.io.geometry import Geometry
from phaseless.io.instruments import Instrument
from phaseless.io.masks import MaskValues, as_transmissions
from phaseless.io.records import is_record
from phaseless.loading import load
from phaseless.records import Scan
from phaseless.records.sizes import shape_text

_LEAST_SIDE = 8  # pixels of a frame


def read_scan(
    frames: str | Path,
    *,
    masks: str | Path | None = None,
    masks_as: MaskValues | None = None,
    levels_per_turn: float | None = None,
    probe: str | Path | None = None,
    positions: str | Path | None = None,
    directions: str | Path | None = None,
    distances: str | Path | None = None,
    unit: str | None = None,
    modes: int | None = None,
    geometry: Geometry | None = None,
    valid: str | Path | None = None,
    frame_axis: int | None = None,
    centered: bool | None = None,
    real_object: bool = False,
    report: Callable[[str], object] = lambda note: None,
) -> Scan:
    """Read a scan, with its frames first however they were stored.

    Parameters
    ----------
    frames
        `FILE` or `FILE:NAME` of the intensities, a folder or glob of them, a CXI or a scan file.
    masks, probe, positions, directions, valid
        Likewise. By default, the arrays of those names in the frames' file; `valid` may also
        lie in the masks' file, and `positions` in the probe's.
    distances
        A file of them, or "names" for those in the names of the frames' files.
    unit
        Such as "um": of the positions or distances in a file that names none.
    modes
        As for `Ptychography`. A scan that has positions and no probe is left to find it.
    masks_as, levels_per_turn
        What real masks hold. Grey levels make a turn in 256 unless stated.
    geometry
        The instrument's lengths. With distances, the frames are in the near field.
    frame_axis
        The axis that counts the frames. By default the last in a `.mat` file and otherwise the
        first, unless the shapes say otherwise.
    centered
        Whether the zero frequency is at the frames' centre. By default, what the file records.
    real_object
        The object is known to be real, so a real-valued `truth` is the object and not its phase.
    report
        Is told, in sentences, how the files were read.
    """
    file = ArrayFile(frames)
    is_scan = file.name in (None, "intensities") and is_record(file)
    is_cxi = cxi.is_cxi(file)
    geometry = geometry or Geometry()
    masks_stack = _named_stack(masks, "masks", frame_axis)
    valid_stack = _named_stack(valid, "valid", frame_axis)
    if not (is_scan or is_cxi or masks or probe):
        masks_stack = _stack_beside(file, "masks", frame_axis)
    if masks_stack:
        masks_stack = as_transmissions(masks_stack, masks_as, levels_per_turn, report)
    elif masks_as or levels_per_turn:
        raise InputError(
            "`masks_as=...` and `levels_per_turn=...` describe `masks=...`; give those too."
        )
    beside = None if is_scan or is_cxi else file
    geometry = with_distances(geometry, distances, unit, file)
    if distances is not None:
        report(f"Read the distances {listed_lengths(geometry.distances)} m.")
    instrument = Instrument(geometry, masks_stack, centered=centered, modes=modes)
    sources = {"probe": probe, "positions": positions, "directions": directions}
    instrument = with_scan(instrument, sources, unit, file, None if masks_stack else beside, report)
    if beside:
        instrument = with_lengths(instrument, file, unit, report)
    if not is_cxi:
        instrument = replace(instrument, geometry=instrument.geometry.parallel())

    unusable = None
    if is_scan:
        scan = _load_scan(file, frame_axis)
        report(f"Read frames of {shape_text(scan.intensities.shape)} from the scan {file.path}.")
        scan = replace(scan, optics=instrument.amend(scan.optics, scan.intensities.shape))
        if positions is not None:  # the object has moved and may have another size
            scan = replace(scan, truth=None)
        if masks_stack:
            valid_stack = valid_stack or _find_valid(file, masks_stack.file, frame_axis, report)
    else:
        if is_cxi:
            stack = Stack.of(cxi.frames(file), file, frame_axis)
            instrument = cxi.completed(instrument, file, stack.shape(0), report)
            if valid_stack is None and (marks := cxi.valid(file)) is not None:
                report(f"Left out the {np.sum(~marks)} pixels that the detector's mask flags.")
                valid_stack = Stack.of(marks, file)
        else:
            stored, is_one = file.pick("intensities", ndim=3), instrument.makes_one_hologram
            grey, unusable = as_grey(stored, file, is_one_frame=is_one, report=report)
            if grey.squeeze().ndim == 4 and (instrument.is_scanned or instrument.is_fourier):
                grey, instrument = _unrolled(grey.squeeze(), instrument, file, frame_axis, report)
                frame_axis = 0
            if file.suffix == ".cbf" and (gaps := grey < 0).any():
                report(f"Left out the {gaps.sum()} negative pixels, which mark gaps and faults.")
                unusable = gaps
            stack = Stack.of(grey, file, frame_axis)
            instrument = _completed(instrument, file)
            setup = masks_stack.file if masks_stack else file
            valid_stack = valid_stack or _find_valid(file, setup, frame_axis, report)
            valid_stack = valid_stack or _unflagged(file, stack.array.shape[1:], report)
        scan = _assemble(stack, instrument, valid_stack, frame_axis, real_object, report)

    if valid_stack:
        scan = replace(scan, valid=_align_valid(valid_stack, scan.intensities.shape))
    if unusable is not None:
        scan = replace(scan, valid=~unusable if scan.valid is None else scan.valid & ~unusable)
    if scan.truth is not None and not np.isfinite(scan.truth).all():
        report(f"Not using the truth in {file.path}: it holds NaN or infinite values.")
        scan = replace(scan, truth=None)
    return scan


def _unflagged(file: ArrayFile, frame: Shape, report: Callable[[str], object]) -> Stack | None:
    """The zeros of NeXus's `pixel_mask`: of several of the frames' size, the nearest to them."""
    names = [name for name in file.names("pixel_mask") if file.arrays[name].shape[-2:] == frame]
    if not names:
        return None
    frames = file.choose("intensities", ndim=3)
    name = max(names, key=lambda one: (len(commonpath([one, frames])), -len(one)))
    marks = file.load(name) == 0
    report(f"Left out the {np.sum(~marks)} pixels that {file.path}:{name} flags.")
    return Stack.of(marks, file)


def _unrolled(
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


def _completed(instrument: Instrument, file: ArrayFile) -> Instrument:
    """The instrument, if it is any, with the zero frequency that the frames' file records."""
    if instrument.geometry.distances is not None or instrument.is_fourier:
        return instrument
    if instrument.masks is None and not instrument.is_scanned:
        raise InputError(
            f"Found no optics for the frames in {file.path}; give `masks=...`, "
            "`Geometry(distances=...)` for the near field, or `positions=...` for ptychography. "
            f"{file.listing()}"
        )
    centered = file.find("centered")
    if instrument.centered is None and centered is not None and centered.size == 1:
        return replace(instrument, centered=bool(centered.item()))
    return instrument


def _load_scan(file: ArrayFile, frame_axis: int | None) -> Scan:
    scan = load(file.path)
    if not isinstance(scan, Scan):
        raise InputError(f"{file.path} holds a {type(scan).__name__.lower()}, not a scan.")
    if frame_axis not in (None, 0):
        raise InputError(f"The scan {file.path} has its frames first; leave out `frame_axis=...`.")
    return scan


def _named_stack(source: str | Path | None, role: str, frame_axis: int | None) -> Stack | None:
    if source is None:
        return None
    file = ArrayFile(source)
    return Stack.of(file.pick(role), file, frame_axis)


def _stack_beside(file: ArrayFile, role: str, frame_axis: int | None) -> Stack | None:
    array = file.find(role)
    return None if array is None else Stack.of(array, file, frame_axis)


def _find_valid(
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


def _assemble(
    stack: Stack,
    instrument: Instrument,
    valid: Stack | None,
    frame_axis: int | None,
    real_object: bool,
    report: Callable[[str], object],
) -> Scan:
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
    optics = instrument.optics(intensities.shape)
    if getattr(optics, "detector_shape", None):
        report(f"The detector oversamples masks of {shape_text(optics.field_shape)}.")
    # Unless the object is real, a real `truth` could be its phase or its amplitude.
    kinds = "biufc" if real_object else "c"
    if truth is not None and (truth.shape != optics.field_shape or truth.dtype.kind not in kinds):
        truth = None
    return Scan(intensities, optics, truth=truth)


def _align_valid(valid: Stack, shape: Shape) -> NDArray[np.bool_]:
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
