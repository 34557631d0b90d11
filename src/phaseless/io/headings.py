"""What the words above a column say: its axis and its unit."""

import re
import unicodedata
from typing import NamedTuple, Self

from phaseless.io.units import PIXELS, RADIANS, metres_in

_AXES = {
    **dict.fromkeys(("x", "col", "cols", "column", "columns", "across", "horizontal"), "x"),
    **dict.fromkeys(("y", "row", "rows", "down", "vertical"), "y"),
    **dict.fromkeys(("z", "distance", "distances", "defocus"), "z"),
}
# Words that say nothing of the unit.
_PLAIN = {
    *("pos", "position", "positions", "coord", "coordinate", "coordinates", "axis", "corner"),
    *("offset", "shift", "value", "values", "scan", "direction", "directions", "sin", "sine", "na"),
    *("set", "setpoint", "target", "actual", "measured", "read", "readback"),
}
# Quantities that have an axis and are no coordinate, or run against the rows and columns.
_DERIVED = {
    *("d", "δ", "delta", "step", "increment", "move", "size", "width", "pitch", "range"),
    *("incremental", "diff", "difference"),
    *("err", "error", "std", "sigma", "speed", "velocity", "per", "inv", "inverse"),
    *("up", "upward", "upwards", "left", "leftward", "leftwards"),
}
_AFFIX = "|".join(sorted(_PLAIN | _DERIVED | {"sam", "sample", "stage", "motor", "theta", "k"}))
_JOINED = re.compile(rf"({_AFFIX})?([xyz]|xy|yx|xyz)({_AFFIX})?([nuμm]m|px)?")
_BRACKETED = re.compile(r"[(\[{]\s*(?:in )?([^()\[\]{}]+?)\s*[)\]}]")
_FACTOR = re.compile(r"[*×/^] ?[-+]?\d[\d.e-]*|^-[^\W\d]+")  # -y has one too
_ALSO_WORDS = {"a", "in", "ins", "m"}  # units only where nothing else can be meant


class Heading(NamedTuple):
    """One column's heading, or any other text of a table."""

    text: str
    axes: frozenset[str]
    """Of x, y and z, those that it names."""
    units: tuple[str, ...]
    """Those that it names, known or not."""
    unknown: tuple[str, ...]
    """Words that may be a unit, for all that is known."""
    is_derived: bool
    """It is a step, an error or the like."""

    @classmethod
    def of(cls, text: str) -> Self:
        plain = unicodedata.normalize("NFKC", text).strip()
        units = [one for one in _BRACKETED.findall(plain) if not _is_description(one)]
        words = _words(_BRACKETED.sub(lambda m: " " if m[1] in units else m[0], plain))
        known = [word for word in words if _is_unit(word) and word not in _ALSO_WORDS]
        if words[-1:] == ["m"] or words == ["in"]:
            known.append(words[-1])
        units += [_with_factor(unit, plain.lower()) for unit in known]
        units += _FACTOR.findall(_BRACKETED.sub(" ", plain))
        axes = frozenset(_AXES[word] for word in words if word in _AXES)
        unknown = [w for w in words if w not in _AXES and w not in _PLAIN and w not in known]
        return cls(text, axes, tuple(units), tuple(unknown), not _DERIVED.isdisjoint(words))

    @property
    def is_nameless(self) -> bool:
        """Whether it is empty, or only a unit."""
        return not self.text or bool(self.units and not (self.axes or self.unknown))


def units_in(text: str) -> set[str]:
    """The units that a title or a note names, apart from those of numbers, as in 532 nm."""
    heading = Heading.of(re.sub(r"(?<![\w/])[\d.,]+ ?[^\W\d]+", " ", text))
    return {unit for unit in heading.units if _is_unit(unit.lower().removeprefix("1/"))}


def _words(text: str) -> list[str]:
    """Apart, where they are joined as in `PosX` or `xposition`."""
    words = re.findall(r"[^\W\d_]+|[°%]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    apart: list[str] = []
    for word in words:
        joined = _JOINED.fullmatch(word)
        parts = [joined[1], *joined[2], joined[3], joined[4]] if joined else [word]
        apart += filter(None, parts)
    return apart


def _with_factor(unit: str, text: str) -> str:
    """With any factor or power, as in 10 um, 1/um or um/s, which makes it another unit."""
    scaled = re.search(rf"\d+[ /]?{unit}(?![a-z])|{unit}(/\w+|\^|[-−]?\d)", text)
    return scaled[0] if scaled else unit


def _is_description(text: str) -> bool:
    words = _words(text)
    return bool(words) and all(word in _AXES or word in _PLAIN for word in words)


def _is_unit(word: str) -> bool:
    return metres_in(word) is not None or word in PIXELS or word in RADIANS
