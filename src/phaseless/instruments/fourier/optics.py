"""Fourier ptychography: pictures through a weak lens, each under light from another direction."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from math import ceil, isfinite, prod
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import scipy.fft

from phaseless.backend import (
    Array,
    fft2,
    ifft2,
    is_numpy,
    like,
    namespace,
    once_per_device,
    phasor,
    resident,
    single,
    to_numpy,
    zeros,
)
from phaseless.errors import InputError
from phaseless.optics.base import AS_STATED, TileSize
from phaseless.optics.checks import complex_array, require_shape, unmasked
from phaseless.optics.propagation import checked_length
from phaseless.optics.pupils import aperture, regridded
from phaseless.optics.scanning import Scanning
from phaseless.records import storable
from phaseless.stages import (
    Value,
    Values,
    add,
    intensity,
    linear,
    on_device,
    plain,
    product,
    reshaped,
    scaled,
)

from .led_array import sines, tangents
from .shifted_pupils import ShiftedPupils, terms_of

if TYPE_CHECKING:
    from phaseless.model import Model

_SPARE = 1.05  # of the synthetic aperture, for directions that turn out to be a little wider
_MARGIN = 2.0  # in widths λ/NA of the lens's point-spread function
_IN_MARGIN = 0.1  # of the view's exposure
_MOST_CYCLES = 1.0  # of the aperture in a camera's pixel, which then spans the lens's whole focus
# A square's corners stand for a wide LED, in its RMS widths outward and sideways. The square is
# turned so that they cross the aperture's edge one by one, in even steps.
_CORNERS = (3 + 1j) / 5**0.5 * 1j ** np.arange(4)
_TILE_MARGIN, _TILE_SIDE = 3, 20  # widths of a point's picture, and margins


@storable
@dataclass(frozen=True, eq=False)
class FourierPtychography(Scanning):
    """Frame s is the picture of the object lit by ``exp(2πi·directions[s]·(row, column)/λ)``.

    The field covers the frames' view in pixels that are `upsampling` times smaller. `forward`
    repeats it beyond that view; `reconstruct` leaves what lies there unknown.

    Parameters
    ----------
    directions : (S, 2) array
        The sines of each plane wave's angles, down and across.
    wavelength, pixel_size : float
        In metres. The pixel is the camera's, at the object.
    numerical_aperture : float
    pupil : (h, w) array, optional
        What the lens multiplies a frame's spectrum by, with zero frequency at ``[h//2, w//2]``.
        Only the part within the aperture counts. Left out, it is 1. Its sides are `subpixels`
        times a frame's.
    shape : (h, w), optional
        The size of a frame. `reconstruct` fills it in.
    upsampling : int, optional
        Left out, it is the least that holds the synthetic aperture.
    stray_light : (S,) array, optional
        What each direction adds to all pixels of its frame.
    curvature : float, optional
        Of the LEDs' waves over the view: one over their distance, in 1/m, or 0 for plane waves.
        Left out, `reconstruct` may find it.
    subpixels : int, optional
        The points each way at which a camera's pixel gathers light. Left out, it is 1 for pixels
        of up to λ/(2·NA), and else as many as hold the aperture. With several, `forward` has an
        axis for them before the frames', and their intensities add up.
    led_width : float, optional
        The RMS spread of one LED's directions, each way. Left out, `reconstruct` may find it. Four
        points stand for such an LED, and share that axis with the subpixels.
    """

    directions: Array
    _: KW_ONLY
    wavelength: float
    pixel_size: float
    numerical_aperture: float
    pupil: Array | None = None
    shape: tuple[int, int] | None = None
    upsampling: int | None = None
    stray_light: Array | None = None
    curvature: float | None = None
    subpixels: int | None = None
    led_width: float | None = None

    is_bright_field: ClassVar[bool] = True
    by_frame: ClassVar = ("places", "stray_light")
    _kept: ClassVar = ("margin", "exposures", "probe_modes")
    margin: ClassVar[int] = 0
    """The subpixels by which the field goes on past the view."""
    exposures: ClassVar[Any] = None
    """What each frame's light is multiplied by, if the frames were too."""

    def __post_init__(self) -> None:
        directions = unmasked(self.directions, "directions").astype(float)
        if directions.ndim != 2 or directions.shape[1] != 2 or not directions.size:
            raise InputError(f"The directions must be (frames, 2), not {directions.shape}.")
        if not (np.hypot(*directions.T) < 1).all():
            raise InputError("The directions must be sines of angles, so each is shorter than 1.")
        if not 0 < self.numerical_aperture < 2:
            raise InputError(f"A numerical aperture cannot be {self.numerical_aperture}.")
        if not isfinite(self.curvature or 0):
            raise InputError(f"A wave's curvature cannot be {self.curvature}.")
        if not 0 <= (self.led_width or 0) < self.numerical_aperture:
            raise InputError(f"An LED's width must be below the aperture, not {self.led_width}.")
        values: dict[str, Any] = {
            "directions": directions,
            "wavelength": checked_length(self.wavelength, "wavelength"),
            "pixel_size": checked_length(self.pixel_size, "pixel size"),
            "numerical_aperture": float(self.numerical_aperture),
        }
        for name in ("upsampling", "subpixels"):
            if (count := getattr(self, name)) is not None and (count < 1 or count % 1):
                raise InputError(f"`{name}` must be a whole number above 0, not {count}.")
        cycles = self.numerical_aperture * values["pixel_size"] / values["wavelength"]
        least = 1 if cycles <= 0.5 else ceil(2 * _SPARE * min(cycles, _MOST_CYCLES))
        values["subpixels"] = parts = max(int(self.subpixels or 1), least)
        if self.pupil is not None:
            values["pupil"] = pupil = complex_array(self.pupil, "pupil", (2,))
            values["shape"] = tuple(side // parts for side in pupil.shape)
            if any(side % parts for side in pupil.shape):
                raise InputError(f"The pupil's sides must be {parts} times those of a frame.")
        if self.stray_light is not None:
            values["stray_light"] = to_numpy(self.stray_light).astype(float)
            if values["stray_light"].shape != (len(directions),):
                raise InputError("`stray_light` must have one number for each direction.")
        if (self.upsampling or 0) % parts:
            raise InputError(f"With these pixels, `upsampling` must be a multiple of {parts}.")
        vars(self).update(values)
        vars(self)["upsampling"] = int(self.upsampling or 0) or self._least_upsampling

    @property
    def frames_shape(self) -> tuple[int, ...]:
        if self.shape is None:
            raise InputError("These optics take frames of any size. Give shape=(h, w) to fix it.")
        return len(self.directions), *self.shape

    @property
    def grid(self) -> tuple[int, ...]:
        """A frame with its margins, in subpixels."""
        sides = self._sides
        padded = (scipy.fft.next_fast_len(n + 2 * self.margin) for n in sides)
        return tuple(padded) if self.margin else sides

    @property
    def field_shape(self) -> tuple[int, ...]:
        return tuple(self._factor * n for n in self.grid)

    @property
    def field_pixel(self) -> float:
        return self._pitch / self._factor

    @property
    def radius(self) -> float:
        """Of the aperture, in cycles for each subpixel."""
        return self.numerical_aperture * self._pitch / self.wavelength

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        if self.shape is None:
            return self.sized([n // self.upsampling for n in field.shape[-2:]]).forward(field)
        require_shape(field, self.field_shape, "field")
        return self.waves(field + 0j, AS_STATED)

    def common(self, field: Value) -> Value:
        return linear(field, self._spectrum, self._field)

    def waves_from(self, spectrum: Value, values: Values) -> Value:
        moved = self
        for name in {"places", "radius", "led_width"} & values.keys():
            moved = moved.with_value(name, plain(values[name]))
        terms = self._terms(plain(spectrum))
        if "probe" in values:
            terms = terms_of(on_device(values["probe"], plain(spectrum)))
        spectra = moved._shifted.stage(spectrum, terms, moved._points(values), values.get("radius"))
        pictures = linear(spectra, moved._pictures, moved._spectra)
        return linear(pictures, moved._parted, moved._joined)

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        if self.shape is None:
            return self.sized(frames.shape).adjoint(frames)
        require_shape(frames, (self._modes,) * (self._modes > 1) + self.frames_shape, "frames")
        spectra = self._spectra(self._joined(frames))
        return self._field(self._shifted.by_spectrum(spectra, self._terms(frames)))

    def summed(self, values: Array) -> Array:
        return values.sum(axis=-4) if self._modes > 1 else values

    def light(self, waves: Value, values: Values = AS_STATED) -> Value:
        light = intensity(waves, has_modes=self._modes > 1)
        if (stray := values.get("stray_light", self.stray_light)) is None:
            return light
        stray = stray if self.exposures is None else scaled(stray, self.exposures)
        return add(light, on_device(reshaped(stray, (-1, 1, 1)), plain(waves)))

    def value(self, name: str) -> np.ndarray:
        if name in ("radius", "led_width"):
            return np.array(getattr(self, name) or 0.0)
        if name != "stray_light":
            return super().value(name)
        return np.zeros(len(self.directions)) if self.stray_light is None else self.stray_light

    def with_value(self, name: str, value: np.ndarray) -> Self:
        if name == "radius":
            return self.changed(numerical_aperture=float(value) * self.wavelength / self._pitch)
        if name == "led_width":
            return self.changed(led_width=float(value))
        if name != "stray_light":
            return super().with_value(name, value)
        return self.changed(stray_light=value.clip(min=0))

    def modulus(self, waves: Array) -> Array:
        return self.light(waves) ** 0.5

    def gram(self, field: Array) -> Array:
        if self.margin:
            return super().gram(field)
        return self._field(self._spectrum(field) * resident(self.spectral_coverage, field))

    @cached_property
    def spectral_coverage(self) -> np.ndarray:
        """The power with which the frames see each frequency of the object."""
        ones = np.ones(self.field_shape, np.complex64)
        terms = self._terms(ones)
        return np.asarray(self._shifted.by_spectrum(self._shifted.passed(ones, terms), terms).real)

    def preconditioned(self, by_field: Array, modes: Array, damping: float) -> Array:
        coverage = resident(self.spectral_coverage, by_field)
        least = damping * coverage.max() / len(self.directions) ** 0.5
        return self._field(self._spectrum(by_field) / ((1 - damping) * coverage + least))

    def windows_power(self, field: Array) -> Array:
        spectrum, clear = self._spectrum(field), 0 * self._terms(field)
        clear[0] = 1
        by_terms = self._shifted.by_lens(self._shifted.passed(spectrum, clear), spectrum, clear)[0]
        return by_terms[0].real

    def select(self, frames: slice | np.ndarray) -> Self:
        """The optics of some of the frames."""
        names = ("directions", "stray_light", "exposures")
        arrays = {name: getattr(self, name) for name in names}
        return self.changed(
            **{n: None if one is None else one[frames] for n, one in arrays.items()}
        )

    def compact(self) -> Self:
        return self.changed(upsampling=min(self._split * self._factor, self._least_upsampling))

    @property
    def least_group(self) -> int:
        return 4 * prod(self.field_shape)  # each group of a sweep transforms the whole field

    def sized(self, shape: Any) -> Self:
        return self if self.shape else self.changed(shape=(shape[-2], shape[-1]))

    def with_shape(self, shape: tuple[int, ...]) -> Self:
        """The same lens and array for a view of another size."""
        twin = self.changed(shape=shape)
        modes = regridded(self.probe_modes[0], twin.grid)[None]
        return twin.changed(probe_modes=modes) if self.pupil is None else twin.with_probe(modes)

    def seen_from(self, place: np.ndarray) -> Self:
        """For a view whose middle lies so far down and across, in heights of the LED array."""
        moved = self.changed(directions=sines(tangents(self.directions) + place))
        return moved.changed(upsampling=max(self._split * self._factor, moved._least_upsampling))

    @property
    def tile_size(self) -> TileSize:
        width = ceil(self.wavelength / self.numerical_aperture / self.pixel_size)  # of a point
        margin = max(_TILE_MARGIN * width, 8)
        return TileSize(_TILE_SIDE * margin, margin, is_better=True)

    def of_tile(self, shape: tuple[int, ...]) -> Self:
        return self.framed().with_shape(shape)

    def check(self) -> None:
        """Refuse lengths that no working instrument has."""
        stated = f"a wavelength of {self.wavelength:g} m and a pixel of {self.pixel_size:g} m"
        if (
            not 2 / min(self.frames_shape[1:])
            < (cycles := self._split * self.radius)
            <= _MOST_CYCLES
        ):
            raise InputError(
                f"With {stated}, the aperture passes {cycles:.2g} cycles a pixel, where it "
                "must lie between two a frame and 1. Is that the camera's pixel at the object?"
            )
        if np.hypot(*self.directions.T).min() > self.numerical_aperture:
            raise InputError("No direction lies within the aperture, so no frame is bright.")
        if self._factor < self._span:
            raise InputError(
                f"With `upsampling={self.upsampling}` the field cannot hold the synthetic "
                f"aperture. Give {self._split * ceil(self._span)} or more, or leave it out."
            )
        if np.linalg.matrix_rank(self.directions - self.directions[0]) < 2:
            raise InputError("Fourier ptychography needs three directions that are not on a line.")

    def in_unit(self, unit: float) -> Self:
        return (
            self if self.stray_light is None else self.changed(stray_light=self.stray_light / unit)
        )

    @cached_property
    def probe_modes(self) -> np.ndarray:
        """The pupil on the `grid`, continued beyond the aperture; zero frequency at the corner."""
        if self.pupil is None:
            return np.ones((1, *self.grid), np.complex64)
        return regridded(np.fft.ifftshift(self.pupil), self.grid, within=self.radius)[None]

    @property
    def shown_probe(self) -> tuple[np.ndarray, str]:
        return np.asarray(self.with_probe(self.probe_modes).pupil)[None], "Pupil"

    def with_probe(self, modes: np.ndarray) -> Self:
        shape = self._sides
        pupil = np.fft.fftshift(regridded(modes[0], shape) * aperture(shape, self.radius))
        return self.changed(pupil=pupil, probe_modes=single(modes, 1j))

    @property
    def places(self) -> np.ndarray:
        """The frequency of the object that each frame has at its own zero."""
        return np.asarray(-self.directions * self._pitch / self.wavelength * self.grid)

    def with_places(self, places: np.ndarray) -> Self:
        return self.changed(directions=-places * self.wavelength / self._pitch / self.grid)

    def widened(self) -> Self | None:
        return None if self.margin else self.with_margin(ceil(_MARGIN / self.radius))

    def framed(self) -> Self:
        return self.with_margin(0) if self.margin else self

    @property
    def view(self) -> tuple[slice, ...]:
        first = self._factor * self.margin
        return tuple(slice(first, first + self._factor * n) for n in self._sides)

    @property
    def spherical_phase(self) -> np.ndarray:
        """Over the field, of a wave whose source lies 1 m before the middle of the view."""
        return np.asarray(np.add.outer(*self._spherical_phases))

    @property
    def exposure(self) -> np.ndarray | None:
        if not self.margin:
            return None
        exposure = np.full(self.field_shape, _IN_MARGIN, np.float32)
        exposure[self.view] = 1
        return exposure * self.spectral_coverage.max()

    @property
    def bright_frames(self) -> np.ndarray:
        return np.asarray(np.hypot(*self.directions.T) < self.numerical_aperture)

    def due_light(self, light: np.ndarray) -> np.ndarray:
        """Known only well within the aperture, since the directions may be off."""
        is_inner = np.hypot(*self.directions.T) < self.numerical_aperture / 2
        return np.where(is_inner, np.nanmax(light) / 2, np.nan)

    @property
    def causes(self) -> str:
        return (
            "directions in another order than the frames, or far off; a wrong numerical aperture, "
            "wavelength or pixel size; an object that is too thick, or far from the focus"
        )

    def unmeasurable(self, field: Array) -> list[str]:
        return [
            "A tilt of the phase acts like a shift of all directions, and with those negated the "
            "opposite phase would fit just as well."
        ]

    @property
    def _span(self) -> float:
        """The synthetic aperture's width, in cycles for each subpixel."""
        sine = abs(self.directions).max() + self.numerical_aperture
        return float(2 * sine * self._pitch / self.wavelength)

    @property
    def _factor(self) -> int:
        """The field's pixels along a subpixel."""
        assert self.upsampling is not None
        return self.upsampling // self._split

    @property
    def _least_upsampling(self) -> int:
        return self._split * ceil(_SPARE * self._span)

    @property
    def _split(self) -> int:
        assert self.subpixels is not None
        return self.subpixels

    @property
    def _pitch(self) -> float:
        return self.pixel_size / self._split

    @property
    def _sides(self) -> tuple[int, ...]:
        """Of a frame, in subpixels."""
        return tuple(self._split * n for n in self.frames_shape[1:])

    @property
    def _modes(self) -> int:
        """The waves whose intensities add up in a pixel."""
        return self._split**2 * (len(_CORNERS) if self.led_width else 1)

    def _points(self, values: Values) -> Value:
        """The `places` of all LEDs' first points, then of their second, and so on."""
        places = values.get("places", self.places)
        if not self.led_width:
            return places
        corners = _CORNERS[:, None] * np.exp(1j * np.arctan2(*self.directions.T))
        steps = np.stack([corners.imag, corners.real], -1) * self._pitch / self.wavelength
        steps *= self.grid
        spread = product(values.get("led_width", self.value("led_width")), steps)
        return reshaped(add(places, spread), (-1, 2))

    def _parted(self, pictures: Array) -> Array:
        """With an axis in front for the modes, if there are several."""
        if (parts := self._split) > 1:
            samples = [pictures[:, i::parts, j::parts] for i, j in np.ndindex(parts, parts)]
            pictures = namespace(pictures).stack(samples)
        return pictures.reshape(-1, *self.frames_shape) if self._modes > 1 else pictures

    def _joined(self, waves: Array) -> Array:
        """The inverse of `_parted`."""
        parts = self._split
        waves = waves.reshape(parts**2, -1, *waves.shape[-2:])
        if parts == 1:
            return waves[0]
        pictures = zeros((waves.shape[1], *self._sides), waves)
        for samples, (i, j) in zip(waves, np.ndindex(parts, parts), strict=True):
            pictures[:, i::parts, j::parts] = samples
        return pictures

    def with_margin(self, margin: int) -> Self:
        twin = self.changed(margin=margin)
        vars(twin)["probe_modes"] = regridded(self.probe_modes[0], twin.grid)[None]
        return twin

    def _spectrum(self, field: Array) -> Array:
        return fft2(field * resident(self._wave, field) if self.curvature else field)

    def _field(self, spectrum: Array) -> Array:
        field = ifft2(spectrum)
        return field * resident(self._wave, field).conj() if self.curvature else field

    @cached_property
    def _wave(self) -> np.ndarray:
        curvature = float(self.curvature or 0)  # NumPy's own would raise the precision
        return np.outer(*(phasor(curvature * one) for one in self._spherical_phases))

    @property
    def _spherical_phases(self) -> list[np.ndarray]:
        sides = zip(self.field_shape, self.view, strict=True)
        ways = (self.field_pixel * (np.arange(n) - (one.start + one.stop) / 2) for n, one in sides)
        return [single(np.pi / self.wavelength * way**2) for way in ways]

    def _pictures(self, spectra: Array) -> Array:
        """The frames' waves. This overwrites the `spectra`."""
        if not is_numpy(spectra):
            return ifft2(spectra)[self._frame]
        # Neither the columns beyond the aperture nor the rows of the margins need a transform.
        for columns in self._open_columns:
            _in_place(scipy.fft.ifft, spectra[..., columns], -2)
        _in_place(scipy.fft.ifft, spectra[self._frame[:2]], -1)
        return np.ascontiguousarray(spectra[self._frame])

    def _spectra(self, waves: Array) -> Array:
        """The conjugate transpose of `_pictures`, within the aperture."""
        spectra = zeros((len(waves), *self.grid), waves)
        spectra[self._frame] = waves
        if not is_numpy(spectra):
            return fft2(spectra)
        _in_place(scipy.fft.fft, spectra[self._frame[:2]], -1)
        for columns in self._open_columns:
            _in_place(scipy.fft.fft, spectra[..., columns], -2)
        return spectra

    @cached_property
    def _frame(self) -> tuple[slice, ...]:
        """The part of the `grid` that the camera sees, for a stack of frames."""
        return slice(None), *(slice(self.margin, self.margin + n) for n in self._sides)

    @cached_property
    def _open_columns(self) -> tuple[slice, slice]:
        """The frequencies of either sign that an aperture passes if it moves half a pixel."""
        count = self.grid[1]
        reach = int(count * (self.radius + 0.5 / min(self.grid)) + 0.5)
        return slice(reach + 1), slice(max(count - reach, reach + 1), count)

    @cached_property
    def _shifted(self) -> ShiftedPupils:
        exposures = np.ones(len(self.directions)) if self.exposures is None else self.exposures
        points = self._points(AS_STATED)
        scales = np.resize(exposures / self._modes, len(points)) ** 0.5 / self._factor
        return ShiftedPupils(self.grid, self.radius, self.field_shape, points, scales)

    @once_per_device
    def _terms(self, reference: Array) -> Array:
        return terms_of(like(self.probe_modes, reference))


def _in_place(transform: Callable[..., np.ndarray], view: np.ndarray, axis: int) -> None:
    result = transform(view, axis=axis, norm="ortho", overwrite_x=True)
    if not np.may_share_memory(result, view):  # SciPy need not overwrite
        view[...] = result


def fourier(model: "Model") -> FourierPtychography:
    """The optics of a model of this instrument."""
    return cast(FourierPtychography, model.optics)
