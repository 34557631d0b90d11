"""The lines of a table, split into cells."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.headings import Heading
from phaseless.io.numerals import is_number, read_numbers

SPACES, ONE_COLUMN = " ", "\n"
# A comma may be a decimal one, and spaces may be within a cell, so those come last.
SEPARATORS = ("\t", ";", "|", ",", SPACES, ONE_COLUMN)
# What a spreadsheet shows for a failed cell: #REF! or #N/A, or the like in any language or width.
_FAILED = r"N/A|[A-Z/0]+[!?]|[^\s\da-z,;|]+[,;|\t] *-?\d"
COMMENT = re.compile(rf"\s*(%|#(?!{_FAILED}))[#%]* *")
_BETWEEN_HEADINGS = (
    r"\s{2,}|\t",
    r"(?i),?\s+(?![\s(\[/]|(?:[nuµμm]m|px|deg|in|and|then|pos|position)\b)",  # `x pos (um)` is one
    ",",
)
_LETTER = re.compile(r"[^\W\d]|°")
_FILE = re.compile(r"(?i)\.[a-z]\w+$")


@dataclass(frozen=True)
class Table:
    """Rows of equally many cells."""

    path: Path
    separator: str
    rows: list[tuple[str, ...]]
    headings: list[Heading]
    """One for each column, or none."""
    above: list[str]
    """The lines before the first row."""
    remarks: list[str]
    """The comments and closing lines that come later."""

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def numeric(self) -> list[int]:
        """The columns that hold any number."""
        return [n for n in range(len(self.rows[0])) if any(map(is_number, self.column(n)))]

    def numbers(self, columns: Sequence[int], limit: float = inf) -> NDArray[np.float64]:
        """The values of these columns, which cannot be as large as `limit`."""
        for row in self.rows:
            if not all(is_number(row[n]) for n in columns):
                raise unlike(self.separator.join(row), self.path)
        # A spreadsheet that writes 1.500 for 1500 parts its columns otherwise, and has no comments.
        comments = (line for line in self.above if self.separator not in line)  # no heading `#`
        has_points = self.separator in (",", SPACES) or any(map(COMMENT.match, comments))
        values = read_numbers(
            [row[n] for row in self.rows for n in columns],
            str(self.path),
            beside=(cell for row in self.rows for cell in row),
            has_points=has_points,
            limit=limit,
        )
        return values.reshape(len(self.rows), -1)

    def files(self) -> tuple[str, ...]:
        """The first column of files' names, without their folders."""
        for cells in zip(*self.rows, strict=True):
            if 2 * sum(bool(_FILE.search(cell)) for cell in cells) > len(cells):
                return tuple(PureWindowsPath(cell).name for cell in cells)
        return ()

    def notes(self) -> list[str]:
        """All text but the numbers and the files' names."""
        cells = (cell for row in self.rows for cell in row if not is_number(cell))
        words = (cell for cell in cells if _LETTER.search(cell) and not _FILE.search(cell))
        return list(dict.fromkeys([*self.above, *self.remarks, *words]))


def split(line: str, separator: str) -> list[str]:
    if separator == ONE_COLUMN:
        return [line.strip().strip('"')]
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [""])
    return [cell.strip() for cell in cells]


def heading_splits(line: str, separator: str) -> list[list[str]]:
    """By the rows' own separator first, and then by those of headings that were typed."""
    line = line[comment.end() :] if (comment := COMMENT.match(line)) else line
    own = [] if separator == SPACES else [split(line, separator)]
    others = (re.split(between, line.strip()) for between in _BETWEEN_HEADINGS)
    return own + [[cell.strip(' "') for cell in cells] for cells in others]


def filled(cells: list[str]) -> int:
    """How many there are, without the empty ones at the end."""
    return max((n + 1 for n, cell in enumerate(cells) if cell), default=0)


def is_counter(values: Sequence[float]) -> bool:
    """Whether `values` number the rows, from 0 or 1, in any order."""
    return sorted(values) in (list(range(len(values))), list(range(1, len(values) + 1)))


def unlike(line: str, path: Path) -> InputError:
    return InputError(
        f"A row of {path} is unlike the others, or lacks a number: {line!r}. "
        "Keep one row of plain numbers for each frame, and no totals."
    )
