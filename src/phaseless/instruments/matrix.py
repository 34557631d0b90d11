"""Measurements by dense matrices, as on the DOLPHIn poster."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from phaseless.backend import Array, is_complex, like
from phaseless.optics.base import Optics
from phaseless.optics.checks import complex_array, require_shape
from phaseless.records import storable


@storable
@dataclass(frozen=True, eq=False)
class MatrixOptics(Optics):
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

    operands: ClassVar = ("left", "right", "_left_gram", "_right_gram")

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
        waves = like(self.left, field) @ (field + 0j)
        return waves if self.right is None else waves @ like(self.right, field).conj().T

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self.sized(frames.shape).frames_shape, "frames")
        waves = frames if self.right is None else frames @ like(self.right, frames)
        return like(self.left, frames).conj().T @ waves

    def gram(self, field: Array) -> Array:
        """``adjoint(forward(field))``, without the detour through the large frame."""
        image = like(self._left_gram, field) @ field
        return image if self.right is None else image @ like(self._right_gram, field)

    def select(self, frames: slice) -> Self:
        """The optics of some of the frame's rows."""
        return replace(self, left=self.left[frames])

    def sized(self, shape: tuple[int, ...]) -> Self:
        """The optics for an image or a frame of this shape, if it was left open."""
        is_open = self.right is None and self.width is None
        return replace(self, width=shape[-1]) if is_open else self

    @property
    def causes(self) -> str:
        return "matrices that are not those of this frame, or are transposed or conjugated"

    def doubts(self, field: Array) -> list[str]:
        if self.right is None and is_complex(field):
            return ["Each column has an unknown phase. Give bounds."]
        return []

    @cached_property
    def _left_gram(self) -> Array:
        return self.left.conj().T @ self.left

    @cached_property
    def _right_gram(self) -> Array:
        return None if self.right is None else self.right.conj().T @ self.right
