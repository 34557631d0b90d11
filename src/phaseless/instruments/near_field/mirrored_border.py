"""Pictures through whose edges no light flows, as the direct formulas have them."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, complex_of, dct2, like
from phaseless.optics.checks import require_shape
from phaseless.optics.propagation import cosine_transfer

from .other_border import OtherBorder


@dataclass(frozen=True, eq=False)
class MirroredBorder(OtherBorder):
    """The planes of `level` for a field that goes on past the frame as its own mirror image."""

    has_free_border: ClassVar[bool] = False

    @property
    def field_shape(self) -> tuple[int, ...]:
        return self.level.field_shape

    def forward(self, field: Array) -> Array:
        require_shape(field, self.field_shape, "field")
        return _cosines(_cosines(field + 0j) * like(self._transfer, field), inverse=True)

    def adjoint(self, frames: Array) -> Array:
        cosines = _cosines(frames + 0j) * like(self._transfer, frames).conj()
        return _cosines(cosines.sum(axis=0), inverse=True)

    @cached_property
    def exposure(self) -> np.ndarray:
        return np.full(self.field_shape, len(self.level.distances), np.float32)

    @cached_property
    def _transfer(self) -> np.ndarray:
        lengths = self.level.wavelength, self.level.pixel_size
        return np.stack(
            [cosine_transfer(self.field_shape, z, *lengths) for z in self.level.distances]
        )


def _cosines(field: Array, *, inverse: bool = False) -> Array:
    return complex_of(*(dct2(part, inverse=inverse) for part in (field.real, field.imag)))
