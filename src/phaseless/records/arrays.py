"""Any library's array as the NumPy array that a file can hold."""

from typing import Any

import numpy as np
from array_api_compat import is_dask_array, is_torch_array

from phaseless.backend import to_numpy
from phaseless.errors import InputError
from phaseless.records.sizes import check_size


def in_memory(values: Any, name: str) -> np.ma.MaskedArray:
    """The numbers of an array or of a list of arrays, with any mask that they have."""
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype):
        check_size(f"`{name}`", values.shape, dtype.itemsize)  # or the file would not open
    try:
        array = _with_mask(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot save `{name}`, which does not read as one array ({error}). "
            "Give a NumPy array in its place."
        ) from error
    if array.dtype.kind not in "biufc":
        raise InputError(
            f"Cannot save `{name}`: a file holds arrays of numbers and phaseless's own classes, "
            f"and this {type(values).__name__} is neither. Give one of those, or None."
        )
    return array


def unmasked(values: Any, name: str) -> np.ndarray:
    """`in_memory` for an array whose mask would have no place in the file."""
    if np.ma.is_masked(array := in_memory(values, name)):
        raise InputError(f"Cannot save the mask of `{name}`. Fill in its masked values first.")
    return np.asarray(array)


def _with_mask(values: Any) -> np.ma.MaskedArray:
    if is_torch_array(values):
        values = to_numpy(values)
    elif is_dask_array(values):
        values = values.compute()  # NumPy's conversion drops the masks of its chunks
    elif isinstance(values, list | tuple) and values and not np.isscalar(values[0]):
        values = np.ma.stack([_with_mask(item) for item in values])
    return np.ma.asarray(np.asanyarray(values))
