"""From the files that a `Setup` names to a measurement."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phaseless.errors import InputError
from phaseless.instruments import FourierPtychography, Ptychography
from phaseless.io.arrays import ArrayFile
from phaseless.io.colour import declared_response
from phaseless.io.knowledge import read_region, read_start
from phaseless.io.pixels import stated_number
from phaseless.io.references import read_dark, read_flat
from phaseless.io.response import raised, stated_gamma
from phaseless.io.scans import read_scan
from phaseless.io.setup import Setup
from phaseless.jobs.measurement import Measurement
from phaseless.jobs.probes import check_probe_source
from phaseless.jobs.scanned import cropped_view, reduced_scan
from phaseless.records.sizes import shape_text
from phaseless.simulation import simulate


def read_measurement(
    frames: str | Path, setup: Setup, report: Callable[[str], object]
) -> Measurement:
    """Read the files, and undo a gamma, crop and bin in that order, as far as `setup` asks."""
    return reduced_measurement(stored_measurement(frames, setup, report), frames, setup, report)


def stored_measurement(
    frames: str | Path | ArrayFile, setup: Setup, report: Callable[[str], object]
) -> Measurement:
    """In the stored pixels, but linear in the light."""
    gamma = stated_gamma(setup.gamma, setup.amplitudes)
    measurement = _read_files(frames, setup, gamma, report)
    if gamma is not None and gamma != 1:
        measurement = measurement.without_saturated(report).linearized(gamma)
        report(f"Raised the frames, and any dark level and flat, to the power {gamma:g}.")
    # Before it is binned, so that the turns of a phase are averaged as a field.
    if setup.bounds is None and setup.start is not None and measurement.start.dtype.kind != "c":
        report(f"Read {setup.start} as the start's phase, in radians.")
        start = _beam_amplitude(measurement) * np.exp(1j * measurement.start.astype(float))
        measurement = replace(measurement, start=start)
    return measurement


def reduced_measurement(
    measurement: Measurement,
    frames: str | Path | ArrayFile,
    setup: Setup,
    report: Callable[[str], object],
) -> Measurement:
    """Cropped and binned."""
    optics, as_stored = measurement.scan.optics, measurement
    if isinstance(optics, Ptychography):
        measurement = reduced_scan(measurement, setup, report)
    elif isinstance(optics, FourierPtychography) and setup.crop is not None and setup.bin == 1:
        height = setup.geometry and setup.geometry.led_height
        height = height or stated_number(ArrayFile(frames), "zled")  # as PtyLab names it
        measurement = cropped_view(measurement, setup.crop, height, report)
    elif setup.crop is not None or setup.bin > 1:
        measurement = _reduced_pictures(measurement, setup, report)
    if measurement is not as_stored:
        pixel = measurement.scan.optics.field_pixel
        size = f" The object's pixel is {pixel * 1e6:.4g} µm." if pixel else ""
        report(f"Reduced the frames to {shape_text(measurement.shape)} pixels.{size}")
    return measurement


def _reduced_pictures(
    stored: Measurement, setup: Setup, report: Callable[[str], object]
) -> Measurement:
    reduced = stored.without_saturated(report)
    if setup.crop is not None and stored.scan.optics.scan is None:
        reduced = reduced.cropped(setup.crop)
    if setup.bin > 1:
        reduced = reduced.binned(setup.bin)
    shapes = [one.scan.optics.field_shape for one in (stored, reduced)]
    for name in ("support", "empty", "start"):
        if (image := getattr(stored, name)) is not None and image.shape[-2:] not in shapes:
            raise InputError(
                f"`{name}=...` is {shape_text(image.shape)}, but must be {shape_text(shapes[0])} "
                f"like the stored frames, or {shape_text(shapes[1])} like the result."
            )
    return reduced


def _read_files(
    frames: str | Path | ArrayFile,
    setup: Setup,
    gamma: float | None,
    report: Callable[[str], object],
) -> Measurement:
    """A `gamma` replaces any declared response. It is yet to be applied to the frames."""
    check_probe_source(setup.probe)
    file = ArrayFile(frames) if gamma is None else ArrayFile(frames).without_responses()
    scan = read_scan(
        file,
        masks=setup.masks,
        masks_as=setup.masks_as,
        levels_per_turn=setup.levels_per_turn,
        probe=setup.probe,
        positions=setup.positions,
        directions=setup.directions,
        distances=setup.distances,
        unit=setup.unit,
        modes=setup.modes,
        geometry=setup.geometry,
        valid=setup.valid,
        frame_axis=setup.frame_axis,
        centered=setup.centered,
        real_object=setup.bounds is not None,
        is_raw=setup.crop is not None or setup.bin > 1 or None,
        report=report,
    )
    shape = scan.intensities.shape
    how: dict[str, Any] = {"frame_axis": setup.frame_axis, "gamma": gamma, "frames": file}
    response = declared_response(file, "intensities")
    dark: Any = setup.dark
    if isinstance(dark, str | Path):
        dark = read_dark(dark, shape[-2:], **how, report=report)
    elif dark is not None and gamma is not None:
        dark = float(raised(dark, gamma))
    elif dark is not None and response is not None:
        dark = float(response.light(dark))
    saturation = setup.saturation
    if saturation is not None and response is not None:
        saturation = float(response.light(saturation))
    return Measurement(
        replace(scan, noise=setup.noise or scan.noise),
        dark,
        None if setup.flat is None else read_flat(setup.flat, shape, **how, report=report),
        saturation,
        None if setup.support is None else read_region(setup.support, "support"),
        None if setup.empty is None else read_region(setup.empty, "empty"),
        None if setup.start is None else read_start(setup.start, report=report),
    )


def _beam_amplitude(measurement: Measurement) -> float:
    """That of an even field which sends the measured light to the detector."""
    scan, dark = measurement.scan, measurement.dark
    light = scan.intensities - np.asarray(0 if dark is None else dark, float)
    used = np.isfinite(light) & (True if scan.valid is None else scan.valid)
    passed = 1.0  # by free space, or by a probe that is yet to be found
    if scan.optics.is_complete:
        passed = float(simulate(np.ones(scan.optics.field_shape), scan.optics).mean())
    # Frames without light are refused later, by name.
    return float((abs(light.sum(where=used)) / max(used.sum(), 1) / passed) ** 0.5)
