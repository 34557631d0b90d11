"""A bright-field microscope: pictures through focus, or under several patterns of light."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from math import ceil
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from scipy.fft import next_fast_len

from phaseless.backend import (
    Array,
    Windows,
    fft2,
    ifft2,
    irfft2,
    like,
    namespace,
    positive,
    rfft2,
    zeros,
)
from phaseless.errors import InputError
from phaseless.optics.base import AS_STATED, SCATTERED, TileSize
from phaseless.optics.checks import require_shape
from phaseless.optics.propagation import checked_length
from phaseless.optics.pupils import check_aperture
from phaseless.records import storable
from phaseless.stacks.geometry import checked_distances, checked_drift
from phaseless.stacks.optics import Planes, tiles_for
from phaseless.stages import (
    Value,
    Values,
    intensity,
    linear,
    plain,
    product,
    spectrum,
    waves_of,
)

from .checks import check_geometry
from .sources import checked_sources, patterns_of
from .transfer import WIDE, Lens, Transfer, on_finer_grid

if TYPE_CHECKING:
    from phaseless.model import Model


@storable
@dataclass(frozen=True, eq=False)
class Microscope(Planes):
    """Frame s is the object in incoherent light, through an objective, ``distances[s]`` from focus.

    An empty beam makes frames of 1. `forward` gives a few waves for each frame, on a larger grid,
    and `light` makes the frames of those. Beyond the frame, `forward` continues the field's edge.

    Parameters
    ----------
    distances : float or sequence of float
        From the object to the plane that is in focus, in metres in the medium; positive is
        downstream. They may be counted from any plane, since `reconstruct` finds the focus.
    wavelength : float
        In metres in vacuum, as on the filter.
    pixel_size : float
        In metres, at the object.
    numerical_aperture : float
        The objective's.
    condenser_aperture : float, optional
        The condenser's numerical aperture. Left out, `reconstruct` finds it; but with `sources`
        it is taken to be the objective's.
    refractive_index : float
        Of the medium in which the distances are measured.
    sources : sequence of str, or (S, n, n) array, optional
        Each frame's light, for differential phase contrast: "top", "bottom", "left", "right" or
        "full", or a pattern on the square that just holds the condenser's aperture. Light from a
        pixel above the centre travels towards the frames' first row.
    spherical_aberration : float
        Zernike's term, in radians RMS.
    shape : (H, W), optional
        The size of a frame. Left out, it is that of whatever array is passed.
    drift : (S, 2) array, optional
        How far each frame's picture has moved down and across, in pixels.
    """

    distances: Array
    _: KW_ONLY
    wavelength: float
    pixel_size: float
    numerical_aperture: float
    condenser_aperture: float | None = None
    refractive_index: float = 1.0
    sources: Any = None
    spherical_aberration: float = 0.0
    shape: tuple[int, int] | None = None
    drift: Array | None = None

    is_transparent: ClassVar[bool] = True
    by_frame: ClassVar = ("drift",)
    operands: ClassVar = ("_filters", "_blur")
    _is_widened: ClassVar[bool] = False

    def __post_init__(self) -> None:
        values: dict[str, Any] = {
            "distances": checked_distances(self.distances),
            "wavelength": checked_length(self.wavelength, "wavelength"),
            "pixel_size": checked_length(self.pixel_size, "pixel size"),
        }
        index = self.refractive_index
        check_aperture(self.numerical_aperture, index)
        if (condenser := self.condenser_aperture) is not None and not (
            isinstance(condenser, Real) and 0 <= float(condenser) <= index
        ):
            raise InputError(
                f"`condenser_aperture=...` must be from 0 to {index:g}, not {condenser}."
            )
        if not np.isfinite(self.spherical_aberration):
            raise InputError("The spherical aberration must be a number of radians.")
        if self.sources is not None:
            values["sources"] = sources = checked_sources(self.sources)
            if (count := len(values["distances"])) not in (1, len(sources)):
                raise InputError(f"There are {len(sources)} sources for {count} distances.")
            values["distances"] = np.resize(values["distances"], len(sources))
        if self.drift is not None:
            values["drift"] = checked_drift(self.drift, len(values["distances"]))
        vars(self).update(values)

    def changed(self, **changes: Any) -> Self:
        """A copy with other values, which keeps any free border as it is."""
        twin = replace(self, **changes)
        if self._is_widened:
            vars(twin).update(_is_widened=True, padded_shape=self.padded_shape)
        return twin

    @property
    def field_shape(self) -> tuple[int, ...]:
        return self.padded_shape if self._is_widened else self.frames_shape[1:]

    def forward(self, field: Array) -> Array:
        """The waves of which `light` makes the frames."""
        if self.shape is None:
            return self.sized(field.shape).forward(field)
        require_shape(field, self.field_shape, "field")
        return self.waves(field + 0j, AS_STATED)

    def common(self, field: Value) -> Value:
        if not self._is_widened:
            field = linear(field, self._edges.cut, self._edges.add)
        return spectrum(field)

    def waves_from(self, common: Value, values: Values) -> Value:
        spectra = product(common, like(self._filters, plain(common)))
        return waves_of(self.with_trial_drift(spectra, values))

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, tuple(self._filters.shape), "waves")
        field = ifft2((fft2(frames) * like(self._filters, frames).conj()).sum(axis=(0, 1)))
        return field if self._is_widened else self._edges.add(field[None])

    def light(self, waves: Value, values: Values = AS_STATED) -> Value:
        """The frames. Rounding could leave a dark pixel below zero."""
        return linear(intensity(waves), lambda one: positive(self.summed(one)), self._spread)

    def summed(self, values: Array) -> Array:
        blurred = self._blurred(values[2:].sum(axis=0), like(self._blur, values))
        mean, part, whole = (one[..., *self.frame] for one in (values[0], values[1], blurred))
        return mean - part + whole

    def weighted(self, waves: Array, weights: Array) -> Array:
        return waves * self._spread(weights * like(np.ones(1, np.float32), waves))

    def gram(self, field: Array) -> Array:
        weights = zeros(self.frames_shape, field.real) + 1
        return self.adjoint(self.weighted(self.forward(field), weights))

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        part = copy(self)
        vars(part).update(
            distances=self.distances[frames],
            sources=None if self.sources is None else self.sources[frames],
            drift=None if self.drift is None else self.drift[frames],
            padded_shape=self.padded_shape,
            _filters=self._filters[:, frames],
            _blur=self._blur[frames],
        )
        return part

    def check(self) -> None:
        """Refuse a geometry from which no phase can be had."""
        check_geometry(self)

    @property
    def is_complete(self) -> bool:
        return self.condenser_aperture is not None or self.sources is not None

    def with_value(self, name: str, value: np.ndarray) -> Self:
        if name == "distances":
            return self.changed(distances=value * self.pixel_size)
        return self.changed(drift=value if value.any() else None)

    def widened(self) -> Self | None:
        if self._is_widened:
            return None
        wide = copy(self)
        vars(wide).update(_is_widened=True)
        return wide

    def framed(self) -> Self:
        if not self._is_widened:
            return self
        framed = copy(self)
        vars(framed).update(_is_widened=False)
        return framed

    @property
    def view(self) -> tuple[slice, ...]:
        return self.frame if self._is_widened else super().view

    @property
    def exposure(self) -> np.ndarray:
        exposure = np.full(self.field_shape, SCATTERED, np.float32)
        exposure[self.view] = 1
        return len(self.distances) * exposure

    def cropped(self, top: int, left: int, height: int, width: int) -> Self:
        return replace(self, shape=(height, width))

    @property
    def tile_size(self) -> TileSize:
        return tiles_for(self.reach, self.fringe)

    @property
    def causes(self) -> str:
        own = "step, focus or order of the planes" if self.sources is None else "order of sources"
        return (
            f"a wrong wavelength, pixel size, aperture, refractive index, or {own}; a "
            "specimen that moved, or is far deeper than the focus; dust that needs a flat"
        )

    def unmeasurable(self, field: Array) -> list[str]:
        opposite = "distances negated" + " and the sources reversed" * (self.sources is not None)
        return [f"With all {opposite}, the opposite phase would fit just as well."]

    @property
    def wavelength_in_pixels(self) -> float:
        """In the medium."""
        return self.wavelength / self.refractive_index / self.pixel_size

    @property
    def depth_of_focus(self) -> float:
        """``n·λ/NA²``, in metres."""
        return self.refractive_index * self.wavelength / self.numerical_aperture**2

    @property
    def spans_focus(self) -> bool:
        """If not, the distances may be counted from the first plane, or by a stage."""
        return bool(self.distances.min() < 0 < self.distances.max())

    @property
    def fringe(self) -> float:
        """The width √(λz) in pixels, for the distance between the first plane and the last."""
        return float(self.wavelength_in_pixels * np.ptp(self.value("distances"))) ** 0.5

    @property
    def condenser(self) -> float:
        """Its numerical aperture."""
        if not self.is_complete:
            raise InputError("Give `condenser_aperture=...`. Only `reconstruct` can find it.")
        stated = self.condenser_aperture
        return self.numerical_aperture if stated is None else stated

    @property
    def reach(self) -> float:
        """How many pixels sideways the steepest ray travels in the farthest plane."""
        sine = min(self.numerical_aperture / self.refractive_index, self.wavelength_in_pixels, 0.9)
        return float(abs(self.value("distances")).max() * sine / (1 - sine**2) ** 0.5)

    @cached_property
    def padded_shape(self) -> tuple[int, ...]:
        """Little light takes the steepest ray, so the border is somewhat narrower than that."""
        sides = self.frames_shape[1:]
        return tuple(
            next_fast_len(n + 16 + ceil(min(1.5 * self.reach, n)), real=True) for n in sides
        )

    @property
    def kernel_shape(self) -> tuple[int, ...]:
        """A grid that holds the spread of a point."""
        side = next_fast_len((256 if self._is_wide else 64) + ceil(3 * self.reach), real=True)
        return tuple(n if n < 2 * side else side for n in self.padded_shape)

    @property
    def lens(self) -> Lens:
        scale = self.pixel_size / self.wavelength
        condenser = max(scale * self.condenser, 1e-6)  # a point still has to light one frequency
        aperture = scale * self.numerical_aperture
        return Lens(self.wavelength_in_pixels, aperture, condenser, self.spherical_aberration)

    @property
    def passband(self) -> float:
        """The finest detail that the direct light carries to the camera, in cycles a pixel."""
        _, aperture, condenser, _ = self.lens
        return min(aperture + min(condenser, aperture), 0.5)

    def transfer(self, shape: tuple[int, ...]) -> Transfer:
        """The planes' filters on a periodic grid, without the drift."""
        return Transfer(self.lens, self.value("distances"), patterns_of(self.sources), shape)

    def mean_filter(self, shape: tuple[int, ...]) -> np.ndarray:
        """C on any periodic grid, with the drift."""
        grid = self.kernel_shape if shape == self.padded_shape else shape
        return self.with_own_drift(on_finer_grid(self.transfer(grid).mean, shape))

    @property
    def _is_wide(self) -> bool:
        """Whether the source reaches the pupil's edge. The kernels then have long tails."""
        return self.sources is not None or self.condenser > WIDE * self.numerical_aperture

    @cached_property
    def _transfer(self) -> Transfer:
        return self.transfer(self.kernel_shape)

    @cached_property
    def _filters(self) -> np.ndarray:
        """C, B·K₀ and the Kₘ, for each plane."""
        transfer = self._transfer
        modes = transfer.modes(is_wide=self._is_wide)
        filters = np.stack([transfer.mean, transfer.blur * modes[0], *modes])
        return self.with_own_drift(on_finer_grid(filters, self.padded_shape))

    @cached_property
    def _blur(self) -> np.ndarray:
        blur = on_finer_grid(self._transfer.blur, self.padded_shape)
        return np.ascontiguousarray(blur[..., : self.padded_shape[1] // 2 + 1])

    def _blurred(self, images: Array, blur: Array) -> Array:
        return irfft2(rfft2(images, self.padded_shape) * blur, self.padded_shape)

    def _spread(self, weights: Array) -> Array:
        """The transpose of `summed`."""
        padded = zeros((len(self.distances), *self.padded_shape), weights)
        padded[..., *self.frame] = weights
        blurred = self._blurred(padded, like(self._blur, weights).conj())
        return namespace(weights).stack([padded, -padded, *[blurred] * (len(self._filters) - 2)])

    @property
    def frame(self) -> tuple[slice, ...]:
        """Where it lies in the padded grid."""
        sides = zip(self.padded_shape, self.frames_shape[1:], strict=True)
        return tuple(slice((wide - n) // 2, (wide - n) // 2 + n) for wide, n in sides)

    @cached_property
    def _edges(self) -> Windows:
        """One window, which is the padded grid, and sees the frame's edges continued."""
        sides = zip(self.padded_shape, self.frame, self.frames_shape[1:], strict=True)
        rows, columns = ((np.arange(wide) - part.start).clip(0, n - 1) for wide, part, n in sides)
        return Windows(rows[None], columns[None], self.frames_shape[1:])


def microscope(model: "Model") -> Microscope:
    """The optics of a model of this instrument, with any free border."""
    return cast(Microscope, model.optics)
