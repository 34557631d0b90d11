"""What the borders share that take the place of a stack's level one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from phaseless.optics.base import Optics

if TYPE_CHECKING:
    from .optics import NearField


@dataclass(frozen=True, eq=False)
class OtherBorder(Optics):
    """The planes of `level`, for a field that goes on past the frame in another way."""

    level: "NearField"

    is_bright_field: ClassVar[bool] = True
    is_transparent: ClassVar[bool] = True
    operands: ClassVar = ("_transfer",)

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return self.level.frames_shape

    def framed(self) -> Optics:
        return self.level

    @property
    def field_pixel(self) -> float:
        return self.level.pixel_size

    def value(self, name: str) -> np.ndarray:
        return self.level.value(name)

    @property
    def causes(self) -> str:
        return self.level.causes
