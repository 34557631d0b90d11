"""What a user may say of a probe that is to be found."""

from math import isfinite
from typing import TYPE_CHECKING

from phaseless.errors import InputError
from phaseless.optics.propagation import checked_length

if TYPE_CHECKING:
    from .optics import Ptychography


def check_hints(optics: "Ptychography") -> None:
    """Refuse those that cannot be turned into pixels, or that no such scan has."""
    if optics.defocus is not None:
        if not isfinite(optics.defocus):
            raise InputError(f"`defocus=...` must be a finite length, not {optics.defocus}.")
        if not (optics.wavelength and optics.pixel_size):
            raise InputError("`defocus=...` needs the wavelength and the object's pixel.")
    if optics.probe_diameter is not None:
        diameter = checked_length(optics.probe_diameter, "probe's diameter")
        if not optics.pixel_size:
            raise InputError("`probe_diameter=...` needs the object's pixel.")
        if diameter > 2 * (window := optics.pixel_size * min(optics.frames_shape[1:])):
            raise InputError(
                f"A probe of {diameter:.3g} m is far wider than the window of {window:.3g} m that "
                "these frames hold. Check `probe_diameter=...` and the pixel, or bin less."
            )
