"""Constants that are sent to a device only once."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary, finalize

import numpy as np

from .arrays import Array, is_numpy, like

_copies: dict[tuple[int, Any], Array] = {}


def resident(constant: np.ndarray, reference: Array) -> Array:
    """`like` for an array that never changes. Its copy stays on the device as long as it lives."""
    if is_numpy(reference):
        return constant
    if (key := (id(constant), reference.device)) not in _copies:
        # A tensor that shared the array's memory would keep it alive.
        _copies[key] = like(constant.copy(), reference)
        finalize(constant, _copies.pop, key, None)
    return _copies[key]


def once_per_device(method: Callable[[Any, Array], Array]) -> Callable[[Any, Array], Array]:
    """Keep what ``method(self, reference)`` makes on the device of `reference`."""
    made: WeakKeyDictionary[Any, dict[Any, Array]] = WeakKeyDictionary()

    @wraps(method)
    def cached(self: Any, reference: Array) -> Array:
        own, device = made.setdefault(self, {}), None if is_numpy(reference) else reference.device
        if device not in own:
            own[device] = method(self, reference)
        return own[device]

    return cached
