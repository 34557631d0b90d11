"""What a frames' file says of its instrument, and what other files add to it."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.coordinates import read_directions, read_distances, read_positions
from phaseless.io.geometry import Geometry
from phaseless.io.instruments import Instrument, read_probe
from phaseless.io.named_distances import check_against_names, distances_in_names
from phaseless.io.pixels import stated_number

FROM_NAMES = "names"


def with_distances(
    geometry: Geometry, source: str | Path | None, unit: str | None, frames: ArrayFile | None
) -> Geometry:
    """With the distances of the file `source`, or of the names of the `frames`' files."""
    if source is None:
        if frames and frames.series and geometry.distances is not None and not geometry.is_auto:
            check_against_names(np.ravel(geometry.distances).tolist(), frames.series.files)
        return geometry
    if geometry.distances is not None:
        raise InputError("Give the distances in the geometry or in a file, not in both.")
    if source != FROM_NAMES:
        table = ArrayFile(source)
        return replace(
            geometry, distances=_in_order(read_distances(table, unit), table, frames).tolist()
        )
    if frames is None:
        raise InputError("There are no frames whose names could give the distances.")
    files = frames.series.files if frames.series else [frames.path]
    return replace(geometry, distances=distances_in_names(files, unit))


def with_scan(
    instrument: Instrument,
    sources: dict[str, str | Path | None],
    unit: str | None,
    frames: ArrayFile,
    beside: ArrayFile | None,
    report: Callable[[str], object],
) -> Instrument:
    """With the probe, positions and directions of those `sources`, or else of the file `beside`."""

    def locate(role: str, *files: ArrayFile | None) -> ArrayFile | None:
        if (source := sources[role]) is not None:
            return ArrayFile(source)
        return next((one.at(name) for one in files if one for name in one.names(role)), None)

    geometry = instrument.geometry
    if sines := locate("directions", beside if geometry.leds is None else None):
        instrument = replace(
            instrument, directions=_in_order(read_directions(sines), sines, frames)
        )
    beside = None if instrument.is_fourier else beside
    if probe_file := locate("probe", beside):
        instrument = replace(
            instrument, probe=read_probe(probe_file), is_probe_named=bool(sources["probe"])
        )
    # Beside a stack of holograms, one number a frame by that name is the stage's height.
    if (
        beside
        and not probe_file
        and not any(
            2 in (shape := beside.arrays[n].shape) and prod(shape) > 2
            for n in beside.names("positions")
        )
    ):
        beside = None
    if moves := locate(
        "positions", *((beside, probe_file) if beside and geometry.step is None else ())
    ):
        corners, has_lengths = read_positions(moves, unit)
        corners, spans = _in_order(corners, moves, frames), listed_lengths(np.ptp(corners, axis=0))
        kind = "metres" if has_lengths else "pixels"
        report(f"The positions in {moves.path} span {spans} {kind} (down, across).")
        if not has_lengths:  # the origin of a stage is arbitrary
            corners = corners - np.floor(corners.min(axis=0))
        instrument = replace(instrument, positions=corners, has_lengths=has_lengths)
        if sources["positions"] is None and moves.path != frames.path:  # in the probe's pixels
            instrument = replace(instrument, is_probe_named=False)
    return instrument


def with_lengths(
    instrument: Instrument, file: ArrayFile, unit: str | None, report: Callable[[str], object]
) -> Instrument:
    """With those lengths beside the frames that were not stated and that the instrument can use."""
    found: dict[str, Any] = _of_microscope(instrument, file)
    is_plain = instrument.geometry.distances and not (found or instrument.is_microscope)
    if is_plain and (aperture := stated_number(file, "numerical_aperture")):
        report(f"Took the frames as holograms. For the lens, give `numerical_aperture={aperture}`.")
    instrument = replace(instrument, geometry=replace(instrument.geometry, **found))
    geometry = instrument.geometry
    if (
        geometry.distances is None
        and geometry.z_step is None
        and not instrument.has_leds
        and (name := file.only("distances"))
    ):
        found["distances"] = read_distances(file.at(name), unit)
    is_near = geometry.distances is not None or "distances" in found or instrument.is_microscope
    if geometry.wavelength is None and (is_near or instrument.is_fourier or instrument.is_scanned):
        found["wavelength"] = stated_number(file, "wavelength") or stated_number(
            file, "incident_wavelength"
        )
    if geometry.pixel_size is None and geometry.pixel_angle is None:
        found["pixel_size"] = stated_number(file, "pixel_size")
    if geometry.numerical_aperture is None and instrument.is_fourier:
        found["numerical_aperture"] = stated_number(file, "numerical_aperture")
    if found := {name: value for name, value in found.items() if value is not None}:
        parts = (f"{name} {listed_lengths(value)}" for name, value in found.items())
        report(f"Took from {file.path}, with lengths in metres: {'; '.join(parts)}.")
    return replace(instrument, geometry=replace(geometry, **found))


def _of_microscope(instrument: Instrument, file: ArrayFile) -> dict[str, Any]:
    """What the file says of a bright-field microscope, unless the frames are something else."""
    geometry = instrument.geometry
    roles = {
        name: name
        for name in ("z_step", "numerical_aperture", "condenser_aperture", "refractive_index")
    }
    roles["wavelength"] = "vacuum_wavelength"
    found = {
        name: stated_number(file, role)
        for name, role in roles.items()
        if vars(geometry)[name] is None
    }
    if geometry.distances is not None or geometry.sources is not None:
        found.pop("z_step", None)
    found = {name: value for name, value in found.items() if value is not None}
    has_lens = "numerical_aperture" in found or geometry.numerical_aperture is not None
    is_other = instrument.has_leds or instrument.is_scanned or instrument.masks is not None
    # Distances with a wavelength are all that holograms need.
    has_planes = "z_step" in found or bool(geometry.distances and geometry.wavelength is None)
    is_stack = geometry.is_of_microscope or (has_lens and has_planes)
    return found if is_stack and not is_other else {}


def _in_order(values: Any, table: ArrayFile, frames: ArrayFile | None) -> NDArray[Any]:
    """A table's rows in the order of the frames' files, if it names those."""
    names = (
        [Path(name).name for name in table.arrays["table"].rows] if "table" in table.arrays else []
    )
    if not names or frames is None or frames.series is None:
        return np.asarray(values)
    if lacking := [file.name for file in frames.series.files if file.name not in names]:
        raise InputError(f"{table.path} names the frames' files, but not {lacking[0]}.")
    return np.asarray(values)[[names.index(file.name) for file in frames.series.files]]


def listed_lengths(values: Any) -> str:
    return ", ".join(f"{value:.5g}" for value in np.ravel(values))
