"""Lensless holography and defocus stacks."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from math import ceil
from typing import ClassVar, Self

import numpy as np
from scipy.fft import next_fast_len

from phaseless.backend import Array, fft2, ifft2, like, namespace
from phaseless.errors import InputError
from phaseless.records import storable

from .checks import complex_array, require_shape
from .propagation import check_geometry, checked_length, farthest_stray, transfer_function


@storable
@dataclass(frozen=True, eq=False)
class NearField:
    """Frame s is ``masks[s] * field`` after travelling ``distances[s]`` through free space.

    Beyond the frame the field is taken to continue at the mean of its outer eighth, so an empty
    beam stays flat and nothing wraps around.

    Parameters
    ----------
    distances : float or sequence of float
        From the object to each frame, in metres; positive is downstream. Negating them all
        conjugates the object and fits just as well.
    wavelength, pixel_size : float
        In metres, in the medium and at the object.
    masks : (S, H, W) or (H, W) array, optional
        Complex transmissions at the object. One mask, or one distance, serves all frames.
    shape : (H, W), optional
        The size of a frame. Left out, it is that of the masks or of whatever array is passed.
    """

    distances: Array
    _: KW_ONLY
    wavelength: float
    pixel_size: float
    masks: Array | None = None
    shape: tuple[int, int] | None = None

    is_bright_field: ClassVar[bool] = True
    operands: ClassVar = ("masks", "_transfer", "_rim")

    def __post_init__(self) -> None:
        distances = np.atleast_1d(np.array(self.distances, float))
        if distances.ndim != 1 or not distances.size or not np.isfinite(distances).all():
            raise InputError(f"The distances must be lengths in metres, not {self.distances}.")
        fields = {
            "distances": distances,
            "wavelength": checked_length(self.wavelength, "wavelength"),
            "pixel_size": checked_length(self.pixel_size, "pixel size"),
        }
        if self.masks is not None:
            masks = complex_array(self.masks, "masks", (2, 3))
            masks = masks.reshape(-1, *masks.shape[-2:])
            if 1 != len(masks) != len(distances) != 1:
                raise InputError(f"There are {len(masks)} masks for {len(distances)} distances.")
            if self.shape is not None and tuple(self.shape) != masks.shape[1:]:
                raise InputError(f"The masks are {masks.shape[1:]}, but the shape is {self.shape}.")
            distances = np.resize(distances, max(len(masks), len(distances)))
            fields |= {"distances": distances, "masks": masks, "shape": tuple(masks.shape[1:])}
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @property
    def field_shape(self) -> tuple[int, ...]:
        if self.shape is None:
            raise InputError("These optics take frames of any size. Give shape=(H, W) to fix it.")
        return tuple(self.shape)

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return len(self.distances), *self.field_shape

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        if self.shape is None:
            return self.sized(field.shape).forward(field)
        require_shape(field, self.field_shape, "field")
        height, width = self.shape
        waves = field[..., None, :, :] + 0j
        if self.masks is not None:
            waves = like(self.masks, waves) * waves
        surround = (waves * like(self._rim, waves)).sum(axis=(-2, -1), keepdims=True)
        spectrum = fft2(waves - surround, shape=self._padded)
        frames = ifft2(spectrum * like(self._transfer, waves), overwrite=True)
        return frames[..., :height, :width] + surround

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        if self.shape is None:
            return self.sized(frames.shape).adjoint(frames)
        require_shape(frames, self.frames_shape, "frames")
        height, width = self.shape
        spectrum = fft2(frames + 0j, shape=self._padded) * like(self._transfer, frames).conj()
        if self.masks is None:
            spectrum, frames = (array.sum(axis=-3, keepdims=True) for array in (spectrum, frames))
        waves = ifft2(spectrum, overwrite=True)[..., :height, :width]
        waves = waves + like(self._rim, frames) * (frames - waves).sum(axis=(-2, -1), keepdims=True)
        return namespace(waves).sum(
            waves if self.masks is None else like(self.masks, waves).conj() * waves, axis=-3
        )

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        masks = self.masks if self.masks is None or len(self.masks) == 1 else self.masks[frames]
        part = replace(self, distances=self.distances[frames], masks=masks)
        vars(part).update(_padded=self._padded, _transfer=self._transfer[frames])
        return part

    def sized(self, shape: tuple[int, ...]) -> Self:
        """The optics for frames of this shape, if it was left open."""
        return self if self.shape else replace(self, shape=(shape[-2], shape[-1]))

    def check(self) -> None:
        """Refuse a geometry from which no phase can be had."""
        distance = float(abs(self.distances).max())
        check_geometry(distance, self.wavelength, self.pixel_size, max(self.field_shape))

    @cached_property
    def _padded(self) -> tuple[int, ...]:
        """Room for the waves that leave the frame. Those that stray past all of it are lost."""
        stray = farthest_stray(abs(self.distances).max(), self.wavelength, self.pixel_size)
        return tuple(next_fast_len(n + ceil(min(1.25 * stray + 16, n))) for n in self.field_shape)

    @cached_property
    def _transfer(self) -> np.ndarray:
        reach = tuple(padded - n for padded, n in zip(self._padded, self.field_shape, strict=True))
        geometry = (self.wavelength, self.pixel_size, reach)
        return np.stack([transfer_function(self._padded, z, *geometry) for z in self.distances])

    @cached_property
    def _rim(self) -> np.ndarray:
        """Weights that average the outer eighth of a frame."""
        rim = np.ones(self.field_shape, np.float32)
        down, across = (max(n // 8, 1) for n in rim.shape)
        rim[down:-down, across:-across] = 0
        return rim / rim.sum()
