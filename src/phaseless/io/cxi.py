"""Ptychography in the Coherent X-ray Imaging format (cxidb.org), by default in SI units."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape
from phaseless.io.geometry import Geometry
from phaseless.io.instruments import Instrument, read_probe
from phaseless.io.units import in_metres, photon_wavelength
from phaseless.records.sizes import shape_text

_DETECTOR = "entry_1/instrument_1/detector_1/"
_SOURCE = "entry_1/instrument_1/source_1/"
_FRAMES = ("entry_1/data_1/data", _DETECTOR + "data")
_TRANSLATIONS = ("entry_1/data_1/translation", "entry_1/sample_1/geometry_1/translation")
_ILLUMINATIONS = (_SOURCE + "probe", _SOURCE + "illumination", _DETECTOR + "probe")
_HAS_SIGNAL = 0x1000  # the one flag of a detector's mask that is no fault
_DEFAULT_AXES = np.array([[0, -1, 0], [-1, 0, 0]])  # rows run along −y, columns along −x


def is_cxi(file: ArrayFile) -> bool:
    """Whether the file as a whole is meant, and follows the format."""
    return file.name is None and (file.suffix == ".cxi" or "cxi_version" in file.arrays)


def frames(file: ArrayFile) -> NDArray[Any]:
    """The first entry's frames."""
    return _needed(file, *_FRAMES, cure=f"name the frames as {file.path}:NAME")


def valid(file: ArrayFile) -> NDArray[np.bool_] | None:
    """The pixels that the detector's mask does not flag."""
    mask = _first(file, _DETECTOR + "mask")
    return None if mask is None else mask.astype(np.int64) & ~_HAS_SIGNAL == 0


def completed(
    stated: Instrument, file: ArrayFile, shape: Shape, report: Callable[[str], object]
) -> Instrument:
    """The instrument for frames of this `shape`, with what is not stated taken from the file."""
    given, basis = stated.geometry, _basis(file)
    corner = _lengths(file, _DETECTOR + "corner_position")
    distance = given.one_distance() or _distance(file, corner)
    wavelength = given.wavelength or _wavelength(file)
    pitch = given.pixel_size or _pitch(file, basis)
    axes = _DEFAULT_AXES if basis is None else basis / np.linalg.norm(basis, axis=1)[:, None]
    if stated.probe is None:
        stated = replace(stated, probe=_illumination(file, shape[1:], report))

    if given.focus_distance is None:
        height, width = shape[1:]
        if height != width:
            raise InputError("Oblong far-field frames give oblong pixels; crop them square.")
        pixel = wavelength * distance / (width * pitch)
        geometry = Geometry(None, wavelength, pixel)
        stated = replace(stated, centered=stated.centered is not False)
        regime = "the far field (for the near field give `Geometry(focus_distance=...)`)"
    else:
        geometry = Geometry([distance], wavelength, pitch, given.focus_distance).parallel()
        distances, _, pixel = geometry.near_field()
        regime = f"the near field, magnified {pitch / pixel:.5g} times, at {distances[0]:.5g} m"
    report(f"Took {file.path} as {regime}: wavelength {wavelength:.5g} m, pixel {pixel:.5g} m.")
    if corner is not None and corner.size == 3 and corner.ravel()[:2].any():
        row, column = -axes @ corner.ravel() / pitch - 0.5
        report(f"By its corner_position the beam is at row {row:.1f}, column {column:.1f}.")
    if (dark := _DETECTOR + "data_dark") in file.arrays:
        report(f"The dark frame {file.path}:{dark} is subtracted only if given as `dark=...`.")

    positions = stated.positions
    if positions is None:
        # The file moves the sample, so the window moves the other way.
        positions = -_translations(file) @ axes.T / pixel
        positions -= positions.min(axis=0)
    return replace(stated, geometry=geometry, positions=positions)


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
    if _SOURCE + "wavelength" in file.arrays:
        return _length(file, _SOURCE + "wavelength", "wavelength")
    name = _SOURCE + "energy"
    energy = _positive(file, name, "wavelength")
    if energy > 1e-9 and file.unit(name) in (None, "J"):
        raise InputError(
            f"The energy in {file.path}, {energy:g}, is not in J; give `Geometry(wavelength=...)`."
        )
    return photon_wavelength(energy, file.unit(name), f"{file.path}:{name}")


def _length(file: ArrayFile, name: str, attribute: str) -> float:
    return in_metres(_positive(file, name, attribute), file.unit(name), f"{file.path}:{name}")


def _positive(file: ArrayFile, name: str, attribute: str) -> float:
    """The number at `name`, which the `attribute` of a `Geometry` can stand in for."""
    cure = f"give `Geometry({attribute}=...)`"
    value = float(_needed(file, name, cure=cure).mean(dtype=float))
    if not 0 < value < np.inf:
        raise InputError(f"{file.path}:{name} is {value:g}; {cure}.")
    return value


def _lengths(file: ArrayFile, *names: str) -> NDArray[Any] | None:
    """The first of these arrays that there is, in metres."""
    if (name := next((name for name in names if name in file.arrays), None)) is None:
        return None
    return file.load(name).astype(float) * in_metres(1, file.unit(name), f"{file.path}:{name}")


def _first(file: ArrayFile, *names: str) -> NDArray[Any] | None:
    return next((file.load(name) for name in names if name in file.arrays), None)


def _needed(file: ArrayFile, *names: str, cure: str) -> NDArray[Any]:
    if (array := _first(file, *names)) is None:
        raise InputError(f"{file.path} has no {names[0]}; {cure}.")
    return array
