"""Measurements by dense matrices, as on the DOLPHIn poster."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from phaseless.backend import Array
from phaseless.records import storable

from .checks import complex_array, require_shape


@storable
@dataclass(frozen=True, eq=False)
class MatrixOptics:
    """The one frame of an image X is ``left @ X`` or ``left @ X @ rightᴴ``.

    Parameters
    ----------
    left : (M, H) array
    right : (N, W) array, optional
        Without it each column of X is measured alone, and has a global phase of its own unless
        `bounds` make X real.
    width : int, optional
        The width of X if there is no `right`. Left out, `field_shape` is square, but an image or a
        frame of any width is accepted.
    """

    left: Array
    right: Array | None = None
    width: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "left", complex_array(self.left, "left matrix", (2,)))
        if self.right is not None:
            object.__setattr__(self, "right", complex_array(self.right, "right matrix", (2,)))

    @property
    def field_shape(self) -> tuple[int, ...]:
        height = self.left.shape[1]
        return height, (self.width or height) if self.right is None else self.right.shape[1]

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return len(self.left), self.field_shape[1] if self.right is None else len(self.right)

    def forward(self, field: Array) -> Array:
        """The complex field on the detector."""
        require_shape(field, self.sized(field.shape).field_shape, "field")
        waves = self.left @ (field + 0j)
        return waves if self.right is None else waves @ self.right.conj().T

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self.sized(frames.shape).frames_shape, "frames")
        return self.left.conj().T @ (frames if self.right is None else frames @ self.right)

    def gram(self, field: Array) -> Array:
        """``adjoint(forward(field))``, without the detour through the large frame."""
        left, right = self._grams
        return left @ field if right is None else left @ field @ right

    def select(self, frames: slice) -> Self:
        """The optics of some of the frame's rows."""
        return replace(self, left=self.left[frames])

    def sized(self, shape: tuple[int, ...]) -> Self:
        """The optics for an image or a frame of this shape, if it was left open."""
        is_open = self.right is None and self.width is None
        return replace(self, width=shape[-1]) if is_open else self

    @cached_property
    def _grams(self) -> list[Array]:
        return [None if side is None else side.conj().T @ side for side in (self.left, self.right)]
