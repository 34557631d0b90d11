"""A user's own optics class, wrapped so that it answers every question."""

from dataclasses import dataclass
from typing import Any, Self

from phaseless.backend import Array
from phaseless.errors import InputError

from .base import Optics, with_operands


def as_optics(optics: Any, frames_shape: tuple[int, ...]) -> Optics:
    """Any object with the documented members as an `Optics`, sized for these frames."""
    sized = wrapped(optics).sized(frames_shape) if len(frames_shape) > 1 else wrapped(optics)
    members = ("forward", "adjoint", "field_shape", "frames_shape")
    if not all(hasattr(as_given(sized), name) for name in members):
        raise InputError(
            "The optics must have forward, adjoint, field_shape and frames_shape, but is a "
            f"{type(optics).__name__}. For masks, pass CodedDiffraction(masks)."
        )
    return sized


def wrapped(optics: Any) -> Optics:
    """Any object as an `Optics`, even the None that a stored result has for a user's class."""
    return optics if isinstance(optics, Optics) else CustomOptics(optics)


def as_given(optics: Optics) -> Any:
    """The object that `as_optics` wrapped."""
    return optics.own if isinstance(optics, CustomOptics) else optics


@dataclass(frozen=True)
class CustomOptics(Optics):
    """Passes on the members that `own` has, and has the defaults for the rest."""

    own: Any

    @property
    def field_shape(self) -> tuple[int, ...]:
        return tuple(self.own.field_shape)

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return tuple(self.own.frames_shape)

    def forward(self, field: Array) -> Array:
        return self.own.forward(field)

    def adjoint(self, frames: Array) -> Array:
        return self.own.adjoint(frames)

    @property
    def coverage(self) -> Array | None:
        return getattr(self.own, "coverage", None)

    def gram(self, field: Array) -> Array:
        return getattr(self.own, "gram", super().gram)(field)

    def select(self, frames: slice) -> Optics | None:
        return CustomOptics(self.own.select(frames)) if hasattr(self.own, "select") else None

    def sized(self, shape: tuple[int, ...]) -> Optics:
        return CustomOptics(self.own.sized(shape)) if hasattr(self.own, "sized") else self

    def check(self) -> None:
        getattr(self.own, "check", super().check)()

    @property
    def scrambles(self) -> bool:
        return bool(getattr(self.own, "scrambles", False))

    @property
    def is_bright_field(self) -> bool:
        return bool(getattr(self.own, "is_bright_field", False))

    @property
    def field_pixel(self) -> float | None:
        return getattr(self.own, "pixel_size", None)

    def on_device_of(self, reference: Array) -> Self:
        return type(self)(with_operands(self.own, getattr(self.own, "operands", ()), reference))
