"""Ptychography in the Coherent X-ray Imaging format (cxidb.org), by default in SI units."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape, Stack
from phaseless.io.instruments import Instrument, read_probe
from phaseless.io.regime import far_unless_focused
from phaseless.io.units import in_metres, photon_wavelength
from phaseless.io.validity import Marks, aligned
from phaseless.records.sizes import shape_text

_DETECTOR = "entry_1/instrument_1/detector_1/"
_SOURCE = "entry_1/instrument_1/source_1/"
_BEAM = "entry_1/instrument_1/beam_1/"
_FRAMES = ("entry_1/data_1/data", _DETECTOR + "data")
_TRANSLATIONS = ("entry_1/data_1/translation", "entry_1/sample_1/geometry_1/translation")
_ILLUMINATIONS = (_SOURCE + "probe", _SOURCE + "illumination", _DETECTOR + "probe")
# The beam comes first, because in NXcxi_ptycho the source's energy is the storage ring's.
_PHOTONS = (
    *(_BEAM + "incident_wavelength", _BEAM + "incident_beam_energy", _BEAM + "incident_energy"),
    *(_BEAM + "energy", _SOURCE + "wavelength", _SOURCE + "energy"),
)
_SHORTEST_WAVE = 1e-12  # metres; no beamline images with photons of over an MeV
_JITTER = 0.01  # of a value that is logged for each frame; a free-electron laser's energy has less
_REFERENCES = {"data_dark": "dark", "dark": "dark", "data_white": "flat"}  # `dark` is PyNX's name
_HAS_SIGNAL = 0x1000  # the one flag of a detector's mask that is no fault
_DEFAULT_AXES = np.array([[0, -1, 0], [-1, 0, 0]])  # rows run along −y, columns along −x


def is_cxi(file: ArrayFile) -> bool:
    """Whether the file as a whole is meant, and follows the format."""
    return file.name is None and (file.suffix == ".cxi" or "cxi_version" in file.arrays)


def frames_name(file: ArrayFile) -> str:
    """That of the first entry's frames."""
    if (name := _first(file, *_FRAMES)) is None:
        raise InputError(f"{file.path} has no {_FRAMES[0]}; name the frames as {file.path}:NAME.")
    return name


def unflagged(file: ArrayFile, shape: Shape, report: Callable[[str], object]) -> Marks | None:
    """The pixels that the detector's mask does not flag, in frames of this `shape`."""
    if (name := _first(file, _DETECTOR + "mask")) is None:
        return None
    marks = file.load(name).astype(np.int64) & ~_HAS_SIGNAL == 0
    report(f"Left out the {np.sum(~marks)} pixels that the detector's mask flags.")
    return aligned(Stack.of(marks, file), shape)


def completed(
    stated: Instrument, file: ArrayFile, window: Shape, report: Callable[[str], object]
) -> Instrument:
    """The instrument, with what is not stated taken from the file. `window` is a frame's shape."""
    geometry, basis = stated.geometry, _basis(file)
    axes = _DEFAULT_AXES if basis is None else basis / np.linalg.norm(basis, axis=1)[:, None]
    geometry = replace(geometry, wavelength=geometry.wavelength or _wavelength(file))
    if geometry.pixel_angle is None:
        corner = _lengths(file, _DETECTOR + "corner_position")
        distance = geometry.one_distance() or _distance(file, corner)
        pitch = geometry.pixel_size or _pitch(file, basis)
        geometry = replace(geometry, distances=[distance], pixel_size=pitch)
        if corner is not None and corner.size == 3 and corner.ravel()[:2].any():
            row, column = -axes @ corner.ravel() / pitch - 0.5
            report(f"By its corner_position the beam is at row {row:.1f}, column {column:.1f}.")
    for leaf, option in _REFERENCES.items():
        if (name := _DETECTOR + leaf) in file.arrays:
            source = f"{file.path}:{name}"
            report(f"The file's {option} frame is used only if given as `{option}={source!r}`.")
    if stated.probe is None:
        stated = replace(stated, probe=_illumination(file, window, report))
    if not stated.has_places:
        # The file moves the sample, so the window moves the other way.
        stated = stated.at_lengths(-_translations(file) @ axes.T)
    return far_unless_focused(replace(stated, geometry=geometry), file, report)


