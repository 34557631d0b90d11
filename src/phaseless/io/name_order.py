"""The order of frames' files, by the numbers in their names."""

import re
from itertools import pairwise
from pathlib import Path

from phaseless.errors import InputError
from phaseless.io.cells import is_counter
from phaseless.io.names import RENAME, Number, family, places_in, signs_of

_Rank = tuple[float, ...]
_YEAR_LAST = re.compile(r"(?<!\d)\d\d?([-._])\d\d?\1(?:19|20)\d\d(?!\d)")


def in_order(files: list[Path]) -> list[Path]:
    """By the values of their numbers, from the left, with signs, decimals and units."""
    if len({date[0] for file in files if (date := _YEAR_LAST.search(file.stem))}) > 1:
        raise InputError(
            f"The dates in names such as '{files[0].name}' leave their order unclear. "
            "Rename the files with the year first, or with a counter."
        )
    keys: dict[Path, list[tuple[str, _Rank]]] = {file: [] for file in files}
    for place in places_in(files):
        for number, rank in zip(place, _ranks(place), strict=True):
            keys[number.file].append((number.label, rank))
    for file, key in keys.items():
        key.append((family(file).rpartition("*")[2], ()))
    ordered = sorted(files, key=keys.__getitem__)
    for first, second in pairwise(ordered):
        if keys[first] == keys[second]:
            raise InputError(
                f"'{first.name}' and '{second.name}' have the same number, so their order is "
                "unclear. Rename one, or give a glob that leaves it out."
            )
    return ordered


def _ranks(place: list[Number]) -> list[_Rank]:
    """What sorts the numbers of one place."""
    has_unit = any(number.unit for number in place)
    if has_unit and (bare := [number for number in place if number.size and not number.unit]):
        raise InputError(f"'{bare[0].file.name}' has no unit, unlike those beside it. {RENAME}.")
    signed = list(zip(_signs(place), place, strict=True))
    # Rounded, so that 1mm and 1000um are equal.
    decimals: list[_Rank] = [(float(f"{sign * one.length():.14e}"),) for sign, one in signed]
    integers: list[_Rank] = [tuple(sign * n for n in _integers(one)) for sign, one in signed]
    if all((number.digits + number.power).isdigit() for number in place):
        return decimals if has_unit else integers

    is_length = has_unit or place[0].is_distance
    if not is_length and len(set(decimals)) < len(set(integers)):  # 1.1 and 1.10
        return integers
    doubtful = [number for number in place if number.doubtful_mark or not is_length]
    if doubtful and _order(decimals) != _order(integers):
        name = max(doubtful, key=lambda number: len(number.digits)).file.name
        raise InputError(
            f"It is unclear whether '{name}' has a decimal point or an exponent, which decides the "
            f"order of the frames. {RENAME}, or number them."
        )
    return decimals


def _signs(place: list[Number]) -> list[int]:
    """A doubtful hyphen joins words, unless it is that of a distance."""
    signs, sizes = signs_of(place), sorted({number.size for number in place})
    if (
        signs is None
        and place[0].is_distance
        and sizes[1:]
        and (place[0].unit or not is_counter(sizes))
    ):
        raise InputError(
            f"It is unclear whether the '{place[0].sign}' before the distance in "
            f"'{place[0].file.name}' is a minus sign, which decides the order of the frames. "
            f"{RENAME}, or number them."
        )
    return signs or [1] * len(place)


def _integers(number: Number) -> list[int]:
    """Its digits as they read without a decimal point: 1,500 is one number and 1.10 two."""
    digits = number.digits.replace(",", "") if number.doubtful_mark == "," else number.digits
    return [int(part) for part in re.findall(r"\d+", digits + number.power)]


def _order(ranks: list[_Rank]) -> list[int]:
    return sorted(range(len(ranks)), key=ranks.__getitem__)
