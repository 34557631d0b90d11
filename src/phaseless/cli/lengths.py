"""Lengths as the command line takes them, each with its unit."""

import re

from phaseless.errors import InputError

# The micro sign and the Greek letter look alike.
_EXPONENTS = {"pm": -12, "nm": -9, "um": -6, "µm": -6, "μm": -6, "mm": -3, "cm": -2, "m": 0}
_LENGTH = re.compile(rf"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) *({'|'.join(_EXPONENTS)})")


def metres(text: str, option: str) -> float:
    """The length that `text`, given to `option`, states."""
    if not (match := _LENGTH.fullmatch(text.strip().replace("−", "-"))):
        raise InputError(
            f"Each length in {option} needs a number and a unit (pm, nm, um, mm, cm or m), "
            f"as in 532nm or -0.32um, not '{text}'."
        )
    return float(match[1]) / 10 ** -_EXPONENTS[match[2]]
