"""Assemble a scan from a user's files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from phaseless.errors import InputError
from phaseless.instruments import Ptychography
from phaseless.io import cxi, ptylab
from phaseless.io.arrays import ArrayFile
from phaseless.io.assembly import assembled, unrolled
from phaseless.io.axes import Stack
from phaseless.io.beside import listed_lengths, with_distances, with_lengths, with_scan
from phaseless.io.colour import as_grey
from phaseless.io.geometry import Geometry
from phaseless.io.instruments import Instrument
from phaseless.io.masks import MaskValues, as_transmissions
from phaseless.io.records import is_record
from phaseless.io.regime import beside_far_field, describe_regime
from phaseless.io.validity import aligned, all_of, find_valid, unflagged, within_range
from phaseless.loading import load
from phaseless.records import Scan
from phaseless.records.sizes import shape_text


def read_scan(
    frames: str | Path | ArrayFile,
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
    is_raw: bool | None = False,
    report: Callable[[str], object] = lambda note: None,
) -> Scan:
    """Read a scan, with its frames first however they were stored.

    Parameters
    ----------
    frames
        `FILE` or `FILE:NAME` of the intensities, a folder or glob of them, or a file of a whole
        scan: CXI, PtyLab's or phaseless's own.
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
        The instrument's lengths. They override those in the files.
    frame_axis
        The axis that counts the frames. By default the last in a `.mat` file and otherwise the
        first, unless the shapes say otherwise.
    centered
        Whether the zero frequency is at the frames' centre. By default, what the file records.
    real_object
        The object is known to be real, so a real-valued `truth` is the object and not its phase.
    is_raw
        For `phaseless.jobs`: whether it will crop or bin a scan's frames; None if it may.
    report
        Is told, in sentences, how the files were read.
    """
    file = frames if isinstance(frames, ArrayFile) else ArrayFile(frames)
    is_scan = file.name in (None, "intensities") and is_record(file)
    is_plain = not (is_scan or cxi.is_cxi(file) or ptylab.is_ptylab(file))
    masks_stack = _named_stack(masks, "masks", frame_axis)
    valid_stack = _named_stack(valid, "valid", frame_axis)
    if is_plain and not (masks or probe):
        masks_stack = _stack_beside(file, "masks", frame_axis)
    if masks_stack:
        masks_stack = as_transmissions(masks_stack, masks_as, levels_per_turn, report)
    elif masks_as or levels_per_turn:
        raise InputError(
            "`masks_as=...` and `levels_per_turn=...` describe `masks=...`; give those too."
        )
    if unit and not (is_plain or is_scan or positions or distances or directions):
        raise InputError(f"{file.path} has units of its own; leave out `unit=...`.")
    geometry = with_distances(geometry or Geometry(), distances, unit, file)
    if distances is not None:
        report(f"Read the distances {listed_lengths(geometry.distances)} m.")
    instrument = Instrument(geometry, masks_stack, centered=centered, modes=modes, is_raw=is_raw)
    sources = {"probe": probe, "positions": positions, "directions": directions}
    beside = file if is_plain and not masks_stack else None
    instrument = with_scan(instrument, sources, unit, file, beside, report)
    if (
        instrument.is_scanned
        or not (is_plain or geometry.detector_distance is None)
        or cxi.is_cxi(file)
    ):
        geometry = instrument.geometry.of_scan(is_recorded=not (is_plain or is_scan))
        instrument = replace(instrument, geometry=geometry)
    if is_plain:
        instrument = with_lengths(instrument, file, unit, report)

    if is_scan:
        scan = _amended(file, instrument, valid_stack, frame_axis, report)
        if positions is not None:  # the object has moved and may have another size
            scan = replace(scan, truth=None)
    else:
        scan = _measured(file, instrument, valid_stack, frame_axis, report)
        # Unless the object is real, a real `truth` could be its phase or its amplitude.
        if not real_object and scan.truth is not None and scan.truth.dtype.kind != "c":
            scan = replace(scan, truth=None)
    if isinstance(scan.optics, Ptychography):
        report(describe_regime(scan.optics))
    if scan.truth is not None and not np.isfinite(scan.truth).all():
        report(f"Not using the truth in {file.path}: it holds NaN or infinite values.")
        scan = replace(scan, truth=None)
    return scan


def _amended(
    file: ArrayFile,
    instrument: Instrument,
    valid: Stack | None,
    frame_axis: int | None,
    report: Callable[[str], object],
) -> Scan:
    """One of phaseless's own scans, with what the options state."""
    scan = load(file.path)
    if not isinstance(scan, Scan):
        raise InputError(f"{file.path} holds a {type(scan).__name__.lower()}, not a scan.")
    if frame_axis not in (None, 0):
        raise InputError(f"The scan {file.path} has its frames first; leave out `frame_axis=...`.")
    shape = scan.intensities.shape
    report(f"Read frames of {shape_text(shape)} from the scan {file.path}.")
    instrument = replace(instrument, geometry=instrument.geometry.parallel())
    if isinstance(scan.optics, Ptychography) and scan.optics.distance is None:
        instrument = beside_far_field(instrument, scan.optics, shape)
    scan = replace(scan, optics=instrument.amend(scan.optics, shape))
    if instrument.masks:
        valid = valid or find_valid(file, instrument.masks.file, frame_axis, report)
    return replace(scan, valid=aligned(valid, shape)) if valid else scan


