"""Numbers in text, as spreadsheets and stage software save them."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phaseless.errors import InputError
from phaseless.io.stored import Stored

SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SPACES, _WIDE_SPACES = r",?\s+(?![\s(\[]|[num]m\b)", r"\s{2,}"  # a unit stays with its heading
_AXIS = re.compile(r"(?<![a-z])(pos)?[xy](pos)?(?![a-z])", re.IGNORECASE)
_DISTANCE = re.compile(r"(?<![a-z])(z|distances?|defocus|[num]m)(?![a-z])", re.IGNORECASE)
_UNITS_ONLY = re.compile(r"(\W|[num]?m|px)*", re.IGNORECASE)


class _Reading(NamedTuple):
    """The lines under one separator, and the commonest set of columns that hold numbers."""

    separator: str
    rows: list[list[str]]
    columns: tuple[int, ...]
    numbers: list[int]
    """Of the rows that have just those."""

    @classmethod
    def of(cls, lines: list[str], separator: str) -> "_Reading":
        rows = [_cells(line, separator) if line[0] != "#" else [] for line in lines]
        kinds = [tuple(n for n, c in enumerate(row) if _NUMBER.fullmatch(c)) for row in rows]
        columns = next((kind for kind, _ in Counter(kinds[::-1]).most_common() if kind), ())
        numbers = [n for n, kind in enumerate(kinds) if columns and kind == columns]
        return cls(separator, rows, columns, numbers)

    @property
    def merit(self) -> tuple[int, float]:
        return len(self.numbers), len(self.columns) / len(self.rows[self.numbers[0]])


def read_table(path: Path) -> dict[str, Stored]:
    """The columns that hold numbers, with their headings and with any first column of text."""
    # A µ in a legacy code page does not decode.
    text = re.sub("[\ufffdµμ]m", "um", path.read_text("utf-8-sig", errors="replace"))
    lines = [line for line in re.sub("[−–]", "-", text).splitlines() if line.strip(" \t;,")]
    readings = [_Reading.of(lines, one) for one in (",", ";", "\t", "|", _SPACES)]
    if not (readings := [one for one in readings if one.numbers]):
        raise InputError(f"{path} holds no table of numbers. Save it as UTF-8 text.")
    above = " ".join(lines[: readings[0].numbers[0]][-1:])
    if _DISTANCE.search(above) and not _AXIS.search(above) and "," not in above:
        readings.reverse()  # one column, so its commas are decimal ones
    table = max(readings, key=lambda one: one.merit)

    first, last = table.numbers[0], table.numbers[-1]
    for number, row in enumerate(table.rows):
        is_like = row and (first < number < last or _NUMBER.fullmatch(row[0]) or row[0] == "nan")
        if is_like and number not in table.numbers:
            raise InputError(f"A row of {path} is unlike the others: {lines[number]!r}.")
    rows = [table.rows[number] for number in table.numbers]
    values = np.array([[float(row[n].replace(",", ".")) for n in table.columns] for row in rows])
    names = next((column for column in zip(*rows, strict=False) if all(map(_is_file, column))), ())
    return {"table": Stored.of(values, columns=_headings(lines[:first], table, path), rows=names)}


def _headings(lines: list[str], table: _Reading, path: Path) -> tuple[str, ...]:
    """From the last line that names both axes, or else the last, and any units below it."""
    lines = [line.lstrip("#%") for line in lines if any(map(str.isalnum, line))]
    naming = (n for n in reversed(range(len(lines))) if len(_AXIS.findall(lines[n])) > 1)
    lines = lines[next(naming, max(len(lines) - 2, 0)) :][:2]
    if len(lines) == 2 and not _UNITS_ONLY.fullmatch(lines[1]):
        lines = lines[:1] if len(_AXIS.findall(lines[0])) > 1 else lines[1:]
    width = len(table.rows[table.numbers[0]])
    for separator in (table.separator, "\t", _WIDE_SPACES, _SPACES, ",") if lines else ():
        split = [_cells(line, separator) for line in lines]
        is_exact = separator != table.separator or separator == _SPACES  # others may have notes
        if all(len(one) == width if is_exact else len(one) >= width for one in split):
            return tuple(" ".join(cells[n] for cells in split) for n in table.columns)
    if lines and _AXIS.search(lines[0]):
        raise InputError(f"The headings {lines[0]!r} of {path} do not match its {width} columns.")
    return ()


def _cells(line: str, separator: str) -> list[str]:
    if len(separator) > 1:
        return [cell.strip('"') for cell in re.split(separator, line.strip())]
    cells = next(csv.reader([line.rstrip(separator)], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_file(cell: str) -> bool:
    return bool(re.search(r"\.[a-z]\w+$", cell, re.IGNORECASE))
