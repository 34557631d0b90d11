"""Lengths, energies, voltages and angles as the command line takes them, each with its unit."""

import re
from decimal import Decimal

from phaseless.errors import InputError
from phaseless.lengths import METRES

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) *(\w+)")


def metres(text: str, option: str) -> float:
    """The length that `text`, given to `option`, states."""
    if (length := _scaled(text, METRES)) is None:
        raise InputError(
            f"Each length in {option} needs a number and a unit (pm, nm, um, mm, cm or m), "
            f"as in 532nm or -0.32um, not '{text}'."
        )
    return length


def electron_volts(text: str) -> float:
    return _positive(text, {"ev": 1, "kev": 1e3}, "--energy", "(eV or keV), as in 20keV")


def volts(text: str) -> float:
    return _positive(text, {"v": 1, "kv": 1e3}, "--voltage", "(V or kV), as in 300kV")


def radians(text: str) -> float:
    units = {"rad": 1, "mrad": 1e-3, "urad": 1e-6, "µrad": 1e-6, "μrad": 1e-6}
    return _positive(text, units, "--pixel-angle", "(rad, mrad or urad), as in 0.5mrad")


def _positive(text: str, units: dict[str, float], option: str, example: str) -> float:
    if (value := _scaled(text, units)) is None or value <= 0:
        raise InputError(f"{option} needs a positive number and a unit {example}, not '{text}'.")
    return value


def _scaled(text: str, units: dict[str, float]) -> float | None:
    match = _QUANTITY.fullmatch(re.sub("[−–]", "-", text.strip()))
    if not match or match[2].lower() not in units:
        return None
    return float(Decimal(match[1]) * Decimal(str(units[match[2].lower()])))  # 532nm is 532e-9
