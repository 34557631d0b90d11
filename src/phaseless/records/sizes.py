"""Refuse an array by its stated size, before any memory is asked for."""

from math import prod

from phaseless.errors import InputError

# A reconstruction needs tens of times the memory of its frames.
_LARGEST_GIB = 16


def check_size(subject: str, shape: tuple[int, ...], itemsize: int) -> None:
    """Raise if `subject`, of this shape and of `itemsize` bytes a value, is absurdly large."""
    if (gib := prod(map(int, shape)) * itemsize / 2**30) > _LARGEST_GIB:
        raise InputError(
            f"{subject} would be {shape_text(shape)}, or {gib:,.0f} GiB, and the limit is "
            f"{_LARGEST_GIB} GiB. If that size is no mistake, crop or bin the data."
        )


def shape_text(shape: tuple[int, ...]) -> str:
    """A shape as messages give it."""
    return "x".join(map(str, shape)) or "scalar"
