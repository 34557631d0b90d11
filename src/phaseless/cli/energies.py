"""Photon energies as the command line takes them, each with its unit."""

import re

from phaseless.errors import InputError

_ENERGY = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *(k?)ev", re.IGNORECASE)


def photon_wavelength(text: str) -> float:
    """The wavelength in metres, hc/E, of photons of the energy that `text` states."""
    from scipy.constants import Planck, electron_volt, kilo, speed_of_light

    if not (match := _ENERGY.fullmatch(text.strip())) or not float(match[1]):
        raise InputError(
            f"--energy needs a positive number and a unit (eV or keV), as in 20keV, not '{text}'."
        )
    joules = float(match[1]) * (kilo if match[2] else 1) * electron_volt
    return float(Planck * speed_of_light / joules)
