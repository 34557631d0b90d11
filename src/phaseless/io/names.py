"""The numbers in the names of frames' files, which give their order and may give their distances.

One name seldom shows whether its hyphen is a minus sign, so each number is read together with
those that the other names have in its place.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from phaseless.io.units import in_metres

RENAME = "Rename the files as in z-1.5um and z+20um"
_UNIT = r"(?:[ _]?(?:[pnuμmc]m|microns?)|m)(?![a-z\d])"
_AFTER_Z = r"(?<=z)(?<![a-ce-z]z)"  # z or dz, and not the end of a word
_NUMBER = re.compile(
    rf"""
    (?P<sign>
        -?[-+−]
      | (?:{_AFTER_Z}|(?<![a-z\d])(?=[a-z]+[\d.p]+{_UNIT})) (?:m|neg|minus|p|plus)
      | (?:{_AFTER_Z}|(?<![a-z\d])) n (?=[\d.p]+{_UNIT})
    )?
    (?P<digits>
        {_AFTER_Z} \d+[-_]\d+ (?={_UNIT})
      | (?<!\d\.) \d+[.,p]\d+ (?!\.?\d)  # not a part of 2026.03.01
      | (?<!\d) \.\d+ (?={_UNIT})
      | \d+
    )
    (?P<power> e[-+]?\d\d? (?={_UNIT}) | e[-+]\d\d (?![a-z\d]))?
    (?P<unit> {_UNIT})?
    """,
    re.VERBOSE,
)
_DISTANCE = re.compile(r"(?<![a-z])(d?z|dist|distance|defocus)[ _=]?$")
_LOOK_ALIKES = str.maketrans("\u2010\u2011\u2012\u2013\u2014\uff0dµ", "------μ")


class Number(NamedTuple):
    """One number of a name, as it is spelled."""

    file: Path
    label: str
    """The text since the number before."""
    head: str
    """All that comes before it."""
    tail: str
    """All that follows it."""
    sign: str
    digits: str
    power: str
    unit: str

    @property
    def size(self) -> float:
        return float(re.sub(r"\D", ".", self.digits) + self.power)

    def length(self, unit: str | None = None) -> float:
        """Its size in metres, if it has a unit of its own or that `unit`."""
        return in_metres(self.size, self.unit or unit, f"'{self.file.name}'")

    @property
    def is_distance(self) -> bool:
        """Whether its label says so."""
        return bool(_DISTANCE.search(self.label))

    @property
    def doubtful_mark(self) -> str | None:
        """What may be its decimal point, but may also part thousands, numbers or words."""
        if mark := re.fullmatch(r"\d+([-_])\d+|[1-9]\d{0,2}(,)\d{3}", self.digits):
            return mark[1] or mark[2]
        follows_word = not self.sign and self.label[-1:].isalpha() and not self.is_distance
        if self.digits[0] == "." and (follows_word or self.digits[-1] == "0"):
            return "."
        whole = re.search(r"(?<![a-y\d])(?<!\d-)\d\d?([_.,])$", self.head)  # not a date's end
        return whole[1] if whole and not self.sign else None


def family(file: Path) -> str:
    """A glob that is the same for names that differ only in their numbers, without the suffix."""
    return _NUMBER.sub("*", _stem(file))


def places_in(files: list[Path]) -> list[list[Number]]:
    """The numbers that follow the same words: a list for each place, from the left."""
    places: dict[tuple[str, ...], list[Number]] = defaultdict(list)
    for file in files:
        stem, end, labels = _stem(file), 0, []
        for match in _NUMBER.finditer(stem):
            labels.append(stem[end : match.start()])
            head, tail, end = stem[: match.start()], stem[match.end() :], match.end()
            sign, digits, power, unit = match.groups("")
            number = Number(file, labels[-1], head, tail, sign, digits, power, unit.strip(" _"))
            places[tuple(labels)].append(number)
    return [places[labels] for labels in sorted(places, key=len)]


def signs_of(place: list[Number]) -> list[int] | None:
    """Each number's sign, or None if all have a mark that may as well belong to the words."""
    first, marks = place[0], {number.sign for number in place}
    negative = {"-", "--", "−", "-−", "m", "n", "neg", "minus"}
    if len(marks) > 1 and all(mark[:1] == "-" for mark in marks):  # cell--10um and cell-10um
        negative.remove("-")
    elif marks == {"n"}:  # Zn10nm may be zinc
        return None
    elif marks in ({"-"}, {"--"}):
        zeros = [number for number in place if not number.size]
        if any(zero.digits.isdigit() for zero in zeros):  # programs write -0.0, but not -0
            return [1] * len(place)
        joins_nothing = first.head[-1:] in " _=(["
        is_after_z = first.unit and re.search(f"{_AFTER_Z}$", first.label)
        is_only_hyphen = "-" not in first.head + first.tail
        is_minus = joins_nothing or (is_after_z and is_only_hyphen and not zeros)
        if marks == {"--"} or not is_minus or _may_count(place):
            return None
    return [-1 if number.sign in negative else 1 for number in place]


def _may_count(place: list[Number]) -> bool:
    """Whether they are like a camera's counter, which follows its hyphen whatever the name."""
    if place[0].is_distance or any(n.unit or n.power or not n.digits.isdigit() for n in place):
        return False
    counts = {int(number.digits) for number in place}
    is_padded = any(number.digits[0] == "0" for number in place)
    return is_padded or 1 < len(counts) == max(counts) - min(counts) + 1


def _stem(file: Path) -> str:
    return file.stem.lower().translate(_LOOK_ALIKES)
