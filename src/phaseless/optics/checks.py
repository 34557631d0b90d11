"""Checks of the arrays that describe an instrument or pass through it."""

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.errors import InputError


def unmasked(values: Array, name: str) -> np.ndarray:
    """`values` as a NumPy array. What a masked array hides would otherwise be used."""
    if np.ma.is_masked(values):
        raise InputError(f"Some values of the {name} are masked. Fill them in, or leave them out.")
    return to_numpy(values)


def complex_array(values: Array, name: str, dimensions: tuple[int, ...]) -> Array:
    """`values` in single-precision complex numbers, if they can describe an optical element."""
    array = unmasked(values, name)
    if array.dtype.kind not in "buifc" or array.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise InputError(
            f"The {name} must be an array of numbers with {wanted} axes, "
            f"not {array.dtype} of shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"There are NaN or infinite values in the {name}. Put 0 where opaque.")
    if not array.any():
        raise InputError(f"All values of the {name} are zero, so no light reaches the detector.")
    return np.ascontiguousarray(array, np.complex64)


def require_shape(array: Array, shape: tuple[int, ...], name: str) -> None:
    """Refuse an array whose last axes are not `shape`, lest it broadcast."""
    if tuple(array.shape[-len(shape) :]) != shape:
        raise InputError(f"The optics takes {name} of shape {shape}, not {tuple(array.shape)}.")
