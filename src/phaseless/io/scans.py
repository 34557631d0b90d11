"""Assemble a scan from a user's files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile, shape_text
from phaseless.io.axes import Shape, Stack
from phaseless.io.formats import HDF5_SUFFIXES
from phaseless.loading import load
from phaseless.optics import CodedDiffraction
from phaseless.records import Scan


def read_scan(
    frames: str | Path,
    *,
    masks: str | Path | None = None,
    valid: str | Path | None = None,
    frame_axis: int | None = None,
    centered: bool | None = None,
    real_object: bool = False,
    report: Callable[[str], object] = lambda note: None,
) -> Scan:
    """Read a coded-diffraction scan, with its frames first however they were stored.

    Parameters
    ----------
    frames
        `FILE` or `FILE:NAME` of the intensities, or a scan file.
    masks, valid
        Likewise. By default, the arrays of those names in the frames' file; `valid` may also
        lie in the masks' file.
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
    masks_stack = _named_stack(masks, "masks", frame_axis)
    valid_stack = _named_stack(valid, "valid", frame_axis)

    if _is_record(file):
        scan = _load_scan(file, frame_axis)
        shape = scan.intensities.shape
        report(f"Read {shape[0]} frames of {shape_text(shape[1:])} from the scan {file.path}.")
        if masks_stack:
            optics = replace(scan.optics, masks=_align_masks(masks_stack, shape))
            scan = replace(scan, optics=optics)
            valid_stack = valid_stack or _find_valid(file, masks_stack.file, frame_axis, report)
    else:
        stack = Stack.of(file.pick("intensities", ndim=3), file, frame_axis)
        masks_stack = masks_stack or _stack_beside(file, "masks", frame_axis)
        if masks_stack is None:
            raise InputError(
                f"Found no masks for the frames in {file.path}; give them with --masks FILE "
                f"or --masks FILE:NAME. {file.listing()}"
            )
        valid_stack = valid_stack or _find_valid(file, masks_stack.file, frame_axis, report)
        scan = _assemble(stack, masks_stack, valid_stack, frame_axis, real_object, report)

    if valid_stack:
        scan = replace(scan, valid=_align_valid(valid_stack, scan.intensities.shape))
    if scan.truth is not None and not np.isfinite(scan.truth).all():
        report(f"Not using the truth in {file.path}: it holds NaN or infinite values.")
        scan = replace(scan, truth=None)
    if centered is not None:
        scan = replace(scan, optics=replace(scan.optics, centered=centered))
    return scan


def _is_record(file: ArrayFile) -> bool:
    if file.suffix not in HDF5_SUFFIXES or file.name not in (None, "intensities"):
        return False
    with h5py.File(file.path, "r") as opened:
        return str(opened.attrs.get("format")) == "phaseless"


def _load_scan(file: ArrayFile, frame_axis: int | None) -> Scan:
    scan = load(file.path)
    if not isinstance(scan, Scan):
        raise InputError(f"{file.path} holds a {type(scan).__name__.lower()}, not a scan.")
    if frame_axis not in (None, 0):
        raise InputError(f"The scan {file.path} has its frames first; leave out --frame-axis.")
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
    same_file = frames.path.samefile(masks.path)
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
            options = " or ".join(f"--valid {place}" for place in found)
            raise InputError(f"It is unclear which pixels are valid. Pass {options}.")
    report(f"Using only the pixels marked in {source}.")
    return first


def _assemble(
    stack: Stack,
    masks: Stack,
    valid: Stack | None,
    frame_axis: int | None,
    real_object: bool,
    report: Callable[[str], object],
) -> Scan:
    truth, centered = stack.file.find("truth"), stack.file.find("centered")
    if frame_axis is None:
        images = [truth.shape] if truth is not None else []
        if valid and len(valid.array) == 1:
            images.append(valid.array.shape[1:])
        axes = [a for a in stack.axes if masks.axis_for(stack.shape(a)) is not None]
        axes = [a for a in axes if stack.shape(a)[1:] in images] or axes
        # Where nothing fits, any axis leads to the message about the masks.
        axis = stack.choose_axis(axes) if axes else int(np.argmin(stack.array.shape))
    else:
        axis = stack.axes[0]
    intensities = stack.frames(axis)
    optics = CodedDiffraction(
        _align_masks(masks, intensities.shape),
        centered=bool(centered.item()) if centered is not None and centered.size == 1 else None,
    )
    report(stack.describe(axis))
    # Unless the object is real, a real `truth` could be its phase or its amplitude.
    kinds = "biufc" if real_object else "c"
    if truth is not None and (truth.shape != optics.field_shape or truth.dtype.kind not in kinds):
        truth = None
    return Scan(intensities, optics, truth=truth)


def _align_masks(masks: Stack, shape: Shape) -> NDArray[Any]:
    if (axis := masks.axis_for(shape)) is None:
        raise InputError(
            f"The masks in {masks.file.path} ({shape_text(masks.array.shape)}) do not match the "
            f"frames ({shape[0]} of {shape_text(shape[1:])}): each frame needs its own mask, "
            "of the same size."
        )
    return masks.frames(axis)


def _align_valid(valid: Stack, shape: Shape) -> NDArray[np.bool_]:
    if valid.array.shape == (1, *shape[1:]):
        marks = valid.array[0]
    elif (axis := valid.axis_for(shape)) is not None:
        marks = valid.frames(axis)
    else:
        raise InputError(
            f"The valid pixels in {valid.file.path} ({shape_text(valid.array.squeeze().shape)}) "
            f"match neither one frame ({shape_text(shape[1:])}) nor all ({shape_text(shape)})."
        )
    if not np.isin(marks, (0, marks.max())).all():
        raise InputError(
            f"The valid pixels in {valid.file.path} must be 0 (leave out) or one positive value "
            "(use), such as 1 or 255."
        )
    return marks != 0
