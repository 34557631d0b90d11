"""Coded diffraction: the far field of the object behind each of several known masks."""

from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from phaseless.backend import (
    Array,
    fft2,
    ifft2,
    in_threads,
    like,
    median,
    namespace,
    power,
    to_numpy,
)
from phaseless.errors import InputError
from phaseless.optics.base import Optics
from phaseless.optics.checks import complex_array, require_shape
from phaseless.optics.zero_frequency import band_of_object, centered_like_masks, tilt_note
from phaseless.records import storable

_AXES = (-2, -1)
_SPECKLE_MEDIAN = 0.69  # of its mean
# Behind masks that leave 0.4 of the light in the zero order, message passing stalls in good light.
_LEAST_SCRAMBLED = 0.75


@storable
@dataclass(frozen=True, eq=False)
class CodedDiffraction(Optics):
    """Frame s is the unitary Fourier transform of ``masks[s] * field``.

    Parameters
    ----------
    masks : (S, H, W) array
        The complex transmission of each mask. One ``(H, W)`` mask means one frame.
    centered : bool, optional
        Where a frame has its zero frequency: at ``[H//2, W//2]`` if True, as a camera sees it,
        and at ``[0, 0]`` if False. Left out, `forward` acts as for False, and `reconstruct` finds
        the convention from the data.
    detector_shape : (M, N), optional
        The size of a frame, if the detector samples the pattern more finely than the masks do.
    pixel_size : float, optional
        The masks' pixel in metres. It is only passed on to the result.
    """

    masks: Array
    centered: bool | None = None
    detector_shape: tuple[int, int] | None = None
    pixel_size: float | None = None

    operands: ClassVar = ("masks", "coverage")

    def __post_init__(self) -> None:
        masks = complex_array(self.masks, "masks", (2, 3))
        object.__setattr__(self, "masks", masks.reshape(-1, *masks.shape[-2:]))
        detector = self.detector_shape
        if detector is not None and (
            len(detector) != 2 or np.less(detector, self.field_shape).any()
        ):
            raise InputError(f"The detector, {detector}, must be as large as the masks or larger.")

    @property
    def field_shape(self) -> tuple[int, ...]:
        return tuple(self.masks.shape[1:])

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return len(self.masks), *(self.detector_shape or self.field_shape)

    @cached_property
    def coverage(self) -> Array:
        """The diagonal of AᴴA: the power that the masks pass at each pixel."""
        return sum(power(mask) for mask in self.masks)

    @cached_property
    def scrambles(self) -> bool:
        """Whether the masks spread a good share of the light evenly over the detector."""
        medians = sum(in_threads(lambda mask: median(power(fft2(mask))), self.masks))
        return medians > _SPECKLE_MEDIAN * _LEAST_SCRAMBLED * float(self.coverage.mean())

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        require_shape(field, self.field_shape, "field")
        frames = fft2(
            like(self.masks, field) * field[..., None, :, :],
            shape=self.frames_shape[1:],
            overwrite=True,
        )
        return namespace(frames).fft.fftshift(frames, axes=_AXES) if self.centered else frames

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self.frames_shape, "frames")
        xp = namespace(frames)
        waves = ifft2(xp.fft.ifftshift(frames, axes=_AXES) if self.centered else frames)
        height, width = self.field_shape
        return xp.sum(waves[..., :height, :width] * like(self.masks, frames).conj(), axis=-3)

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        part = copy(self)  # blank masks are valid among others, so they are not checked again
        vars(part).clear()
        vars(part).update({field.name: getattr(self, field.name) for field in fields(self)})
        vars(part)["masks"] = self.masks[frames]
        return part

    @property
    def has_real_masks(self) -> bool:
        return not self.masks.imag.any()

    @property
    def field_pixel(self) -> float | None:
        return self.pixel_size

    @property
    def is_centered(self) -> bool | None:
        return self.centered

    def with_centered(self, centered: bool) -> Self:
        return replace(self, centered=centered)

    def find_centered(self, frames: np.ndarray, valid: np.ndarray) -> bool | None:
        return centered_like_masks(frames, valid, to_numpy(self.masks))

    def likely_band(self, frames: np.ndarray, valid: np.ndarray, *, either: bool) -> np.ndarray:
        if self.detector_shape is not None:
            return super().likely_band(frames, valid, either=either)
        return band_of_object(frames, valid, to_numpy(self.masks), either=either)

    @property
    def causes(self) -> str:
        return (
            "masks that are not those of these frames, or are transposed, mirrored or of another "
            "depth; crosstalk between the modulator's pixels; or frames in another order"
        )

    def unmeasurable(self, field: Array) -> list[str]:
        return tilt_note(field * self.coverage**0.5, self.frames_shape[1:])


def random_masks(count: int, shape: tuple[int, int], seed: int = 0) -> np.ndarray:
    """`count` phase masks whose pixels are drawn evenly from {1, i, −1, −i}."""
    if count < 1 or len(shape) != 2 or min(shape) < 1:
        raise InputError(f"Cannot make {count} masks of shape {shape}: give positive sizes.")
    quarter_turns = np.array([1, 1j, -1, -1j], np.complex64)
    return quarter_turns[np.random.default_rng(seed).integers(4, size=(count, *shape))]
