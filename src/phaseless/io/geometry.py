"""The lengths of an instrument."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isqrt
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.instruments import led_directions


@dataclass(frozen=True)
class Geometry:
    """Lengths in metres. Those left out are taken from the file, if it has them.

    Attributes
    ----------
    distances
        From the object to each frame, or one for all; positive is downstream. "auto" stands for
        one hologram whose distance is to be found.
    wavelength
        In the medium; but in vacuum for a microscope.
    pixel_size
        At the object; but on the detector with `focus_distance`, and in a scan that has a distance.
    focus_distance
        From the focus of a cone beam to the object; infinite for a parallel beam. It puts a scan
        in the near field.
    distance_range
        The least and the greatest distance to try. It implies "auto".
    step, raster
        A scan's step, row by row, and its rows and columns. Left out, those are as many as the
        frames' two first axes, or equal.
    pixel_angle
        What a pixel of a far-field detector spans, in radians. It gives the object's pixel.
    numerical_aperture
        Of a microscope's objective. With LEDs, the frames are Fourier ptychography.
    leds, led_pitch, led_height, led_order
        Their array, as for `phaseless.led_directions`. Beside stated directions, the height
        alone tells how they change with a crop's place.
    z_step
        From each plane of a microscope's stack to the next, in place of the `distances`.
    condenser_aperture, refractive_index, sources
        As for `phaseless.Microscope`; the sources by name.
    bead
        The microscope's stack is of a bead, and its object is the lens's pupil.
    focal_length, detector_pixel
        Behind masks, those of the lens and of the camera. The frames then need no resampling.
    detector_distance
        From a scan's object to its detector. With `detector_pixel` it stands in for `distances`
        and `pixel_size`, and gives the regime.
    radiation, probe_diameter, defocus, thickness, slices
        As for `phaseless.Ptychography`.
    """

    distances: Sequence[float] | Literal["auto"] | None = None
    wavelength: float | None = None
    pixel_size: float | None = None
    focus_distance: float | None = None
    distance_range: tuple[float, float] | None = None
    step: float | None = None
    raster: tuple[int, int] | None = None
    pixel_angle: float | None = None
    numerical_aperture: float | None = None
    leds: tuple[int, int] | None = None
    led_pitch: float | None = None
    led_height: float | None = None
    led_order: Literal["rows", "spiral"] = "rows"
    z_step: float | None = None
    condenser_aperture: float | None = None
    refractive_index: float | None = None
    sources: Sequence[str] | None = None
    bead: bool = False
    focal_length: float | None = None
    detector_pixel: float | None = None
    radiation: str | None = None
    detector_distance: float | None = None
    probe_diameter: float | None = None
    defocus: float | None = None
    thickness: float | None = None
    slices: int | None = None

    def __post_init__(self) -> None:
        for name, length in (
            ("wavelength", self.wavelength),
            ("pixel size", self.pixel_size),
            ("step", self.step),
            ("detector's distance", self.detector_distance),
            ("LEDs' height", self.led_height),
        ):
            if length is not None and not 0 < length < inf:
                raise InputError(f"The {name} must be a positive length, not {length:g} m.")
        if (span := self.distance_range) is not None:
            if self.distances is None:
                object.__setattr__(self, "distances", "auto")
            if not (self.is_auto and len(span) == 2 and 0 < span[0] < span[1] < inf):
                raise InputError(
                    "A range of distances is two positive lengths in rising order, and stands in "
                    f"for the distances. It cannot be {span}, in metres."
                )
        if self.z_step is not None and not (0 < abs(self.z_step) < inf and self.distances is None):
            raise InputError(
                "`Geometry(z_step=...)` is a length other than 0, and stands in for "
                "`Geometry(distances=...)`."
            )
        if isinstance(self.distances, str) and self.distances != "auto":
            raise InputError(f"The distances are lengths or 'auto', not {self.distances!r}.")

    @property
    def scan_keywords(self) -> dict[str, Any]:
        """What only a `Ptychography` takes, and takes as it is."""
        names = "probe_diameter", "defocus", "thickness", "slices"
        return {name: vars(self)[name] for name in names}

    @property
    def is_auto(self) -> bool:
        """Whether the distance is to be found."""
        return isinstance(self.distances, str)

    def stated_distances(self) -> Sequence[float] | None:
        """The distances, for a use that cannot find them."""
        if isinstance(self.distances, str):
            raise InputError(
                "The distance can be found only for one measured hologram, without a lens, "
                "masks or a probe. State it in `Geometry(distances=...)`."
            )
        return self.distances

    def scale(self) -> tuple[float, float]:
        """The wavelength and pixel size of a near-field instrument."""
        if self.distances is None or self.wavelength is None or self.pixel_size is None:
            raise InputError(
                "The near field needs `Geometry(distances=..., wavelength=..., pixel_size=...)`."
            )
        return self.wavelength, self.pixel_size

    def near_field(self) -> tuple[Sequence[float], float, float]:
        """The distances, wavelength and pixel size, all of which propagation needs."""
        scale, distances = self.scale(), self.stated_distances()
        assert distances is not None
        return distances, *scale

    def one_distance(self) -> float | None:
        """The distance of a detector that does not move, if there is one."""
        distances = self.stated_distances()
        if distances is not None and len(set(distances)) != 1:
            raise InputError(
                "Ptychography and `Geometry(focus_distance=...)` take one distance, not several."
            )
        return None if distances is None else distances[0]

    def object_pixel(self, frame: Sequence[int], *, may_be_oblong: bool = False) -> Any:
        """In metres, for frames of this shape, if it is stated or follows from the angle.

        An oblong one is its height and width.
        """
        if self.pixel_angle is None:
            return self.pixel_size
        if self.wavelength is None or self.pixel_size is not None or self.distances is not None:
            raise InputError(
                "`Geometry(pixel_angle=...)` is for the far field. It needs "
                "`Geometry(wavelength=...)`, and stands in for "
                "`Geometry(distances=..., pixel_size=...)`."
            )
        if frame[0] == frame[1]:
            return self.wavelength / (frame[0] * self.pixel_angle)
        if not may_be_oblong:
            raise InputError("Oblong far-field frames give oblong pixels; crop them square.")
        return self.wavelength / np.multiply(frame, self.pixel_angle)

    def of_scan(self, *, is_recorded: bool) -> Self:
        """With the detector's lengths as `distances` and `pixel_size`.

        One of them is enough if the other `is_recorded` in the scan's file.
        """
        distance, pitch = self.detector_distance, self.detector_pixel
        if (distance and self.distances) or (pitch and self.pixel_size):
            raise InputError(
                "`Geometry(detector_distance=..., detector_pixel=...)` stand in for "
                "`Geometry(distances=..., pixel_size=...)`. Give one pair."
            )
        if (distance is None) != (pitch is None) and not is_recorded:
            raise InputError(
                "A scan needs `Geometry(detector_distance=..., detector_pixel=...)` together."
            )
        distances = self.distances if distance is None else [distance]
        pixel = self.pixel_size if pitch is None else pitch
        return replace(self, distances=distances, pixel_size=pixel, detector_pixel=None)

    def raster_positions(self, count: int) -> NDArray[Any]:
        """The rows and columns of `count` frames, in metres."""
        assert self.step is not None
        rows, columns = self.raster or (isqrt(count),) * 2
        if rows * columns != count or rows < 1:
            raise InputError(
                f"A raster of {rows}x{columns} does not make {count} frames. Give its rows and "
                "columns as `Geometry(raster=...)`."
            )
        return self.step * np.indices((rows, columns)).reshape(2, -1).T

    @property
    def is_of_microscope(self) -> bool:
        """Whether it has anything that only a bright-field microscope has."""
        own = self.z_step, self.condenser_aperture, self.refractive_index, self.sources
        has_lens_and_planes = self.numerical_aperture is not None and self.distances is not None
        return self.bead or has_lens_and_planes or any(one is not None for one in own)

    def planes(self, count: int) -> NDArray[Any] | None:
        """The distances of a microscope's frames, from the first if only their step is stated."""
        if self.z_step is not None:
            return self.z_step * np.arange(count)
        distances = self.stated_distances()
        return None if distances is None else np.asarray(distances)

    def led_directions(self) -> NDArray[Any] | None:
        """Those of the LED array, if one is stated."""
        if self.leds is None and self.led_pitch is None:
            return None
        if self.leds is None or self.led_pitch is None or self.led_height is None:
            raise InputError(
                "An LED array needs `Geometry(leds=..., led_pitch=..., led_height=...)`."
            )
        return led_directions(self.leds, self.led_pitch, self.led_height, self.led_order)

    def parallel(self) -> Self:
        """The parallel beam that gives the same frames, by the Fresnel scaling theorem."""
        if self.focus_distance is None or self.is_auto:  # the optics then scales what it finds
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
            focus_distance=inf,
        )

    def far_field(self) -> Self:
        """With the detector's distance and pixel as the angle that the pixel spans."""
        distance, pitch = self.one_distance(), self.pixel_size
        assert distance is not None
        assert pitch is not None
        if not distance > 0:
            raise InputError("In the far field, the detector's distance must be positive.")
        return replace(self, distances=None, pixel_size=None, pixel_angle=pitch / distance)
