"""A point source through focus. The object is the lens's pupil, and each defocus is a mask."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from math import ceil, pi
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np

from phaseless.backend import Array, like, phasor, single, to_numpy
from phaseless.errors import InputError
from phaseless.optics.base import Optics
from phaseless.optics.checks import require_shape
from phaseless.optics.propagation import checked_length
from phaseless.optics.pupils import check_aperture
from phaseless.records import storable
from phaseless.stacks.geometry import checked_distances

if TYPE_CHECKING:
    from phaseless.model import Model

_MARGIN = 4.0  # times λ/NA, around a plane's disc: its rings, and an engineered shape
_STEEPEST = 0.9  # the sine beyond which rays carry too little light to size the window by
_FINEST, _COARSEST = 0.01, 0.49  # the pixel over λ/NA
_LEAST_DEFOCUS = 0.5  # radians at the pupil's rim, between the first plane and the last
_OTHER, _ALIKE = 0.5, 0.25  # the overlap of pupils that differ; the misfit of spots that do not
_LARGEST = 2048  # pixels of the window


@storable
@dataclass(frozen=True, eq=False)
class BeadStack(Optics):
    """Frame s is a bead too small to resolve, ``distances[s]`` from focus.

    The field is the pupil, with the axis in its middle pixel. A pixel of it is
    ``1/(window·pixel_size)`` cycles a metre.

    Parameters
    ----------
    distances, wavelength, pixel_size, numerical_aperture, refractive_index
        As for `Microscope`. The wavelength is the emitted one. The distances may be counted from
        the first plane.
    shape : (H, W), optional
        The size of a frame. Left out, it is that of whatever array is passed.
    centre : (row, column), optional
        The bead's place in the frames. Left out, `reconstruct` finds it, and `forward` takes the
        middle.
    window : int, optional
        The side of the square around the bead that is modelled. Left out, it holds the widest spot.
    """

    distances: Array
    _: KW_ONLY
    wavelength: float
    pixel_size: float
    numerical_aperture: float
    refractive_index: float = 1.0
    shape: tuple[int, int] | None = None
    centre: tuple[float, float] | None = None
    window: int | None = None

    operands: ClassVar = ("_masks", "_down", "_across")

    def __post_init__(self) -> None:
        check_aperture(self.numerical_aperture, self.refractive_index)
        vars(self).update(
            distances=checked_distances(self.distances),
            wavelength=checked_length(self.wavelength, "wavelength"),
            pixel_size=checked_length(self.pixel_size, "pixel size"),
        )
        if self.centre is not None and not (
            np.shape(self.centre) == (2,) and np.isfinite(self.centre).all()
        ):
            raise InputError("The bead's centre is a row and a column.")
        if self.window is not None and not (isinstance(self.window, Integral) and self.window > 7):
            raise InputError(f"The window must be a whole number from 8 up, not {self.window}.")
        if not _FINEST < self.radius < _COARSEST:
            raise InputError(
                f"A pixel is {self.radius:.2g} times λ/NA, and must be under half of it. Check the "
                "wavelength, and the pixel size: the camera's over the magnification."
            )
        if self.side > _LARGEST:
            raise InputError(f"Check the distances' units: the bead would span {self.side} pixels.")

    @property
    def radius(self) -> float:
        """The aperture's, in cycles a pixel."""
        return self.numerical_aperture * self.pixel_size / self.wavelength

    @property
    def spans_focus(self) -> bool:
        return bool(self.distances.min() < 0 < self.distances.max())

    @property
    def side(self) -> int:
        """That of the `window`."""
        farthest = abs(self.distances).max() if self.spans_focus else np.ptp(self.distances) / 2
        return self.window or 8 * ceil(2 * self._spot_radius(farthest) / 8)

    @property
    def spots(self) -> np.ndarray:
        """True where each frame has nearly all of the bead's light."""
        radii = self._spot_radius(abs(self.distances))[:, None, None]
        return np.asarray(np.hypot(*np.ix_(*self._places)) < radii)

    def _spot_radius(self, distance: Array) -> Array:
        sine = min(self.numerical_aperture / self.refractive_index, _STEEPEST)
        return distance / self.pixel_size * sine / (1 - sine**2) ** 0.5 + _MARGIN / self.radius

    @property
    def field_shape(self) -> tuple[int, ...]:
        return (2 * int(self.radius * self.side) + 1,) * 2

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return len(self.distances), *(self.shape or (self.side, self.side))

    def sized(self, shape: tuple[int, ...]) -> Self:
        return self if self.shape else replace(self, shape=(shape[-2], shape[-1]))

    def check(self) -> None:
        shape = self.frames_shape[1:]
        if self.centre is not None and not all(
            0 <= one < n for one, n in zip(self.centre, shape, strict=True)
        ):
            raise InputError("The bead's centre lies outside the frames.")
        if np.ptp(self.distances) * np.ptp(self.lag[self.aperture]) < _LEAST_DEFOCUS:
            raise InputError(
                "These planes are too close to show a pupil's phase. Check the distances' units, "
                "or add planes on either side of the focus."
            )

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Of the pupil's rows, and of its columns, in cycles a pixel."""
        count = self.field_shape[0]
        return (np.arange(count) - count // 2) / self.side

    @cached_property
    def aperture(self) -> np.ndarray:
        return np.asarray(np.hypot(self.frequencies[:, None], self.frequencies) <= self.radius)

    @cached_property
    def lag(self) -> np.ndarray:
        """The radians by which each of the pupil's waves falls behind the axis in a metre."""
        squares = (self.frequencies[:, None] ** 2 + self.frequencies**2) / self.pixel_size**2
        axial = self.refractive_index / self.wavelength
        return np.asarray(2 * pi * (axial - np.sqrt(axial**2 - squares * self.aperture)))

    @property
    def coverage(self) -> Array | None:
        """None unless the frames hold the whole window."""
        sides = (np.count_nonzero(one) for one in self._in_window)
        return single(len(self.distances) * self.aperture) if min(sides) == self.side else None

    def forward(self, field: Array) -> Array:
        """The complex fields on the camera."""
        require_shape(field, self.field_shape, "field")
        masks, down, across = (like(one, field) for one in (self._masks, self._down, self._across))
        return down @ (masks * field[..., None, :, :]) @ across.T

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self.frames_shape, "frames")
        masks, down, across = (like(one, frames) for one in (self._masks, self._down, self._across))
        return ((down.T @ (frames + 0j).conj() @ across) * masks).sum(axis=-3).conj() + 0

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        return replace(self, distances=self.distances[frames], window=self.side)

    @property
    def causes(self) -> str:
        return (
            "a wrong step, wavelength, pixel size, aperture or refractive index; a bead that is "
            "large, moved, or has a neighbour"
        )

    def unmeasurable(self, field: Array) -> list[str]:
        notes = [
            "With all distances negated, the pupil turned by 180° and with the opposite phase "
            "would fit just as well."
        ]
        pupil = to_numpy(field)
        own, mirrored = (abs(self.forward(one)) for one in (pupil, pupil[::-1]))
        is_other = abs(np.vdot(pupil, pupil[::-1])) < _OTHER * np.vdot(pupil, pupil).real
        if is_other and np.linalg.norm(own - mirrored) < _ALIKE * np.linalg.norm(own):
            notes.append(
                "The pupil's mirror image makes nearly the same spots, as a vortex's does."
            )
        return notes

    @cached_property
    def _masks(self) -> Array:
        return single(phasor(-self.distances[:, None, None] * self.lag) * self.aperture)

    @property
    def _places(self) -> list[np.ndarray]:
        """Of the frames' rows and columns, counted from the bead."""
        shape = self.frames_shape[1:]
        centre = [n // 2 for n in shape] if self.centre is None else self.centre
        return [np.arange(n) - middle for n, middle in zip(shape, centre, strict=True)]

    @property
    def _in_window(self) -> list[np.ndarray]:
        """The pattern repeats, so a frame of the window's size holds it wherever the bead is."""
        first = -(self.side // 2) - 0.5
        return [
            ((one >= first) & (one < first + self.side)) | (len(one) == self.side)
            for one in self._places
        ]

    @cached_property
    def _down(self) -> Array:
        return self._transform(0)

    @cached_property
    def _across(self) -> Array:
        return self._transform(1)

    def _transform(self, axis: int) -> np.ndarray:
        waves = phasor(2 * pi * np.outer(self._places[axis], self.frequencies))
        return single(waves * self._in_window[axis][:, None] / self.side**0.5)


def bead_stack(model: "Model") -> BeadStack:
    """The optics of a model of this instrument."""
    return cast(BeadStack, model.optics)
