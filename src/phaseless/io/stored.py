"""What a reader gives for each array of a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.io.response import Response

SIGNAL, DEFAULT, WHOLE = 1, 2, 3
"""What NeXus marks as frames, the one of those that it prefers, and the join of other arrays."""

Index = tuple[int | slice, ...]


@dataclass(frozen=True)
class Stored:
    """An array that is read on demand, because its neighbours may be huge."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Any]
    unit: str | None = None
    rank: int = 0
    """`SIGNAL`, `DEFAULT` or `WHOLE`. Where no name decides, the highest is taken."""
    identity: object = None
    """The same for names that lead to the same array."""
    rows: tuple[str, ...] = ()
    """The names of files that a table's rows have."""
    is_missing: bool = False
    """It lies in a file that is not there, which `read` names."""
    colour_axis: int | None = None
    """The axis of a picture's red, green and blue, counted from the end."""
    responses: tuple[Response | None, ...] = ()
    """What each of the pictures in it declares."""
    read_part: Callable[[Index], Any] | None = None
    """Reads one part without the rest, if the format allows that."""

    @property
    def grey_shape(self) -> tuple[int, ...]:
        """The shape without any colour axis."""
        return tuple(
            n for axis, n in enumerate(self.shape, -len(self.shape)) if axis != self.colour_axis
        )

    def part(self, axis: int, number: int) -> "Stored":
        """The array at this `number` along an `axis`, which is read on demand too."""
        index: Index = (*[slice(None)] * axis, number)
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        read = self.read_part or (lambda index: self.read()[index])
        return replace(self, shape=shape, read=partial(read, index), read_part=None)

    @classmethod
    def of(cls, array: NDArray[Any], **more: Any) -> Self:
        return cls(array.shape, array.dtype, lambda: array, **more)


def numbers(facts: Mapping[str, Any]) -> dict[str, Stored]:
    """Those `facts` that are known, as arrays of one value."""
    return {name: Stored.of(np.array(float(v))) for name, v in facts.items() if v is not None}


def complex_parts(dtype: np.dtype[Any]) -> tuple[str, str] | None:
    """The real and imaginary members of a compound: HDF5 writers agree on no names for them."""
    members = {name.lower(): name for name in dtype.names or () if dtype[name].kind in "iuf"}
    for real, imag in (("real", "imag"), ("re", "im"), ("r", "i")):
        if members.keys() == {real, imag}:
            return members[real], members[imag]
    return None


def joined(array: NDArray[Any]) -> NDArray[Any]:
    """With a compound of two parts as complex numbers."""
    if (parts := complex_parts(array.dtype)) is None:
        return array
    dtype = np.result_type(np.complex64, *(array.dtype[part] for part in parts))
    return np.asarray(array[parts[0]] + 1j * array[parts[1]], dtype)
