"""Read where each frame was taken: positions, directions and distances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.columns import coordinates_in
from phaseless.io.tables import StoredTable
from phaseless.io.units import PIXELS, RADIANS, in_metres
from phaseless.records.sizes import shape_text

_NO_UNIT = (None, "", "1", "-", "dimensionless")


def read_positions(file: ArrayFile, unit: str | None = None) -> tuple[NDArray[Any], bool]:
    """Rows and columns as `(S, 2)`, and whether they are in metres rather than in pixels."""
    values, units = _coordinates(file, "positions", "yx", unit)
    if all(not one or one.lower() in PIXELS for one in units):
        return values, False
    return values * [in_metres(1, one, f"A column of {file.path}") for one in units], True


def read_directions(file: ArrayFile) -> NDArray[Any]:
    """Sines down and across, as `(S, 2)`, from those or from angles that have a unit."""
    values, units = _coordinates(file, "directions", "yx", None)
    if all(one in _NO_UNIT for one in units):
        return values
    if other := [one for one in units if str(one).lower() not in RADIANS]:
        raise InputError(
            f"The directions in {file.path} are in {other[0]!r}. They must be sines, which have no "
            "unit, or angles in deg, rad or mrad."
        )
    return np.asarray(np.sin(values * [RADIANS[str(one).lower()] for one in units]))


def read_distances(file: ArrayFile, unit: str | None = None) -> list[float]:
    """In metres, which is also the unit of an array that names none."""
    values, (unit,) = _coordinates(file, "distances", "z", unit)
    if not unit and "table" in file.arrays:
        raise InputError(
            f"{file.path} names no unit. Head its column 'z (um)', or give `unit=...`."
        )
    return (values[:, 0] * in_metres(1, unit, str(file.path))).tolist()


def _coordinates(
    file: ArrayFile, role: str, axes: str, unit: str | None
) -> tuple[NDArray[Any], list[str | None]]:
    """A column for each of `axes`, and its unit, which is `unit` if the file names none."""
    count = len(axes)
    stored = file.arrays[name := file.choose(role, ndim=count)]
    if isinstance(stored, StoredTable):
        values, units = coordinates_in(stored.table, role, axes, unit)
        if stored.table.headings:
            return values, units
    else:
        values, units = file.load(name), [stored.unit or unit] * count
    values = np.atleast_1d(values.squeeze())
    if values.ndim == 3 and values.shape[2] == 2:  # a raster, row by row
        values = values.reshape(-1, 2)
    elif values.ndim == 1 and (values.size == count or count == 1):
        values = values.reshape(-1, count)
    elif values.ndim == 2 and values.shape[0] == count != values.shape[1]:
        values = values.T
    elif values.ndim == count == 2 and values.shape[1] == 3 and _counts(values[:, 0]):
        values = values[:, 1:]
    if values.shape[1:] != (count,) or values.dtype.kind == "c":
        each = "a row and a column" if count == 2 else "one number"
        raise InputError(
            f"The {role} in {file.path} are {shape_text(values.shape)}; they must be {each} for "
            "each frame. In a table, headings can say which is x, y or z."
        )
    return values.astype(float), units


def _counts(column: NDArray[Any]) -> bool:
    """Whether it has the frames' own numbers."""
    return column[0] in (0, 1) and bool((np.diff(column) == 1).all())
