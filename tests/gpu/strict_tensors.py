"""Hold CPU tensors to the rules of a GPU without doubles, and count the calls.

Every tensor counts as being on the device, except those that ``.cpu()`` has returned. Only the
calling thread is watched. Missing kernels and speed cannot be seen this way.
"""

from itertools import pairwise

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

_DOUBLES = (torch.float64, torch.complex128)
_UPLOADS = {"asarray", "as_tensor", "tensor"}
_INDEXING = {"__getitem__", "__setitem__"}
_TO_NUMPY = {"__array__", "numpy"}


class DeviceRuleError(Exception):
    """Not a `TypeError`, which PyTorch's operators take for a reason to let NumPy try."""


class _OnHost(torch.Tensor):
    pass


class StrictTensors(TorchFunctionMode):
    """A context in which breaking a rule raises `DeviceRuleError`."""

    def __init__(self):
        super().__init__()
        self.calls = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name == "__get__":  # an attribute, such as the shape
            return function(*args)
        arrays = list(_arrays_in((*args, *kwargs.values())))
        on_device = [one for one in arrays if type(one) is torch.Tensor]
        is_placed = kwargs.get("device") is not None
        if not on_device and not is_placed:
            result = function(*args, **kwargs)
            return result.as_subclass(_OnHost) if type(result) is torch.Tensor else result
        if name in _TO_NUMPY:
            raise DeviceRuleError("NumPy is reading a tensor that is on the device.")
        is_mixed = any(type(one) is not torch.Tensor and one.ndim for one in arrays)
        if on_device and is_mixed and not (name in _INDEXING and args[0] is on_device[0]):
            raise DeviceRuleError(f"{name} is given arrays of both the host and the device.")

        result = function(*args, **kwargs)
        if name == "cpu":
            return result.clone().as_subclass(_OnHost)
        if name in _UPLOADS and not on_device:
            result = result.as_subclass(torch.Tensor).clone()  # no memory is shared
        if isinstance(result, torch.Tensor):
            self.calls += 1
            if result.dtype in _DOUBLES:
                raise DeviceRuleError(f"{name} puts {result.dtype} on the device.")
        return result

    def by_iteration(self, reconstruct):
        """The calls of each iteration but the first, of ``reconstruct(callback=...)``."""
        totals = []
        with self:
            reconstruct(callback=lambda _: totals.append(self.calls))
        return [after - before for before, after in pairwise(totals)]


def _arrays_in(values):
    for value in values:
        if isinstance(value, torch.Tensor | np.ndarray):
            yield value
        elif isinstance(value, list | tuple):
            yield from _arrays_in(value)
