"""The lengths of an instrument."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from phaseless.errors import InputError


@dataclass(frozen=True)
class Geometry:
    """Lengths in metres. Those left out are taken from the file, if it has them.

    Attributes
    ----------
    distances
        From the object to each frame, or one for all; positive is downstream.
    wavelength
        In the medium.
    pixel_size
        At the object or, for a CXI file and with `focus_distance`, on the detector.
    focus_distance
        From the focus of a cone beam to the object; infinite for a parallel beam.
    """

    distances: Sequence[float] | None = None
    wavelength: float | None = None
    pixel_size: float | None = None
    focus_distance: float | None = None

    def __post_init__(self) -> None:
        for name, length in (("wavelength", self.wavelength), ("pixel size", self.pixel_size)):
            if length is not None and not 0 < length < float("inf"):
                raise InputError(f"The {name} must be a positive length, not {length:g} m.")

    def near_field(self) -> tuple[Sequence[float], float, float]:
        """The distances, wavelength and pixel size, all of which propagation needs."""
        if self.distances is None or self.wavelength is None or self.pixel_size is None:
            raise InputError(
                "The near field needs `Geometry(distances=..., wavelength=..., pixel_size=...)`."
            )
        return self.distances, self.wavelength, self.pixel_size

    def one_distance(self) -> float | None:
        """The distance of a detector that does not move, if there is one."""
        if self.distances is not None and len(set(self.distances)) != 1:
            raise InputError(
                "Ptychography and `Geometry(focus_distance=...)` take one distance, not several."
            )
        return None if self.distances is None else self.distances[0]

    def parallel(self) -> Self:
        """The parallel beam that gives the same frames, by the Fresnel scaling theorem."""
        if self.focus_distance is None:
            return self
        distances, _, pixel_size = self.near_field()
        self.one_distance()  # or each frame would have a magnification of its own
        if not self.focus_distance > 0:
            raise InputError("The focus distance must be positive: the focus lies upstream.")
        magnification = 1 + distances[0] / self.focus_distance
        if magnification < 1:
            raise InputError("With a focus distance, the detector's distance must be positive.")
        return replace(
            self,
            distances=[distance / magnification for distance in distances],
            pixel_size=pixel_size / magnification,
            focus_distance=None,
        )
