"""What optics and files state, in the terms of the command line."""

from contextlib import suppress
from typing import Any

import phaseless as pl
from phaseless.cli.instruments import INSTRUMENTS
from phaseless.io.pixels import stated_number

_OPTIONS = {
    "wavelength": "wavelength",
    "vacuum_wavelength": "wavelength",
    "pixel_size": "pixel_size",
    "distances": "distances",
    "z_step": "z_step",
    "focal_length": "focal_length",
    "detector_pixel": "detector_pixel",
    "thickness": "thickness",
    "numerical_aperture": "na",
    "condenser_aperture": "condenser_na",
    "refractive_index": "refractive_index",
}
"""From the names that optics and files have for a number."""


def instrument_of(optics: Any) -> str | None:
    """The name of these optics among the `INSTRUMENTS`, if they are one."""
    names = (name for name, one in INSTRUMENTS.items() if type(optics) is getattr(pl, one.optics))
    return next(names, None)


def stated_options(source: pl.Scan | str) -> dict[str, Any]:
    """The numbers that a scan or a file of frames states, by their options. Lengths are metres."""
    if isinstance(source, pl.Scan):
        numbers = {name: getattr(source.optics, name, None) for name in _OPTIONS}
    else:
        file, numbers = pl.io.ArrayFile(source), {}
        for name in _OPTIONS:
            with suppress(pl.InputError):  # as for a unit that is not known
                numbers[name] = stated_number(file, name)
    return {_OPTIONS[name]: one for name, one in numbers.items() if one is not None}