def _illumination(
    file: ArrayFile, window: Shape, report: Callable[[str], object]
) -> NDArray[Any] | None:
    """A complex probe that an earlier reconstruction has stored."""
    for name in _ILLUMINATIONS:
        if (stored := file.arrays.get(name)) and stored.dtype.kind == "c":
            if stored.shape[-2:] == window and (probe := read_probe(file.at(name))).any():
                report(f"Took {file.path}:{name} as the first guess of the probe.")
                return probe
            report(f"Not using {file.path}:{name}: it is empty, or not of the frames' size.")
    return None


def _distance(file: ArrayFile, corner: NDArray[Any] | None) -> float:
    if _DETECTOR + "distance" not in file.arrays and corner is not None and corner.ravel()[-1] > 0:
        return float(corner.ravel()[-1])
    return _length(file, _DETECTOR + "distance", "distances")


def _translations(file: ArrayFile) -> NDArray[Any]:
    if (moves := _lengths(file, *_TRANSLATIONS)) is None:
        raise InputError(f"{file.path} has no {_TRANSLATIONS[0]}; give `positions=...`.")
    if moves.ndim == 3 and moves.shape[2] == 3:  # a raster, row by row
        moves = moves.reshape(-1, 3)
    if moves.ndim != 2 or 3 not in moves.shape:
        raise InputError(f"The translations in {file.path} are {shape_text(moves.shape)}, not Nx3.")
    return moves if moves.shape[1] == 3 else moves.T


def _basis(file: ArrayFile) -> NDArray[Any] | None:
    """The step from one row to the next and from one column to the next, as `(2, 3)`."""
    if (basis := _lengths(file, _DETECTOR + "basis_vectors")) is None:
        return None
    if basis.shape[-2:] not in ((2, 3), (3, 2)):
        raise InputError(f"The basis_vectors in {file.path} are {shape_text(basis.shape)}.")
    # Writers differ: some transpose it, and some repeat it for each frame.
    basis = basis.reshape(-1, *basis.shape[-2:])[0].astype(float)
    return basis if len(basis) == 2 else basis.T


def _pitch(file: ArrayFile, basis: NDArray[Any] | None) -> float:
    if basis is None:
        down, across = (_length(file, f"{_DETECTOR}{a}_pixel_size", "pixel_size") for a in "yx")
    else:
        down, across = np.linalg.norm(basis, axis=1)
    if not down > 0 or not np.isclose(down, across, rtol=1e-3, atol=0):
        raise InputError(f"The pixels in {file.path} are {down:g} by {across:g} m, not square.")
    return float(down)


def _wavelength(file: ArrayFile) -> float:
    name = _first(file, *_PHOTONS) or _PHOTONS[-1]
    if name.endswith("wavelength"):
        return _length(file, name, "wavelength")
    energy, unit = _positive(file, name, "wavelength"), file.unit(name) or "J"
    if unit.lower() not in ("mev", "gev"):
        wavelength = photon_wavelength(energy, unit, f"{file.path}:{name}")
        if wavelength > _SHORTEST_WAVE:
            return wavelength
    raise InputError(
        f"{file.path}:{name} is {energy:g} {unit}, too much for a photon: it is the storage "
        "ring's energy, or in another unit. Give `Geometry(wavelength=...)`."
    )


def _length(file: ArrayFile, name: str, attribute: str) -> float:
    return in_metres(_positive(file, name, attribute), file.unit(name), f"{file.path}:{name}")


def _positive(file: ArrayFile, name: str, attribute: str) -> float:
    """The number at `name`, which the `attribute` of a `Geometry` can stand in for."""
    cure = f"give `Geometry({attribute}=...)`"
    if name not in file.arrays:
        raise InputError(f"{file.path} has no {name}; {cure}.")
    values = file.load(name).astype(float)
    value = float(values.mean())
    if not 0 < value < np.inf:
        raise InputError(f"{file.path}:{name} is {value:g}; {cure}.")
    if values.std() > _JITTER * value:
        raise InputError(
            f"{file.path}:{name} runs from {values.min():g} to {values.max():g}, but a scan has "
            f"one value. Save each value's frames apart, or {cure}."
        )
    return value


def _lengths(file: ArrayFile, *names: str) -> NDArray[Any] | None:
    """The first of these arrays that there is, in metres."""
    if (name := _first(file, *names)) is None:
        return None
    return file.load(name).astype(float) * in_metres(1, file.unit(name), f"{file.path}:{name}")


def _first(file: ArrayFile, *names: str) -> str | None:
    return next((name for name in names if name in file.arrays), None)
