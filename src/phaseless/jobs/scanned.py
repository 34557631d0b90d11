"""Crop and bin the frames of a scanning instrument, whose object is on a grid of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.checks.inputs import check_noise
from phaseless.errors import InputError
from phaseless.instruments import FourierPtychography, Ptychography
from phaseless.instruments.ptychography import raw_frames
from phaseless.io.arrays import ArrayFile
from phaseless.io.instruments import LARGE_FRAME, read_probe
from phaseless.io.setup import Setup
from phaseless.jobs.measurement import Measurement, check_size
from phaseless.records.sizes import shape_text


def reduced_scan(stored: Measurement, setup: Setup, report: Callable[[str], object]) -> Measurement:
    """Ptychography, as `setup` asks. Without a word on that, large frames lose their dark rim."""
    optics: Ptychography = stored.scan.optics
    probe = None  # one that is smaller than the stored frames
    if optics.is_blind and setup.probe is not None:
        probe = read_probe(ArrayFile(setup.probe))
    is_stated = setup.crop is not None or setup.bin > 1 or probe is not None
    if not (is_stated or raw_frames.has_oblong_pixel(optics) or _may_lose_its_rim(stored)):
        return stored
    dark = 0 if stored.dark is None else stored.dark
    light = raw_frames.Light(optics, stored.scan.intensities, stored.valid, dark)
    crop, note = setup.crop, ""
    if crop is None and probe is not None:
        crop = setup.bin * probe.shape[-1]
    if crop is None and _may_lose_its_rim(stored) and (crop := light.lit_side()):
        crop = -(-crop // setup.bin) * setup.bin
        note = f" They have no light beyond; `crop={min(stored.shape)}` keeps more."
    if crop is None and raw_frames.has_oblong_pixel(optics):
        crop, note = min(stored.shape), " Oblong frames would give the object oblong pixels."
    if crop is None and not is_stated:
        return stored

    found = _cropped(stored, light, crop, setup.bin)
    if setup.bin > 1:
        found = found.without_saturated(report)
        readings = np.where(
            found.valid, found.scan.intensities, 0
        )  # means would hide a detector's marks
        check_noise(readings, found.scan.noise, dark_subtracted=False)
        found = found.merged(setup.bin, raw_frames.binned(found.scan.optics, setup.bin))
    if probe is not None:
        if probe.shape[-2:] != found.shape:
            raise InputError(
                f"A probe of {shape_text(probe.shape[-2:])} does not match the frames, which are "
                f"stored as {shape_text(stored.shape)} and reduced to {shape_text(found.shape)}."
            )
        found = replace(
            found, scan=replace(found.scan, optics=replace(found.scan.optics, probe=probe))
        )
    if crop is not None and not np.ndim(crop):
        row, column = light.centre
        note = f"Cropped the frames to {crop}x{crop} about the beam, at ({row}, {column}).{note}"
        found = replace(found, notes=(note,))
    return _with_images_of(stored, found)


def cropped_view(
    stored: Measurement, crop: Any, height: float | None, report: Callable[[str], object]
) -> Measurement:
    """Fourier ptychography, under LEDs that lie at this `height` if it is known."""
    optics: FourierPtychography = stored.scan.optics
    top, left, *shape = window = stored.window(crop)
    offset = np.add((top, left), np.subtract(shape, stored.shape) / 2) * optics.pixel_size
    curvature = 1 / height if optics.curvature is None and height else optics.curvature
    if curvature is None and offset.any():
        report(
            "The crop lies off the frames' middle and sees the LEDs from there. Without "
            "`Geometry(led_height=...)`, that shift of the array has to be found from the frames."
        )
    optics = optics.seen_from(offset * (curvature or 0)).with_shape(tuple(shape))
    return _with_images_of(stored, stored.cut(window, optics))


def _may_lose_its_rim(stored: Measurement) -> bool:
    """Only in the far field, and if nothing is stated on the grid of the whole frames."""
    optics, (height, width) = stored.scan.optics, stored.shape
    images = optics.probe, stored.support, stored.empty, stored.start, stored.scan.truth
    is_free = not optics.is_bright_field and all(one is None for one in images)
    has_square_pixels = height == width or raw_frames.has_oblong_pixel(optics)
    return is_free and has_square_pixels and min(height, width) >= LARGE_FRAME


def _cropped(stored: Measurement, light: raw_frames.Light, crop: Any, factor: int) -> Measurement:
    """To whole squares of `factor` pixels. What lies beyond the detector is not valid."""
    optics, whole = light.aimed(stored.scan.optics), np.array(stored.shape)
    if np.ndim(crop):
        corner, shape = np.reshape(stored.window(crop), (2, 2))
        shape = shape // factor * factor
    elif crop is None:
        shape = whole // factor * factor
        corner = -(shape // 2) if light.wraps else (whole - shape) // 2
    elif crop > whole.max():
        raise InputError(f"`crop={crop}` exceeds the frames, which are {shape_text(stored.shape)}.")
    else:
        shape = np.full(2, crop // factor * factor)
        corner = light.centre - shape // 2
    check_size(tuple(shape // factor), "crop" if factor == 1 else "bin")
    if optics.is_bright_field:
        corner = corner.clip(0, (whole - shape).clip(min=0))
    rows, columns = (first + np.arange(n) for first, n in zip(corner, shape, strict=True))
    down, across = (rows >= 0) & (rows < whole[0]), (columns >= 0) & (columns < whole[1])
    rows, columns = rows % whole[0], columns % whole[1]
    part = stored.mapped(
        lambda image, _: np.ascontiguousarray(image[..., rows[:, None], columns]),
        raw_frames.cropped(optics, rows, columns),
    )
    if light.wraps or (down.all() and across.all()):
        return part
    return replace(part, scan=replace(part.scan, valid=part.valid & np.outer(down, across)))


def _with_images_of(stored: Measurement, reduced: Measurement) -> Measurement:
    """The object's images must have the result's grid already, so a stored truth is dropped."""
    images = {name: getattr(stored, name) for name in ("support", "empty", "start")}
    return replace(reduced, scan=replace(reduced.scan, truth=None), **images)
