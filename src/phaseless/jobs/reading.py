"""From the files that a `Setup` names to a measurement."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.colour import declared_response
from phaseless.io.knowledge import read_region, read_start
from phaseless.io.references import read_dark, read_flat
from phaseless.io.response import raised, stated_gamma
from phaseless.io.scans import read_scan
from phaseless.io.setup import Setup
from phaseless.jobs.measurement import Measurement
from phaseless.jobs.probes import check_probe_source
from phaseless.records.sizes import shape_text
from phaseless.simulation import simulate


def read_measurement(
    frames: str | Path, setup: Setup, report: Callable[[str], object]
) -> Measurement:
    """Read the files, and undo a gamma, crop and bin in that order, as far as `setup` asks."""
    gamma = stated_gamma(setup.gamma, setup.amplitudes)
    measurement = _read_files(frames, setup, gamma, report)
    stored = measurement.scan.optics.field_shape
    is_reduced = setup.crop is not None or setup.bin > 1
    if gamma not in (None, 1) or is_reduced:
        measurement = measurement.without_saturated(report)
    if gamma is not None and gamma != 1:
        measurement = measurement.linearized(gamma)
        report(f"Raised the frames, and any dark level and flat, to the power {gamma:g}.")
    # Before it is binned, so that the turns of a phase are averaged as a field.
    if setup.bounds is None and setup.start is not None and measurement.start.dtype.kind != "c":
        report(f"Read {setup.start} as the start's phase, in radians.")
        start = _beam_amplitude(measurement) * np.exp(1j * measurement.start.astype(float))
        measurement = replace(measurement, start=start)
    as_stored = measurement
    if setup.crop is not None:
        measurement = measurement.cropped(*setup.crop)
    if setup.bin > 1:
        measurement = measurement.binned(setup.bin)
    if is_reduced:
        optics = measurement.scan.optics
        for name in ("support", "empty", "start"):
            image = getattr(as_stored, name)
            if image is not None and image.shape[-2:] not in (stored, optics.field_shape):
                raise InputError(
                    f"`{name}=...` is {shape_text(image.shape)}, but must be {shape_text(stored)} "
                    f"like the stored frames, or {shape_text(optics.field_shape)} like the result."
                )
        report(
            f"Reduced the frames to {shape_text(optics.field_shape)} pixels of "
            f"{optics.field_pixel * 1e6:.4g} µm."
        )
    return measurement


def _read_files(
    frames: str | Path, setup: Setup, gamma: float | None, report: Callable[[str], object]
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
