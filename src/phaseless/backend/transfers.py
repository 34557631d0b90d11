"""Fewer trips between the host and a device. Each fetch waits until the device has caught up."""

from collections.abc import Callable, Generator, Sequence
from functools import wraps
from itertools import zip_longest
from threading import local
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary, WeakSet, finalize

import numpy as np
from array_api_compat import is_torch_array

from .arrays import Array, is_numpy, like, namespace, to_numpy
from .threads import parallel_map

Outcome = TypeVar("Outcome")
Task: TypeAlias = Generator[None, None, Outcome]
"""Work that pauses before each fetch, so that other tasks can share it. See `run_together`."""

_THREADED_SIZE = 1 << 15  # elements; waking a thread takes as long as a few passes over these
_this_thread = local()
_copies: dict[tuple[int, Any], Array] = {}


class Deferred:
    """Arrays or numbers that come to the host with this thread's next fetch, at no extra wait.

    They must not change meanwhile. Tensors travel in single precision, whole numbers included.
    """

    def __init__(self, *values: Any) -> None:
        self._values = [_empty_on_host(value) for value in values]
        self._devices = {value.device for value in self._values if is_torch_array(value)}
        if self._devices:
            _waiting().add(self)

    def arrays(self) -> list[np.ndarray]:
        """The values on the host. They are fetched now if no other fetch has brought them."""
        if self._devices:
            group = {self, *(one for one in _waiting() if one._devices == self._devices)}
            arrived = iter(_at_once([value for one in group for value in one._values]))
            for one in group:
                one._values, one._devices = [next(arrived) for _ in one._values], set()
                _waiting().discard(one)
        return [np.asarray(value) for value in self._values]

    def floats(self) -> list[float]:
        """The same for single numbers."""
        return [float(value) for value in self.arrays()]


def fetch(*values: Any) -> list[np.ndarray]:
    """Several arrays on the host, for one wait."""
    return Deferred(*values).arrays()


def floats(*numbers: Any) -> list[float]:
    """Several numbers on the host, for one wait."""
    return Deferred(*numbers).floats()


def fetched_together(*values: Any) -> Task[list[np.ndarray]]:
    """`fetch` within a `Task`, once the other tasks have asked for theirs."""
    deferred = Deferred(*values)
    yield
    return deferred.arrays()


def in_threads(work: Callable[[Array], Outcome], arrays: Sequence[Array]) -> list[Outcome]:
    """`work` on each of the `arrays`: on threads if they are NumPy's and large, else in turn."""
    is_worth = is_numpy(arrays[0]) and arrays[0].size >= _THREADED_SIZE
    return list(parallel_map(work, arrays) if is_worth else map(work, arrays))


def run_together(tasks: Sequence[Task[Any]], reference: Array) -> None:
    """Run `tasks` to their ends: on threads or, on a device, in turns so that they share waits."""
    list(parallel_map(list, tasks) if is_numpy(reference) else zip_longest(*tasks))


def sent_together(arrays: Sequence[np.ndarray], reference: Array) -> list[Array]:
    """`like` for several arrays of one type, in one upload."""
    if is_numpy(reference):
        return list(arrays)
    whole = like(np.concatenate([array.ravel() for array in arrays]), reference)
    parts = whole.split([array.size for array in arrays])
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]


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


def _waiting() -> WeakSet[Deferred]:
    return vars(_this_thread).setdefault("waiting", WeakSet())


def _empty_on_host(value: Any) -> Any:
    """A tensor without elements needs no fetch."""
    is_empty = is_torch_array(value) and not value.numel()
    return np.empty(tuple(value.shape), _host_type(value)) if is_empty else value


def _host_type(tensor: Array) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _at_once(values: list[Any]) -> list[Any]:
    """`values` with their tensors as NumPy arrays, which were one array on the way."""
    tensors = {index: value for index, value in enumerate(values) if is_torch_array(value)}
    rows = [
        part.reshape(-1).float()
        for tensor in tensors.values()
        for part in ((tensor.real, tensor.imag) if tensor.is_complex() else (tensor,))
    ]
    ends = np.cumsum([len(row) for row in rows])
    whole = to_numpy(namespace(rows[0]).concat(rows))
    parts, arrived = iter(np.split(whole, ends)), list(values)
    for index, tensor in tensors.items():
        array = next(parts) + 1j * next(parts) if tensor.is_complex() else next(parts)
        arrived[index] = array.astype(_host_type(tensor), copy=False).reshape(tuple(tensor.shape))
    return arrived
