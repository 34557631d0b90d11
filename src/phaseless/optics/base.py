"""What every optics offers, and the answers that hold unless it knows better."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from math import prod
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from phaseless.backend import Array, is_numpy, like
from phaseless.errors import InputError
from phaseless.stages import Value, Values, intensity, linear

from .bands import low_band

if TYPE_CHECKING:
    from .scanning import Scanning

AS_STATED: Values = MappingProxyType({})
WELL_LIT = 0.2
"""Of the greatest exposure. Dimmer pixels count in no score and in no expected error."""
SCATTERED = 0.05
"""Of a picture's exposure: what a place has that is seen only by the light that it scatters."""
# Frames are worked on in groups of about this many pixels, which fit a core's cache.
_GROUP_PIXELS = 1 << 16
_TENSOR_GROUP_PIXELS = 1 << 25


class TileSize(NamedTuple):
    """How a large view is cut, in pixels of the frames."""

    side: int
    margin: int
    """Light from the object reaches about this far sideways."""
    most_binning: int = 1
    """Pixels so many times as large still show the slow phase."""
    is_better: bool = False
    """The optics changes over a wide view, so tiles serve even where the whole would fit."""


class Optics(ABC):
    """A linear map A, such that ``intensities ≈ abs(optics.forward(field))**2``.

    A class of your own needs only `forward`, `adjoint` and the two shapes, and need not derive
    from this one. It may also have `coverage`, `gram`, `select`, `sized`, `check`, `operands`,
    `scrambles` and `is_bright_field`.
    """

    @property
    @abstractmethod
    def field_shape(self) -> tuple[int, ...]: ...

    @property
    @abstractmethod
    def frames_shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""

    @abstractmethod
    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""

    by_frame: ClassVar[tuple[str, ...]] = ()
    """The parameters that have a row for each frame."""

    def value(self, name: str) -> np.ndarray:
        """That of a parameter which the frames may correct."""
        raise KeyError(name)

    def with_value(self, name: str, value: np.ndarray) -> "Optics":
        raise KeyError(name)

    def waves(self, field: Value, values: Values) -> Value:
        """`forward` in differentiable stages, with `values` in place of those parameters' own."""
        return self.waves_from(self.common(field), values)

    def common(self, field: Value) -> Value:
        """The linear first stage, such as a spectrum, which all groups of frames can share."""
        return field

    def waves_from(self, common: Value, values: Values) -> Value:
        """The rest of `waves`."""
        return linear(common, self.forward, self.adjoint)

    def light(self, waves: Value, values: Values = AS_STATED) -> Value:
        """The intensities that `waves` make."""
        return intensity(waves)

    def summed(self, values: Array) -> Array:
        """`values` of the waves, added over incoherent modes if the waves have an axis for them."""
        return values

    def weighted(self, waves: Array, weights: Array) -> Array:
        """`waves` times the transpose of `summed` of `weights`, which have the frames' shape."""
        return waves * weights

    def modulus(self, waves: Array) -> Array:
        """The square root of `light`."""
        return abs(waves) if waves.ndim == len(self.frames_shape) else self.light(waves) ** 0.5

    @property
    def coverage(self) -> Array | None:
        """The diagonal of AᴴA, if AᴴA is diagonal. It broadcasts to `field_shape`."""
        return None

    def coverage_on(self, reference: Array) -> Array | None:
        """The `coverage`. One that takes transforms is worked out where `reference` lives."""
        return self.coverage

    def gram(self, field: Array) -> Array:
        """AᴴA applied to `field`."""
        return self.adjoint(self.forward(field))

    def select(self, frames: slice) -> "Optics | None":
        """The optics of some of the frames; None if they cannot be computed apart."""
        return None

    def sized(self, shape: tuple[int, ...]) -> "Optics":
        """The optics for frames of this shape, if it takes any size."""
        return self

    def in_unit(self, unit: float) -> "Optics":
        """The optics for intensities that are divided by `unit`."""
        return self

    def check(self) -> None:  # noqa: B027
        """Raise `InputError` for a geometry that cannot be reconstructed."""

    @property
    def operands(self) -> tuple[str, ...]:
        """The names of the arrays that should stay on a GPU between calls."""
        return ()

    @property
    def scrambles(self) -> bool:
        """Whether AᴴA is diagonal, and any object makes even speckle."""
        return False

    @property
    def is_bright_field(self) -> bool:
        """Whether the frames are pictures of the object rather than diffraction patterns."""
        return False

    @property
    def is_transparent(self) -> bool:
        """Whether an even field makes even frames of its own power."""
        return False

    @property
    def is_scanned(self) -> bool:
        """Whether the object moves through a fixed beam, so that no fixed pattern is its own."""
        return False

    @property
    def is_thick(self) -> bool:
        """Whether the object may need slices. Then `waves` also takes a stack of them."""
        return False

    @property
    def bright_frames(self) -> np.ndarray | None:
        """Which frames an empty beam lights, if it leaves some dark."""
        return None

    @property
    def has_real_masks(self) -> bool:
        """Whether each pattern of a real object is its own mirror image."""
        return False

    @property
    def field_pixel(self) -> float | None:
        """The object's pixel in metres, if it is known."""
        return None

    @property
    def is_centered(self) -> bool | None:
        """Whether frames have their zero frequency at the centre; None if that is not known."""
        return False

    def with_centered(self, centered: bool) -> "Optics":
        """The optics for frames with their zero frequency at the centre, or at the corner."""
        return self

    def find_centered(self, frames: np.ndarray, valid: np.ndarray) -> bool | None:
        """`is_centered` as the frames show it; None if they give no clear margin."""
        return self.is_centered

    def likely_band(self, frames: np.ndarray, valid: np.ndarray, *, either: bool) -> np.ndarray:
        """Weights for the frequencies where the object's power probably is.

        With `either`, it is not known where the frames have their zero frequency.
        """
        return low_band(self.field_shape)

    def where_lit(self, field: Array, share: float = WELL_LIT) -> Array:
        """`field` with zero where a scanned probe gave less than `share` of its most light."""
        return field

    def due_light(self, light: np.ndarray) -> np.ndarray:
        """The mean intensity to expect of each frame, to judge by that of all the frames."""
        beam, passed = np.ones(self.field_shape, np.complex64), np.ones(len(light))
        if not self.is_transparent:
            frames = (part.light(part.forward(beam)) for _, part in self.groups(beam))
            passed = np.concatenate([one.sum(axis=(1, 2)) for one in frames])
        return np.asarray(passed * np.nanquantile(light / np.where(passed, passed, np.nan), 0.75))

    @property
    def is_complete(self) -> bool:
        """False while `forward` lacks a part that is to be found, such as a probe."""
        return True

    @property
    def scan(self) -> "Scanning | None":
        """The optics itself, if each frame comes from a window on the object or its spectrum."""
        return None

    def widened(self) -> "Optics | None":
        """The optics of a larger field, if light from beyond the frame can reach the detector."""
        return None

    def framed(self) -> "Optics":
        """The inverse of `widened`."""
        return self

    @property
    def has_free_border(self) -> bool:
        return self.framed() is not self

    @property
    def view(self) -> tuple[slice, ...]:
        """The part of the field that is the result."""
        return (slice(None),) * len(self.field_shape)

    @property
    def exposure(self) -> Array | None:
        """About the diagonal of AᴴA, if that is not even and there is no `coverage`."""
        return None

    def refocused(self, field: Array, distance: float) -> Array:
        """`field` after travelling `distance` metres."""
        raise InputError("Refocusing needs near-field optics, whose lengths are known.")

    def cropped(self, top: int, left: int, height: int, width: int) -> "Optics | None":
        """The optics of a window of the frames, if that is a picture of the object's window."""
        return None

    def binned(self, factor: int) -> "Optics | None":
        """The optics of object and frames in larger pixels, if binning one bins the other."""
        return None

    @property
    def tile_size(self) -> TileSize | None:
        """None unless each window of the frames pictures the object's, through the same optics."""
        return None

    def of_tile(self, shape: tuple[int, ...]) -> "Optics":
        """The optics of any such window."""
        raise NotImplementedError

    @property
    def causes(self) -> str:
        """What usually makes a model of this instrument wrong."""
        return "an optics that is not that of these frames, or frames in another order"

    def unmeasurable(self, field: Array) -> list[str]:
        """What, beside a constant phase, no frames of this instrument can tell of `field`."""
        return []

    def doubts(self, field: Array) -> list[str]:
        """Why a `field` that explains the frames may still be wrong."""
        return []

    @property
    def least_group(self) -> int:
        """The detector pixels that make up for what a group of frames costs by itself."""
        return prod(self.field_shape)

    def groups(self, reference: Array) -> "list[tuple[slice, Optics]]":
        """Groups of frames, each with its own optics. They never depend on the thread count."""
        pixels = _GROUP_PIXELS if is_numpy(reference) else _TENSOR_GROUP_PIXELS
        count = -(-prod(self.frames_shape) // max(pixels, self.least_group))
        parts = list(self._parts(count)) if count > 1 else []
        return [(frames, part.on_device_of(reference)) for frames, part in parts] or [
            (slice(None), self)
        ]

    def _parts(self, count: int) -> "Iterator[tuple[slice, Optics]]":
        size = -(-self.frames_shape[0] // count)
        for first in range(0, self.frames_shape[0], size):
            frames = slice(first, first + size)
            if (part := self.select(frames)) is not None:
                yield frames, part

    def on_device_of(self, reference: Array) -> Self:
        """The optics with its `operands` on the device of `reference`."""
        return with_operands(self, self.operands, reference)


def with_operands(optics: Any, names: tuple[str, ...], reference: Array) -> Any:
    """A copy of `optics` whose named arrays are on the device of `reference`."""
    if is_numpy(reference):
        return optics
    twin = copy(optics)
    for name in names:
        if (array := getattr(optics, name)) is not None:
            vars(twin)[name] = like(array, reference)
    return twin
