"""Numbers as spreadsheets spell them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError

_OTHER_MARK = {".": ",", ",": "."}
_GAPS = " '\u2019\u00a0\u2009\u202f"  # between thousands, whatever the decimal mark
_SPELLING = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}([{other}{_GAPS}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)"
    )
    for mark, other in _OTHER_MARK.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", other + _GAPS) for mark, other in _OTHER_MARK.items()}


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLING.values())


def read_numbers(
    cells: Sequence[str], where: str, *, beside: Iterable[str], has_points: bool, limit: float
) -> NDArray[np.float64]:
    """The values of `cells`, all with one decimal mark.

    1,500 and 1.500 may each be thousands or a fraction. They are fractions if a number `beside`
    them has that decimal mark, or if thousands would reach the `limit` of what is possible.
    A file that `has_points` is of a kind that seldom has any other mark.
    """
    readings = {
        mark: np.array([float(cell.translate(_PLAIN[mark])) for cell in cells])
        for mark, spelling in _SPELLING.items()
        if all(map(spelling.fullmatch, cells))
    }
    if not readings:
        point, comma = (next(c for c in cells if not _SPELLING[m].fullmatch(c)) for m in ",.")
        raise InputError(f"{where} has both {point} and {comma}. Write all with a decimal point.")
    values, *others = readings.values()
    if not others or np.array_equal(values, others[0]):
        return values

    doubtful = [cell for cell in cells if "." in cell or "," in cell]
    mark = "." if "." in doubtful[0] else ","
    other = _OTHER_MARK[mark]
    # No format of decimals writes both 950 and 1.000.
    is_uneven = len(doubtful) < len(cells) and any(cell[-1] == "0" for cell in doubtful)
    if (
        (mark == "." and has_points and not is_uneven)
        or abs(readings[other]).max() >= limit
        or any(_SPELLING[mark].fullmatch(c) and not _SPELLING[other].fullmatch(c) for c in beside)
    ):
        return readings[mark]
    raise InputError(
        f"In {where}, it is unclear whether the '{mark}' of {doubtful[0]} marks thousands or "
        f"decimals. Save it without separators of thousands, or write {doubtful[0]}0 for decimals."
    )
