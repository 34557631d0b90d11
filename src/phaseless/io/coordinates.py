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

_DOWN, _ACROSS = (
    {"y", "ypos", "posy", "row", "rows", "down"},
    {"x", "xpos", "posx", "col", "column", "columns", "across"},
)
_ALONG, _PIXELS = {"z", "distance", "distances", "defocus"}, {"px", "pixel", "pixels"}
# Also m20 for −20, and 1p5 for 1.5, as in names that avoid signs and points.
_IN_NAME = re.compile(
    r"((?:[-+]|(?<![a-y\d])m)?(?:\d+(?:[.,p]\d+)?|\.\d+)(?:e[-+]?\d+)?)"
    r" ?_?([pnuµμmc]?m)?(?![a-z\d])"
)
_AS_NUMBER = str.maketrans(",pm", "..-")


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
    found = [_IN_NAME.findall(file.stem.lower().replace("−", "-")) for file in files]
    if any(re.search(r"(?<![a-y\d])\d\d?_\d+_?[pnuµμmc]?m", file.stem.lower()) for file in files):
        raise InputError(f"It is unclear whether the _ in '{files[0].name}' is a decimal point.")
    if all(any(own for _, own in numbers) for numbers in found):
        found = [[one for one in numbers if one[1]] for numbers in found]
    changing = [one for one in zip(*found, strict=False) if len(set(one)) > 1 or len(files) == 1]
    if len(changing) != 1 or len(set(map(len, found))) > 1:
        raise InputError(f"It is unclear which number in '{files[0].name}' is the distance.")
    if not all(own or unit for _, own in changing[0]):
        raise InputError(f"'{files[0].name}' names no unit for its distance. Give `unit=...`.")
    return [
        in_metres(float(n.translate(_AS_NUMBER)), own or unit, "A name") for n, own in changing[0]
    ]


def _columns(
    file: ArrayFile, role: str, wanted: tuple[set[str], ...]
) -> tuple[NDArray[Any], list[str | None]]:
    """The columns whose headings have a `wanted` word, or else all; and each one's unit."""
    name = file.choose(role, ndim=len(wanted))
    values, stored = np.atleast_1d(file.load(name).squeeze()), file.arrays[name]
    if stored.columns or (values.ndim == 3 and values.shape[2] == 2):  # a raster, row by row
        values = values.reshape(-1, len(stored.columns) or 2)
    elif name == "table" and len(wanted) == 2:
        values = file.load(name).T if stored.shape[0] == 2 < stored.shape[1] else file.load(name)
    elif values.ndim == 1 or values.shape[0] == len(wanted) != values.shape[-1]:
        values = values.reshape(len(wanted), -1).T if values.size % len(wanted) == 0 else values
    words = [
        re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", one).lower())
        for one in stored.columns
    ]
    stems = {word[:-1] for own in words for word in own if word[-1] == "x"}  # as in samx and samy
    stems &= {word[:-1] for own in words for word in own if word[-1] == "y"}
    words = [[word[-1] if word[:-1] in stems else word for word in own] for own in words]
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
    return (
        last if last.removesuffix("s") in METRES.keys() - {"a", "in"} or last in _PIXELS else None
    )