def _measured(
    file: ArrayFile,
    instrument: Instrument,
    valid: Stack | None,
    frame_axis: int | None,
    report: Callable[[str], object],
) -> Scan:
    """A scan from another program's file, without the pixels that its detector disowns."""
    unusable, may_be_raster = None, instrument.is_scanned or instrument.is_fourier
    if is_cxi := cxi.is_cxi(file):
        name = cxi.frames_name(file)
        frames = file.load(name)
        instrument = cxi.completed(instrument, file, frames.shape[-2:], report)
    elif ptylab.is_ptylab(file):
        name, frames = ptylab.FRAMES, ptylab.frames(file)
        instrument = ptylab.completed(instrument, file, report)
    else:
        name, is_one = file.choose("intensities", ndim=3), instrument.makes_one_hologram
        frames, unusable = as_grey(
            file.load(name), file, is_one_frame=is_one, may_be_raster=may_be_raster, report=report
        )
        instrument = _completed(replace(instrument, geometry=instrument.geometry.parallel()), file)
    if frames.squeeze().ndim == 4 and (instrument.is_scanned or instrument.is_fourier):
        frames, instrument = unrolled(frames.squeeze(), instrument, file, frame_axis, report)
        frame_axis = 0
    if not is_cxi:
        setup = instrument.masks.file if instrument.masks else file
        valid = valid or find_valid(file, setup, frame_axis, report)
    scan = assembled(Stack.of(frames, file, frame_axis), instrument, valid, frame_axis, report)

    readings = scan.intensities
    marks = [None if unusable is None else ~unusable, within_range(file, name, readings, report)]
    if valid:
        marks.append(aligned(valid, readings.shape))
    else:
        marks.append(unflagged(file, name, readings.shape, report))
        marks.append(cxi.unflagged(file, readings.shape, report) if is_cxi else None)
    if file.suffix == ".cbf" and (gaps := readings < 0).any():
        report(f"Left out the {gaps.sum()} negative pixels, which mark gaps and faults.")
        marks.append(~gaps)
    return replace(scan, valid=all_of(*marks))


def _completed(instrument: Instrument, file: ArrayFile) -> Instrument:
    """The instrument, if it is any, with the zero frequency that the frames' file records."""
    if (
        instrument.geometry.distances is not None
        or instrument.is_fourier
        or instrument.is_microscope
    ):
        return instrument
    if instrument.masks is None and not instrument.is_scanned:
        raise InputError(
            f"Found no optics for the frames in {file.path}; give `masks=...`, "
            "`Geometry(distances=...)` for the near field, `Geometry(numerical_aperture=..., "
            "z_step=...)` for a microscope, or `positions=...` for ptychography. "
            f"{file.listing()}"
        )
    centered = file.find("centered")
    if instrument.centered is None and centered is not None and centered.size == 1:
        return replace(instrument, centered=bool(centered.item()))
    return instrument


def _named_stack(source: str | Path | None, role: str, frame_axis: int | None) -> Stack | None:
    if source is None:
        return None
    file = ArrayFile(source)
    return Stack.of(file.pick(role), file, frame_axis)


def _stack_beside(file: ArrayFile, role: str, frame_axis: int | None) -> Stack | None:
    array = file.find(role)
    return None if array is None else Stack.of(array, file, frame_axis)
