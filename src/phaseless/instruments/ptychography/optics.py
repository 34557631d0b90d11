"""Ptychography: a probe, moved over the object."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import prod
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from scipy import ndimage
from scipy.fft import next_fast_len

from phaseless.backend import (
    Array,
    Windows,
    fft2,
    ifft2,
    like,
    namespace,
    once_per_device,
    power,
    single,
    to_numpy,
)
from phaseless.errors import InputError
from phaseless.optics.base import AS_STATED, WELL_LIT
from phaseless.optics.checks import complex_array, require_shape
from phaseless.optics.propagation import check_geometry, checked_length, transfer_function
from phaseless.optics.scanning import Scanning
from phaseless.optics.zero_frequency import centered_like_beam, centered_like_probe, tilt_note
from phaseless.records import storable
from phaseless.stages import (
    Value,
    Values,
    add,
    illuminated,
    intensity,
    linear,
    on_device,
    plain,
    product,
    reshaped,
    scaled,
    shifted,
    spectrum,
    through_slices,
    tilted,
    waves_of,
)

from .hints import check_hints
from .lattice import check_overlap, checked_positions, light_nearby

if TYPE_CHECKING:
    from phaseless.model import Model

_AXES = (-2, -1)
MOST_MODES, MOST_SLICES = 8, 33
PHASE_SIGNS = {"electrons": 1, "x-rays": -1, "light": 1}
"""Of the phase that matter gives each radiation."""
_LEAST_SIDE = 3  # pixels; the probe's curvature is a second difference
_MOST_SHIFTED = 1 << 22  # pixels of probes that are held at once for their coverage
_CENTRING = (
    lambda waves: namespace(waves).fft.fftshift(waves, axes=_AXES),
    lambda waves: namespace(waves).fft.ifftshift(waves, axes=_AXES),
)
_transfer = lru_cache(maxsize=2)(transfer_function)


@storable
@dataclass(frozen=True, eq=False)
class Ptychography(Scanning):
    """Frame s is the far or near field of the probe times the object's window at ``positions[s]``.

    Parameters
    ----------
    probe : (h, w) or (modes, h, w) array, or None
        The complex illumination, the size of a frame. With several incoherent modes, `forward`
        has an axis for them before the frames', and their intensities add up. None stands for a
        probe that `reconstruct` is to find.
    positions : (S, 2) array
        Each window's top-left corner as (row, column), in pixels. Fractions are allowed. Without a
        `shape`, negative ones move all by whole pixels, so that they start at 0.
    distance : float, optional
        From the object to the detector, in metres; after Fresnel scaling, for a cone beam. Left
        out, the detector is in the far field.
    wavelength, pixel_size : float, optional
        In metres; needed with a distance. The pixel is the object's.
    centered : bool, optional
        In the far field, as for `CodedDiffraction`.
    shape : (H, W), optional
        The size of the object. Left out, it just holds all windows. If it is given, a window may
        hang over its edge by a quarter, and sees the edge continued.
    modes : int, optional
        How many incoherent modes `reconstruct` gives the probe. Left out, the frames decide.
    window : (h, w), optional
        The size of a frame, if there is no probe to tell it. `reconstruct` fills it in.
    probe_diameter, defocus : float, optional
        In metres: hints for the search of a far-field probe, which never needs them.
    stray_light : (h, w) array, optional
        A haze that every frame gets beside the waves' light, in its units and its centring.
        It changes with the dose, so `reconstruct` finds it anew unless ``refine=False``.
    pointing : (S, 2) array, optional
        The probe's tilt in each frame, as the pixels by which it moves a far-field pattern.
    radiation : "electrons", "x-rays" or "light", optional
        It tells the sign of matter's phase, which the far field of an unknown probe leaves open.
    thickness : float, optional
        Of a sample that is deeper than the focus, in metres. Its slices lie evenly from one face to
        the other. The probe is that on the first, and any `distance` counts from the last.
    slices : int, optional
        Their number. Left out, held-out pixels choose it.
    """

    probe: Array
    positions: Array
    distance: float | None = None
    wavelength: float | None = None
    pixel_size: float | None = None
    centered: bool | None = None
    shape: tuple[int, int] | None = None
    modes: int | None = None
    window: tuple[int, int] | None = None
    stray_light: Array | None = None
    pointing: Array | None = None
    radiation: str | None = None
    probe_diameter: float | None = None
    defocus: float | None = None
    thickness: float | None = None
    slices: int | None = None

    by_frame: ClassVar = ("places", "pointing")
    _kept: ClassVar = ("unpadded",)
    unpadded: ClassVar[tuple[int, ...] | None] = None
    """The object's size, if the field goes on past it where no window reaches."""

    def __post_init__(self) -> None:
        values: dict[str, Any] = {}
        if self.probe is not None:
            probe = complex_array(self.probe, "probe", (2, 3))
            values["probe"] = probe[0] if probe.shape[:-2] == (1,) else probe
            values["window"] = probe.shape[-2:]
        least = len(probe) if np.ndim(self.probe) == 3 else 1
        if self.modes is not None and not (
            isinstance(self.modes, Integral) and least <= self.modes <= max(MOST_MODES, least)
        ):
            raise InputError(
                f"`modes` must be a whole number from {least} to {MOST_MODES}, not {self.modes}."
            )
        window = values.get("window", self.window)
        if self.stray_light is not None:
            values["stray_light"] = stray = single(to_numpy(self.stray_light))
            is_frame = stray.ndim == 2 and stray.shape == tuple(window or stray.shape)
            if not (is_frame and (np.isfinite(stray) & (stray >= 0)).all()):
                raise InputError("`stray_light` must be one frame, finite and nowhere negative.")
            values["window"] = window = stray.shape
        values["positions"], values["shape"] = checked_positions(self.positions, window, self.shape)
        if self.pointing is not None:
            values["pointing"] = pointing = to_numpy(self.pointing).astype(float)
            if pointing.shape != values["positions"].shape or not np.isfinite(pointing).all():
                raise InputError("`pointing` must be a finite row and column for each position.")
        if self.radiation not in (None, *PHASE_SIGNS):
            raise InputError(
                f"`radiation=...` is electrons, x-rays or light, and not {self.radiation!r}."
            )
        if self.distance is not None:
            checked_length(abs(self.distance), "distance")
            values["wavelength"] = checked_length(self.wavelength, "wavelength")
            values["pixel_size"] = checked_length(self.pixel_size, "pixel size")
            values["distance"], values["centered"] = float(self.distance), False
        vars(self).update(values)
        self._check_slices()

    def _check_slices(self) -> None:
        if self.thickness is not None:
            checked_length(self.thickness, "thickness")
            if not (self.wavelength and self.pixel_size):
                raise InputError("A `thickness=...` needs the wavelength and the pixel size.")
        if self.slices is None:
            return
        if not (isinstance(self.slices, Integral) and 1 <= self.slices <= MOST_SLICES):
            raise InputError(
                f"`slices=...` must be a whole number from 1 to {MOST_SLICES}, not {self.slices}."
            )
        if self.slices > 1 and self.thickness is None:
            raise InputError("Slices need the sample's `thickness=...`.")

    @property
    def field_shape(self) -> tuple[int, ...]:
        if self.shape is None:
            raise InputError("Without a probe, the size of the frames is unknown. Give `window`.")
        return tuple(self.shape)

    @property
    def frames_shape(self) -> tuple[int, ...]:
        if self.window is None:
            raise InputError("Without a probe, the size of the frames is unknown. Give `window`.")
        return len(self.positions), *self.window

    @property
    def is_bright_field(self) -> bool:
        return self.distance is not None

    @property
    def is_scanned(self) -> bool:
        return len(self.positions) > 1

    @property
    def is_thick(self) -> bool:
        return self.thickness is not None and self.slices != 1

    @property
    def is_blind(self) -> bool:
        """Whether the probe is still to be found."""
        return self.probe is None

    @property
    def is_complete(self) -> bool:
        return not self.is_blind

    @property
    def coverage(self) -> Array:
        """The diagonal of AᴴA: the probe's power summed over the scan."""
        return self.coverage_on(np.empty(0, np.float32))

    def coverage_on(self, reference: Array) -> Array:
        total, count, xp = 0, len(self.positions), namespace(reference)
        step = -(-_MOST_SHIFTED // prod(self.frames_shape[1:]))
        for first in range(0, count, step):
            part = self.select(slice(first, first + step)) if count > step else self
            light = power(part._probes(reference)).sum(axis=0)
            total += part._windows.add(xp.broadcast_to(light, part.frames_shape))
        return total

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        require_shape(field, self.field_shape, "field")
        if field.ndim > 2:
            return namespace(field).stack([self.forward(one) for one in field])
        return self.waves(field, AS_STATED)

    def waves_from(self, field: Value, values: Values) -> Value:
        """Of a thin object, or of a stack of slices."""
        fractions = add(values["places"], -self._corners) if "places" in values else self._fractions
        if values.keys() & {"probe", *self.by_frame}:
            modes = on_device(values.get("probe", self.probe_modes), plain(field))
            probes = self._by_frame(modes, fractions, values.get("pointing", self.pointing))
        else:
            probes = self._probes(plain(field))
        if plain(field).ndim == 2:
            exits = illuminated(field, self._windows, probes)
        else:
            exits = through_slices(field, self._windows, probes, self._between(field))
        return self._to_detector(reshaped(exits, self._waves_shape), fractions)

    def _between(self, slices: Value) -> Array:
        """The transfer function from each of the `slices` to the next."""
        assert self.thickness is not None
        gap = self.thickness / max(len(plain(slices)) - 1, 1)
        transfer = _transfer(self.frames_shape[1:], gap, self.wavelength, self.pixel_size)
        return like(transfer, plain(slices))

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self._waves_shape, "frames")
        if frames.ndim > len(self._waves_shape):
            return namespace(frames).stack([self.adjoint(one) for one in frames])
        exits = self._from_detector(frames, self._fractions).reshape(-1, *self.frames_shape)
        return self._windows.add_times(exits, self._probes(frames))

    def summed(self, values: Array) -> Array:
        return values.sum(axis=-4) if self._has_modes else values

    def light(self, waves: Value, values: Values = AS_STATED) -> Value:
        light = intensity(waves, has_modes=self._has_modes)
        stray = values.get("stray_light", self.stray_light)
        return light if stray is None else add(light, on_device(stray, plain(light)))

    def value(self, name: str) -> np.ndarray:
        if name == "pointing":
            return 0 * self.places if self.pointing is None else self.pointing
        if name != "stray_light":
            return super().value(name)
        return np.zeros(self.frames_shape[1:]) if self.stray_light is None else self.stray_light

    def with_value(self, name: str, value: np.ndarray) -> Self:
        if name == "pointing":
            return self.changed(pointing=value if value.any() else None)
        if name != "stray_light":
            return super().with_value(name, value)
        return self.changed(stray_light=single(value).clip(min=0) if value.max() > 0 else None)

    def modulus(self, waves: Array) -> Array:
        return super().modulus(waves) if self.stray_light is None else self.light(waves) ** 0.5

    def in_unit(self, unit: float) -> Self:
        return (
            self if self.stray_light is None else self.changed(stray_light=self.stray_light / unit)
        )

    def preconditioned(self, by_field: Array, modes: Array, damping: float) -> Array:
        powers = namespace(modes).broadcast_to(power(modes).sum(axis=0), self.frames_shape)
        coverage = self._windows.add(powers)
        return by_field / ((1 - damping) * coverage + damping * coverage.max())

    def windows_power(self, field: Array) -> Array:
        return self._windows.cut(power(field)).sum(axis=0)

    def propagated(self, waves: np.ndarray, *, backward: bool = False) -> np.ndarray:
        """Waves of one window, taken from the object to the detector or back."""
        return np.asarray((self._from_detector if backward else self._to_detector)(waves, None))

    def select(self, frames: slice | np.ndarray) -> Self:
        """The optics of some of the frames."""
        pointing = None if self.pointing is None else self.pointing[frames]
        return self.changed(positions=self.positions[frames], pointing=pointing)

    @property
    def least_group(self) -> int:
        """Each group also transforms the probe, there and back."""
        return max(super().least_group, 8 * prod(self.frames_shape[1:]))

    def compact(self) -> Self:
        positions = self.positions - np.floor(self.positions.min(axis=0))
        tight = replace(self, positions=positions, shape=None)
        return tight.changed(shape=tight._fast_shape)

    def widened(self) -> Self | None:
        """To a size that transforms fast. Others can take four times as long."""
        if self._fast_shape == self.field_shape:
            return None
        return self.changed(shape=self._fast_shape, unpadded=self.field_shape)

    def framed(self) -> Self:
        return self.changed(shape=self.unpadded, unpadded=None) if self.unpadded else self

    @property
    def view(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.unpadded or self.field_shape))

    @property
    def _fast_shape(self) -> tuple[int, ...]:
        return tuple(next_fast_len(side, real=True) for side in self.field_shape)

    def sized(self, shape: tuple[int, ...]) -> Self:
        return self if self.window else replace(self, window=(shape[-2], shape[-1]))

    def check(self) -> None:
        """Refuse a geometry from which no phase can be had."""
        window = self.frames_shape[1:]
        if min(window) < _LEAST_SIDE:
            raise InputError(
                f"Frames of {window[0]}x{window[1]} pixels are those of a line detector. "
                f"Ptychography needs at least {_LEAST_SIDE} pixels each way."
            )
        if self.distance is not None and self.wavelength and self.pixel_size:
            check_geometry(self.distance, self.wavelength, self.pixel_size, max(window))
        check_overlap(self.positions, window, is_blind=self.is_blind)
        check_hints(self)

    @property
    def probe_modes(self) -> np.ndarray:
        if self.probe is None:
            raise InputError("These optics have no probe yet. `reconstruct` finds it.")
        return np.asarray(self.probe.reshape(-1, *self.probe.shape[-2:]))

    @property
    def likely_modes(self) -> int:
        return self.modes or (2 if self.is_blind else len(self.probe_modes))

    def with_probe(self, modes: np.ndarray) -> Self:
        return self.changed(probe=single(modes[0] if len(modes) == 1 else modes, 1j))

    def with_first_probe(self, frames: np.ndarray, valid: np.ndarray) -> Self:
        """The probe that makes the mean frame and has an even phase there, at a mean power of 1."""
        if not self.is_blind:
            return self
        mean = mean_frame(frames, valid).clip(min=0)
        # A pixel that has counted nothing is dim, not dark.
        beam = (
            np.where(mean > 0, mean, ndimage.gaussian_filter(mean, 2) + 1e-3 * mean.mean()) ** 0.5
        )
        probe = self.propagated(single(beam[None] / np.mean(beam**2) ** 0.5, 1j), backward=True)
        return self.with_probe(probe if self.is_bright_field else np.fft.fftshift(probe, _AXES))

    @property
    def places(self) -> np.ndarray:
        return np.array(self.positions)

    def with_places(self, places: np.ndarray) -> Self:
        return self.changed(positions=places)

    @property
    def field_pixel(self) -> float | None:
        return self.pixel_size

    @property
    def is_centered(self) -> bool | None:
        return self.centered

    def with_centered(self, centered: bool) -> Self:
        stray = self.stray_light
        if stray is not None and self.centered is not None and self.centered != centered:
            stray = np.fft.fftshift(stray) if centered else np.fft.ifftshift(stray)
        return self.changed(centered=centered, stray_light=stray)

    def find_centered(self, frames: np.ndarray, valid: np.ndarray) -> bool | None:
        if self.is_blind:
            return centered_like_beam(mean_frame(frames, valid))
        return centered_like_probe(frames, valid, self.probe_modes)

    def where_lit(self, field: Array, share: float = WELL_LIT) -> Array:
        coverage = self.coverage
        return field * (coverage > share * coverage.max())

    def due_light(self, light: np.ndarray) -> np.ndarray:
        return light_nearby(self.positions, light)

    @property
    def causes(self) -> str:
        causes = (
            "windows that overlap too little; positions that are far off, or in another order "
            "than the frames; a probe that is not that of this scan, or changed during it; "
            "an object that is thicker than the depth of focus"
        )
        return causes + "; a wrong wavelength, pixel size or distance" * self.is_bright_field

    def unmeasurable(self, field: Array) -> list[str]:
        if self.is_bright_field:
            return []
        return tilt_note(field * like(self.coverage, field) ** 0.5, self.frames_shape[1:])

    @property
    def _has_modes(self) -> bool:
        return bool(self.probe.ndim == 3)

    @property
    def _waves_shape(self) -> tuple[int, ...]:
        return *self.probe.shape[:-2], *self.frames_shape

    def _to_detector(self, exits: Value, fractions: Value) -> Value:
        spectra = spectrum(exits)
        if self.distance is None:
            return linear(spectra, *_CENTRING) if self.centered else spectra
        spectra = product(spectra, like(self._transfer, plain(exits)))
        if fractions is not None:  # the detector moves with the probe
            spectra = shifted(spectra, scaled(fractions, -1))
        return waves_of(spectra)

    def _from_detector(self, waves: Array, fractions: np.ndarray | None) -> Array:
        if self.distance is None:
            return ifft2(_CENTRING[1](waves) if self.centered else waves)
        spectra = fft2(waves) * like(self._transfer, waves).conj()
        return ifft2(spectra if fractions is None else shifted(spectra, fractions), overwrite=True)

    def _by_frame(self, modes: Value, fractions: Value, pointing: Value) -> Value:
        """The probes. The windows lie on whole pixels, and they make up the fraction."""
        probes = reshaped(modes, (-1, 1, *self.frames_shape[1:]))
        probes = probes if fractions is None else waves_of(shifted(spectrum(probes), fractions))
        return probes if pointing is None else tilted(probes, pointing)

    @cached_property
    def _corners(self) -> np.ndarray:
        return np.asarray(np.rint(self.positions).astype(int))

    @cached_property
    def _windows(self) -> Windows:
        shape = self.unpadded or self.field_shape
        sides = zip(self._corners.T, self.frames_shape[1:], shape, strict=True)
        rows, columns = (
            (first[:, None] + np.arange(n)).clip(0, end - 1) for first, n, end in sides
        )
        return Windows(rows, columns, self.field_shape)

    @cached_property
    def _fractions(self) -> np.ndarray | None:
        fractions = self.positions - self._corners
        return fractions if fractions.any() else None

    @once_per_device
    def _probes(self, reference: Array) -> Array:
        return self._by_frame(like(self.probe_modes, reference), self._fractions, self.pointing)

    @property
    def _transfer(self) -> np.ndarray:
        return _transfer(self.frames_shape[1:], self.distance, self.wavelength, self.pixel_size)


def ptychography(model: "Model") -> Ptychography:
    """The optics of a model of this instrument."""
    return cast(Ptychography, model.optics)


def mean_frame(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Each pixel's mean over the frames. One that is never valid gets the nearest one's."""
    counts = valid.sum(axis=0)
    nearest = ndimage.distance_transform_edt(
        counts == 0, return_distances=False, return_indices=True
    )
    return np.asarray((frames.sum(axis=0, where=valid) / np.maximum(counts, 1))[*nearest])
