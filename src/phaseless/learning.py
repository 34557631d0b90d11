"""Learn a prior for a class of objects from clean examples."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
from rich.console import Console

from phaseless.backend import Array, own_threads, power, single, to_numpy
from phaseless.catalogue import DEFAULT_METHOD, method_from
from phaseless.errors import InputError
from phaseless.methods import Method


@own_threads()
def learn(
    fields: Iterable[Array],
    method: str | Method = DEFAULT_METHOD,
    *,
    seed: int = 0,
    progress: bool = False,
) -> Any:
    """Learn a prior to pass to `reconstruct` with the same method.

    Parameters
    ----------
    fields : 2-D array, or several
        Clean objects of the class, in any units. Their sizes may differ. A phase map ψ goes in as
        ``exp(1j * ψ)``.
    method : str or settings object
    seed : int
    progress : bool
        Show on the terminal that work is going on.
    """
    settings = method_from(method)
    if getattr(fields, "ndim", None) == 2:
        fields = [fields]
    images = [_unit_power(to_numpy(field)) for field in fields]
    if not images:
        raise InputError("There are no images to learn from.")
    with Console(stderr=True).status("Learning") if progress else nullcontext():
        return settings.learn(images, np.random.default_rng(seed))


def _unit_power(field: np.ndarray) -> np.ndarray:
    if field.ndim != 2 or field.dtype.kind not in "buifc":
        raise InputError(f"Each image must be a 2-D array of numbers, not of shape {field.shape}.")
    if not np.isfinite(field).all() or not field.any():
        raise InputError("An image is all zero, or holds NaN or infinite values. Leave it out.")
    field = field.astype(np.result_type(field.dtype, np.float64))
    return single(field / np.sqrt(np.mean(power(field))))
