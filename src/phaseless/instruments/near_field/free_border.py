"""A stack of pictures whose object goes on, unknown, past the frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from phaseless.backend import Array, fft2, ifft2, like, resident, to_numpy
from phaseless.optics.base import AS_STATED, SCATTERED
from phaseless.optics.checks import require_shape
from phaseless.stages import Value, Values, linear, plain, shift_ramps, waves_of

from .other_border import OtherBorder
from .seam import joined


@dataclass(frozen=True, eq=False)
class FreeBorder(OtherBorder):
    """The planes of `level` for a field that fills its padded grid, the frame in the middle."""

    by_frame: ClassVar = ("drift", "distances")

    @property
    def field_shape(self) -> tuple[int, ...]:
        return self.level.padded_shape

    @property
    def view(self) -> tuple[slice, ...]:
        sides = zip(self.field_shape, self.level.field_shape, strict=True)
        return tuple(slice((wide - n) // 2, (wide - n) // 2 + n) for wide, n in sides)

    def forward(self, field: Array) -> Array:
        require_shape(field, self.field_shape, "field")
        return self.waves(field, AS_STATED)

    def common(self, field: Value) -> Value:
        return linear(field, self._to_spectrum, self._from_spectrum)

    def waves_from(self, common: Value, values: Values) -> Value:
        transfer = like(self._transfer, plain(common))
        spectra = linear(common, lambda one: one * transfer, self._back)
        return waves_of(self.level.in_moved_planes(spectra, values), self.level.field_shape)

    def adjoint(self, frames: Array) -> Array:
        spectrum = self._back(fft2(frames, shape=self.field_shape))
        return self._from_spectrum(spectrum, overwrite=True)

    def _back(self, spectra: Array) -> Array:
        """From the planes to the object."""
        spectra = spectra * resident(self._conjugate, spectra)
        return spectra[0] if len(spectra) == 1 else spectra.sum(axis=0)

    def _to_spectrum(self, field: Array) -> Array:
        return fft2(joined(field + 0j, self.view), overwrite=True)

    def _from_spectrum(self, spectrum: Array, *, overwrite: bool = False) -> Array:
        return joined(ifft2(spectrum, overwrite=overwrite), self.view)

    @cached_property
    def exposure(self) -> np.ndarray:
        """Only a part of the light that the border scatters reaches the detector."""
        exposure = np.full(self.field_shape, SCATTERED, np.float32)
        exposure[self.view] = 1
        return len(self.level.distances) * exposure

    def with_value(self, name: str, value: np.ndarray) -> Self:
        return type(self)(self.level.with_value(name, value))

    @cached_property
    def _transfer(self) -> np.ndarray:
        """It also moves the frame to the corner, where the transforms pad and crop."""
        corner = np.array([[part.start for part in self.view]])
        transfer = to_numpy(self.level.transfer)
        return np.asarray(transfer * shift_ramps(self.field_shape, -corner, transfer))

    @cached_property
    def _conjugate(self) -> np.ndarray:
        return to_numpy(self._transfer).conj()
