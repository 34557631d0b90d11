"""Numbers in text, as spreadsheets and stage software save them."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np

from phaseless.errors import InputError
from phaseless.io.stored import Stored

SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def read_table(path: Path) -> dict[str, Stored]:
    """The columns that hold numbers, with their headings if the line above them has such."""
    text = path.read_text("utf-8-sig", errors="replace").replace("−", "-")
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t;,")]
    separator = _separator(lines)
    rows = [_cells(line, separator) for line in lines]
    kinds = [tuple(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows]
    counts = Counter(kind for kind, line in zip(kinds, lines, strict=True) if line[0] != "#")
    if not (numeric := [kind for kind, _ in counts.most_common() if any(kind)]):
        raise InputError(f"{path} holds no table of numbers. Save it as UTF-8 text.")
    numbers = [n for n, kind in enumerate(kinds) if kind == numeric[0] and lines[n][0] != "#"]
    for number in range(numbers[0], len(lines)):
        is_inside = number < numbers[-1] or any(kinds[number][:1])
        if is_inside and kinds[number] != numeric[0] and lines[number][0] != "#":
            raise InputError(f"A row of {path} is unlike the others: {lines[number]!r}.")
    kept = np.flatnonzero(numeric[0])
    table = [[float(rows[n][k].replace(",", ".")) for k in kept] for n in numbers]
    above = (_cells(line.lstrip("#% "), separator) for line in lines[: numbers[0]][-2:])
    headings = [cells for cells in above if len(cells) == len(numeric[0])]  # units may have a line
    columns = tuple(" ".join(cells[k] for cells in headings) for k in kept)
    return {"table": Stored.of(np.array(table), columns=columns if headings else ())}


def _separator(lines: list[str]) -> str | None:
    """None for spaces, or for one column. A comma that separates nothing is a decimal one."""
    rows = [line for line in lines if re.match(r'"?[-+.\d]', line)] or lines
    for separator in ";\t|":
        if all(separator in row for row in rows):
            return separator
    if any(re.search(r"\d +[-+.\d]", row) for row in rows):
        return None
    above = lines[: lines.index(rows[0])][-1:] if rows else []
    has_one_heading = (
        bool(above) and len(_cells(above[0].lstrip("#% "), None)) == 1 and "," not in above[0]
    )
    return None if has_one_heading else ","


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in re.split(r",?\s+(?![\s(\[])", line)]
    cells = next(csv.reader([line.rstrip(separator)], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
