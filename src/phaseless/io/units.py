"""Units as files and people write them."""

from math import pi

from scipy.constants import Planck, electron_mass, electron_volt, speed_of_light

from phaseless.errors import InputError
from phaseless.lengths import METRES

PIXELS = ("px", "pix", "pixel", "pixels")
RADIANS = {
    **dict.fromkeys(("°", "deg", "degree", "degrees"), pi / 180),
    **dict.fromkeys(("rad", "radian", "radians"), 1.0),
    "mrad": 1e-3,
    **dict.fromkeys(("urad", "µrad", "μrad"), 1e-6),
}
_SECONDS = {
    **dict.fromkeys(("us", "µs", "μs", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
}
_JOULES = {"j": 1.0, "ev": electron_volt, "kev": 1e3 * electron_volt}


def metres_in(unit: str) -> float | None:
    """The length of `unit`, if it is one of length."""
    name = unit.strip().lower()
    # Symbols have no plural: ms is a time.
    return METRES.get(name.removesuffix("s") if len(name) > 2 else name)


def in_metres(value: float, unit: str | None, where: str) -> float:
    """A length, which is in metres if it has no `unit`."""
    if not unit:
        return value
    if (scale := metres_in(unit)) is None:
        raise InputError(f"{where} is in {unit!r}, which is no known unit of length.")
    return value * scale


def in_seconds(value: float | str | None, unit: str) -> float | None:
    """A time, if there is one and its unit is known."""
    scale = _SECONDS.get(unit.strip().lower())
    return scale * float(value) if scale and value else None


def photon_wavelength(energy: float, unit: str | None, where: str) -> float:
    """In metres, for an `energy` that is in joules if it has no `unit`."""
    if (scale := _JOULES.get((unit or "J").strip().lower())) is None:
        raise InputError(f"{where} is in {unit!r}, which is no known unit of energy.")
    return float(Planck * speed_of_light / (energy * scale))


def electron_wavelength(volts: float) -> float:
    """In metres, with relativity."""
    energy = volts * electron_volt
    momentum = (energy * (energy + 2 * electron_mass * speed_of_light**2)) ** 0.5 / speed_of_light
    return float(Planck / momentum)
