"""Which columns of a table are the coordinates, and in what unit."""

import re
from collections import Counter
from math import inf, pi

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.cells import SEPARATORS, Table, filled, heading_splits, is_counter
from phaseless.io.headings import Heading, units_in
from phaseless.io.units import PIXELS, RADIANS, metres_in

_LONGEST = 10.0
"""Metres, more than any stage travels. It shows that 41.500 mm has decimals, not thousands."""
_LENGTH = re.compile(r"\d ?([nuµμm]?m|microns?)\b")
_ON_UNITS = re.compile(r"(?i)\bunits?\b")
_FRAME = re.compile(r"(?i)frame|image|index")


def coordinates_in(
    table: Table, role: str, axes: str, unit: str | None
) -> tuple[NDArray[np.float64], list[str | None]]:
    """The columns that are headed by `axes`, or all if there are no headings; and their units."""
    example = "'z (um)'" if axes == "z" else "'x' and 'y'"
    cure = f"Give the {role} one row for each frame, in columns headed {example}."
    if table.headings:
        columns = [_column(table, axis, cure) for axis in axes]
        units = _units(table, [table.headings[n] for n in columns], role, unit)
    else:
        _check_no_headings(table, cure)
        columns, units = table.numeric(), _units(table, [Heading.of("")] * len(axes), role, unit)
    values = table.numbers(columns, max(_limit(role, one or "") for one in units))
    if table.headings:
        _check_order(table, columns)
        has_others = any(not table.headings[n].axes for n in table.numeric() if n not in columns)
        if has_others and 0 in columns and is_counter(values[:, columns.index(0)].tolist()):
            raise InputError(
                f"The first column of {table.path} counts the rows, so {table.headings[0].text!r} "
                "may be a title. Head each column, and put this one last."
            )
    return values, units


def _column(table: Table, axis: str, cure: str) -> int:
    """The one that is headed by `axis`."""
    headings = table.headings
    found = [n for n, one in enumerate(headings) if axis in one.axes and not one.is_derived]
    if axis == "z" and len(headings) == 1 and not (headings[0].axes or headings[0].is_derived):
        found = [0]
    if len(found) > 1:
        names = " and ".join(repr(headings[n].text) for n in found)
        raise InputError(f"In {table.path}, {names} may each be {axis}. Keep or so name only one.")
    if not found or len(headings[found[0]].axes) > 1:
        names = ", ".join(repr(one.text) for one in headings)
        raise InputError(f"No heading of {table.path} is plainly {axis}: it has {names}. {cure}")
    return found[0]


def _limit(role: str, unit: str) -> float:
    """What no coordinate reaches, in `unit`."""
    if role == "directions":
        return pi / RADIANS.get(unit.lower(), 1)
    return _LONGEST / scale if (scale := metres_in(unit)) else inf


def _check_no_headings(table: Table, cure: str) -> None:
    """Refuse text that may say which column is which, since it was not understood."""
    width, numeric = len(table.rows[0]), table.numeric()
    unread = [note for note in table.notes() if Heading.of(note).axes]
    for line in table.above[-2:] if numeric[1:] else ():
        if any(filled(cells) == width for one in SEPARATORS for cells in heading_splits(line, one)):
            unread.append(line)
    if len(table.rows) == 2 and numeric[0] and numeric[1:] and not table.files():
        unread.append(table.rows[0][0])  # the label of a row of coordinates
    if unread:
        raise InputError(
            f"In {table.path}, {unread[0]!r} does not say which of the {width} columns is which. "
            f"{cure}"
        )


def _units(table: Table, headings: list[Heading], role: str, unit: str | None) -> list[str | None]:
    """Each heading's own, or else `unit`, or else the other heading's."""
    for heading in headings:
        if len(set(map(_meaning, heading.units))) > 1:
            raise InputError(f"{heading.text!r} in {table.path} must have one unit, and no factor.")
    own = [heading.units[0] if heading.units else None for heading in headings]
    if all(own):
        return own
    shared = unit or next(filter(None, own), None)
    cure = (
        "Head sines 'x' and 'y', and angles 'x (deg)' and 'y (deg)'."
        if role == "directions"
        else "Put it in brackets in each heading, as (um) or (px), or give `unit=...`."
    )
    # Numbers without a unit are pixels or sines, unless any text may say otherwise.
    hints = [heading.text for heading in headings if heading.unknown and not shared]
    hints += [
        note
        for note in table.notes()
        if any(_meaning(one) != _meaning(shared or "px") for one in units_in(note))
    ]
    if role == "positions" and not shared:  # a step of 5 um, or units that are a motor's own
        hints += [line for line in table.above if _LENGTH.search(line)]
        hints += [line for line in table.above if _ON_UNITS.search(line) and not units_in(line)]
    if hints:
        raise InputError(
            f"{hints[0]!r} leaves the unit of the {role} in {table.path} unclear. {cure}"
        )
    return [one or shared for one in own]


def _meaning(unit: str) -> float | str:
    """What is the same for all spellings of a unit."""
    return "px" if unit.lower() in PIXELS else metres_in(unit) or unit.lower()


def _check_order(table: Table, columns: list[int]) -> None:
    """Refuse rows that are not one for each frame, in the frames' order."""
    if files := Counter(table.files()):
        name, count = files.most_common(1)[0]
        if count > 1 and min(files.values()) == 1:
            raise InputError(f"{table.path} has {count} rows for {name}; keep one.")
        if count == 1:
            return
    for index, heading in enumerate(table.headings):
        if index in columns or heading.axes or not (index == 0 or _FRAME.search(heading.text)):
            continue
        labels = [re.fullmatch(r"\D*(\d+)(?:[.,]0+)?", cell) for cell in table.column(index)]
        numbers = [int(label[1]) for label in labels if label]
        if len(set(numbers)) == len(labels) and numbers != sorted(numbers):
            raise InputError(
                f"The rows of {table.path} are not in the order of their numbers, in column "
                f"{index + 1}. Sort them as the frames are, or delete that column."
            )
