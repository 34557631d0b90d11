"""Read where each frame was taken: positions, directions and distances."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.units import in_metres
from phaseless.lengths import METRES
from phaseless.records.sizes import shape_text

_DOWN, _ACROSS = {"y", "row", "rows", "down"}, {"x", "col", "column", "columns", "across"}
_ALONG, _PIXELS = {"z", "distance", "distances", "defocus"}, {"px", "pixel", "pixels"}
_IN_NAME = re.compile(r"([-+]?\d+(?:[.,]\d+)?) ?_?([pnuµμmc]?m)?(?![a-z\d])", re.IGNORECASE)


def read_positions(file: ArrayFile, unit: str | None = None) -> tuple[NDArray[Any], bool]:
    """Rows and columns as `(S, 2)`, and whether they are in metres rather than in pixels."""
    values, units = _columns(file, "positions", (_DOWN, _ACROSS))
    units = [own or unit for own in units]
    if all(one is None or one.lower() in _PIXELS for one in units):
        return values, False
    where = f"A column of {file.path}"
    return values * [in_metres(1, one or max(filter(None, units)), where) for one in units], True


def read_directions(file: ArrayFile) -> NDArray[Any]:
    """Sines down and across, as `(S, 2)`."""
    return _columns(file, "directions", (_DOWN, _ACROSS))[0]


def read_distances(file: ArrayFile, unit: str | None = None) -> list[float]:
    """In metres, which is also the unit of an array that names none."""
    values, (own,) = _columns(file, "distances", (_ALONG,))
    if not (own or unit) and "table" in file.arrays:
        raise InputError(
            f"{file.path} names no unit. Head its column 'z (um)', or give `unit=...`."
        )
    return (values[:, 0] * in_metres(1, own or unit, str(file.path))).tolist()


def distances_in_names(files: list[Path], unit: str | None = None) -> list[float]:
    """In metres, from the number in each name that has a unit, or else the one that changes."""
    found = [_IN_NAME.findall(file.stem.replace("−", "-")) for file in files]
    if all(any(own for _, own in numbers) for numbers in found):
        found = [[one for one in numbers if one[1]] for numbers in found]
    changing = [one for one in zip(*found, strict=False) if len(set(one)) > 1 or len(files) == 1]
    if len(changing) != 1 or len(set(map(len, found))) > 1:
        raise InputError(f"It is unclear which number in '{files[0].name}' is the distance.")
    if not all(own or unit for _, own in changing[0]):
        raise InputError(f"'{files[0].name}' names no unit for its distance. Give `unit=...`.")
    return [in_metres(float(n.replace(",", ".")), own or unit, "A name") for n, own in changing[0]]


def _columns(
    file: ArrayFile, role: str, wanted: tuple[set[str], ...]
) -> tuple[NDArray[Any], list[str | None]]:
    """The columns whose headings have a `wanted` word, or else all; and each one's unit."""
    name = file.choose(role, ndim=len(wanted))
    values, stored = np.atleast_1d(file.load(name).squeeze()), file.arrays[name]
    if stored.columns:
        values = values.reshape(-1, len(stored.columns))
    elif values.ndim == 1 or values.shape[0] == len(wanted) != values.shape[-1]:
        values = values.reshape(len(wanted), -1).T if values.size % len(wanted) == 0 else values
    words = [
        re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", one).lower())
        for one in stored.columns
    ]
    chosen = [[n for n, own in enumerate(words) if names & set(own)] for names in wanted]
    order = [matches[0] for matches in chosen] if all(len(one) == 1 for one in chosen) else None
    if order is None and values.ndim == 2:
        # The frames' own numbers may come first.
        is_numbered = values.shape[1] == 3 and (np.diff(values[:, 0]) == 1).all()
        order = list(range(int(is_numbered), values.shape[1]))
    if order is None or len(order) != len(wanted) or values.dtype.kind == "c":
        each = "a row and a column" if len(wanted) == 2 else "one number"
        raise InputError(
            f"The {role} in {file.path} are {shape_text(values.shape)}; they must be {each} for "
            "each frame. In a table, headings can say which is x, y or z."
        )
    return values[:, order].astype(float), [stored.unit or _unit(stored.columns, n) for n in order]


def _unit(headings: tuple[str, ...], column: int) -> str | None:
    """What a heading has in brackets, or as its last word if that is a unit."""
    heading = headings[column] if headings else ""
    if bracketed := re.search(r"[(\[]\s*(?:in )?(.+?)\s*[)\]]", heading):
        return bracketed[1]
    last = re.split(r"[\s_/]+", heading.lower())[-1]
    return last if last in METRES or last in _PIXELS else None
