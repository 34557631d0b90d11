"""Units as files and people write them."""

from scipy.constants import Planck, electron_mass, electron_volt, speed_of_light

from phaseless.errors import InputError
from phaseless.lengths import METRES

_JOULES = {"j": 1.0, "ev": electron_volt, "kev": 1e3 * electron_volt}


def in_metres(value: float, unit: str | None, where: str) -> float:
    """A length, which is in metres if it has no `unit`."""
    if not unit:
        return value
    if (scale := METRES.get(unit.strip().lower().removesuffix("s"))) is None:
        raise InputError(f"{where} is in {unit!r}, which is no known unit of length.")
    return value * scale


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
