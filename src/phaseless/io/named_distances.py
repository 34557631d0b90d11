"""The distances that the names of frames' files state."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from phaseless.errors import InputError
from phaseless.io.names import RENAME, Number, family, places_in, signs_of

_OTHER_LENGTH = re.compile(r"(?<![a-z])(x|y|wl|lambda|wavelength|px|pixel)[ _=]?$")
_MAGNIFICATION = re.compile(r"(?<![a-z\d])\d+x[ _]$")
_SIGN_IN_WORDS = "(neg|negative|minus)"
_LIGHT = 350, 1100
"""Nanometres: the wavelengths that a camera sees."""
_CURE = f"{RENAME}, or give the distances as a list or in a table."


def distances_in_names(files: list[Path], unit: str | None = None) -> list[float]:
    """In metres, from the number that changes, or the one of those that has a z or a unit."""
    place = _place_of_distances(files)
    for number in place:
        name = number.file.name
        if number.size and not (number.unit or unit):
            raise InputError(f"'{name}' names no unit for its distance. Give `unit=...`.")
        if mark := number.doubtful_mark:
            raise InputError(
                f"It is unclear whether the '{mark}' in '{name}' is a decimal point. {_CURE}"
            )
    first, signs = place[0], signs_of(place)
    word = re.search(rf"{_SIGN_IN_WORDS}\W?_?$", first.head) or re.match(
        rf"\W?_?{_SIGN_IN_WORDS}", first.tail
    )
    if signs is None or word:
        raise InputError(
            f"It is unclear whether the '{word[1] if word else first.sign}' at the distance in "
            f"'{first.file.name}' is a minus sign, and the wrong sign negates the phase. {_CURE}"
        )
    return [sign * number.length(unit) for sign, number in zip(signs, place, strict=True)]


def check_against_names(distances: Sequence[float], files: list[Path]) -> None:
    """Refuse `distances` that are those in the names of `files`, but in another order."""
    for place in places_in(files):
        if len(place) != len(distances) or any(one.size and not one.unit for one in place):
            continue
        signs = signs_of(place) or [1] * len(place)
        named = [sign * number.length() for sign, number in zip(signs, place, strict=True)]
        if _is_shuffled(distances, named) or _is_shuffled(map(abs, distances), map(abs, named)):
            raise InputError(
                "The distances are those in the files' names, but in another order. List them as "
                f"the files are read ({', '.join(file.name for file in files)}), or give a table "
                "that names each file."
            )


def _is_shuffled(first: Iterable[float], second: Iterable[float]) -> bool:
    one, other = ([f"{value + 0.0:.5e}" for value in values] for values in (first, second))
    return one != other and sorted(one) == sorted(other)


def _place_of_distances(files: list[Path]) -> list[Number]:
    places = places_in(files) if len(set(map(family, files))) == 1 else []
    lengths = [one for one in places if any(n.unit or n.is_distance for n in one)]
    changing = [
        one
        for one in lengths or places
        if len(files) == 1 or len({(n.sign, n.digits, n.power, n.unit) for n in one}) > 1
    ]
    found = [one for one in changing if one[0].is_distance and any(n.unit for n in one)] or changing
    if len(found) != 1 or _may_be_other(found[0]):
        raise InputError(
            f"It is unclear which number in '{files[0].name}' is the distance. {_CURE}"
        )
    return found[0]


def _may_be_other(place: list[Number]) -> bool:
    """Whether they look like wavelengths, other lengths, or exposures such as 10ms."""
    first = place[0]
    is_light = all(one.unit == "nm" and _LIGHT[0] <= one.size <= _LIGHT[1] for one in place)
    has_other_unit = not first.unit and first.tail[:1].isalpha()
    has_other_label = _OTHER_LENGTH.search(first.label) and not _MAGNIFICATION.search(first.head)
    return bool(has_other_unit or has_other_label or (is_light and not first.is_distance))
