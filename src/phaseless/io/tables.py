"""Find the headings and rows of a table in text, as spreadsheets and stage software save it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phaseless.errors import InputError
from phaseless.io.cells import (
    COMMENT,
    ONE_COLUMN,
    SEPARATORS,
    SPACES,
    Table,
    filled,
    heading_splits,
    is_counter,
    split,
    unlike,
)
from phaseless.io.headings import Heading, units_in
from phaseless.io.numerals import is_number
from phaseless.io.stored import Stored

SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_RULING = re.compile(r'[\s,;|":+]|[-=_*`]{2,}')
_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average|avg|median|min|max|std\w*):?")


@dataclass(frozen=True, kw_only=True)
class StoredTable(Stored):
    """A table's numbers, with the table for those who need only some of its columns."""

    table: Table


def read_table(path: Path) -> dict[str, Stored]:
    """The columns that hold numbers."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    lines = [line for line in re.sub("[−–]", "-", text).split("\n") if _RULING.sub("", line)]
    table = _headed(lines, path) or _bare(lines, path)
    numeric = table.numeric()
    shape, dtype = (len(table.rows), len(numeric)), np.dtype(float)
    return {
        "table": StoredTable(
            shape, dtype, lambda: table.numbers(numeric), rows=table.files(), table=table
        )
    }


def _headed(lines: list[str], path: Path) -> Table | None:
    """The table under the first line that names an axis or a unit, and fits the next row."""
    top = None
    for index, line in enumerate(lines):
        if top is not None and not COMMENT.match(line):
            for separator in SEPARATORS:
                if headings := _headings(lines[top:index], split(line, separator), separator):
                    return _table(path, separator, headings, lines[:index], lines[index:])
            if index > top + 1 or _has_number(line):  # else it may be a row of units
                top = None
        has_words = re.search(r"[^\W\d_eE]", line)
        if has_words and (Heading.of(line).axes or (top is None and units_in(line))):
            top = index
    return None


def _headings(lines: list[str], row: list[str], separator: str) -> list[Heading]:
    """Those that a line, and any units below it, give to `row`; none if they do not fit it."""
    if len(row) == 1 and (separator != ONE_COLUMN or re.search(r"[,;|]|\S\t", lines[0])):
        return []
    for way, names in enumerate(heading_splits(lines[0], separator)):
        if not filled(row) <= filled(names) <= len(row) or any(map(is_number, names)):
            continue
        names = (names + [""] * len(row))[: len(row)]
        if lines[1:] and (units := _units_row(lines[1], names, separator)):
            names = [f"{name} {unit}".strip() for name, unit in zip(names, units, strict=True)]
        elif lines[1:] and not COMMENT.match(lines[1]):
            continue
        headings = [Heading.of(name) for name in names]
        numeric = [one for one, cell in zip(headings, row, strict=True) if is_number(cell)]
        axes = {axis for one in numeric for axis in one.axes}
        # Only an index has no name, and `z, um` is one heading.
        if not numeric or any(one.is_nameless for one in numeric[1:]):
            continue
        if len(row) == 1 and axes - {"z"}:  # the title of x and y
            continue
        # A line that is parted unlike the rows is a title, unless it heads plain x and y.
        if way == 0 or separator == SPACES or (axes >= {"x", "y"} and numeric == headings):
            return headings
    return []


def _units_row(line: str, names: list[str], separator: str) -> list[str]:
    """Its cells, if it has a unit under each axis and so is no row of failed readings."""
    for cells in heading_splits(line, separator):
        if len(cells) == len(names) and not any(map(is_number, cells)):
            under_axes = (c for c, name in zip(cells, names, strict=True) if Heading.of(name).axes)
            if all(Heading.of(cell).units for cell in under_axes):
                return cells
    return []


def _bare(lines: list[str], path: Path) -> Table:
    """The table without headings, from the first line that is like its last row."""
    rows = (line for line in reversed(lines) if not COMMENT.match(line) and _has_number(line))
    if (last := next(rows, None)) is None:
        raise InputError(f"{path} holds no table of numbers.")
    separator = _separator(last)
    if separator == ONE_COLUMN:
        lines, last = [line.rstrip(";,\t ") for line in lines], last.rstrip(";,\t ")
    wanted = _kinds(last, separator)
    for index, line in enumerate(lines):
        kinds = _kinds(line, separator)
        if not COMMENT.match(line) and any(kinds) and (kinds[0] or kinds == wanted):
            return _table(path, separator, [], lines[:index], lines[index:])
    raise unlike(last, path)


def _separator(row: str) -> str:
    """The first that parts a number from something else."""
    found = [one for one in SEPARATORS if len(kinds := _kinds(row, one)) > 1 and any(kinds)]
    if found[:2] == [",", SPACES] and _kinds(row, SPACES)[-1] and not re.search(r",\s", row):
        return SPACES  # 1,5 2,5 is two numbers
    return found[0] if found else ONE_COLUMN


def _table(
    path: Path, separator: str, headings: list[Heading], above: list[str], lines: list[str]
) -> Table:
    """From `lines` of which each must be a row, a comment or a closing sentence."""
    remarks = [line for line in lines if COMMENT.match(line)]
    lines = [line for line in lines if not COMMENT.match(line)]
    while _is_sentence(lines[-1]):
        remarks.append(lines.pop())
    rows = [tuple(split(line, separator)) for line in lines]  # the garbage collector skips tuples
    for line, row in zip(lines, rows, strict=True):
        if len(row) != len(rows[0]) or any(map(_SUMMARY.fullmatch, row)):
            raise unlike(line, path)
    # In any language, totals have a word or nothing where the rows have a number, time or name.
    *others, last = (bool(re.search(r"\d", row[0])) for row in rows)
    if others and all(others) and not last:
        raise unlike(lines[-1], path)
    if separator == ONE_COLUMN:
        _check_one_column(lines, path)
    return Table(path, separator, rows, headings, above, remarks)


def _check_one_column(lines: list[str], path: Path) -> None:
    """Refuse rows such as 1,10 that may as well be each frame's number and its value."""
    halves = [re.fullmatch(r"([-+]?\d+)(?:([, ])(\d+))?", line.strip()) for line in lines]
    rows = [row for row in halves if row]
    parted = [row for row in rows if row[2]]
    if len(rows) < len(lines) or not parted:
        return
    left, right = ([int(row[n] or -1) for row in rows] for n in (1, 3))
    may_number = len(parted) == len(rows) and min(left) >= 0
    if may_number or is_counter(left) or is_counter(right):
        raise InputError(
            f"In {path}, it is unclear whether {parted[0][0]!r} is one number or two. "
            "Give each column a heading, or write plain numbers with decimal points."
        )


def _kinds(line: str, separator: str) -> list[bool]:
    """Whether each cell is a number."""
    cells = split(line, separator)
    return [is_number(cell) for cell in cells[: filled(cells)]]


def _has_number(line: str) -> bool:
    return any(any(_kinds(line, separator)) for separator in SEPARATORS)


def _is_sentence(line: str) -> bool:
    """As 'End of scan' is, and 'nan nan' is not."""
    return not re.search(r"[\d,;|\t]", line.rstrip(",;\t")) and len(set(line.split())) > 1
