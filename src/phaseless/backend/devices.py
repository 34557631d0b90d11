"""Where a run's arrays live: NumPy's, or PyTorch's on some device."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import psutil
from array_api_compat import is_torch_array

from phaseless.errors import InputError

from .arrays import Array


def workplace(device: Any, intensities: Array) -> Array:
    """An empty array of the kind to compute with: on `device`, or else like the `intensities`."""
    if is_torch_array(intensities):
        device = device or intensities.device
    elif device in (None, "cpu"):
        return np.empty(0, np.float32)
    try:
        import torch
    except ImportError as error:
        raise InputError(
            f'Device {device} needs PyTorch. Install it with: pip install "phaseless[gpu]"'
        ) from error
    try:
        return torch.empty(0, dtype=torch.float32, device=device)
    except (RuntimeError, AssertionError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"There is no device {device} here ({reason}). Leave it out.") from error


def free_memory(reference: Array) -> int:
    """The bytes that are free where `reference` lives."""
    if is_torch_array(reference) and reference.is_cuda:
        import torch

        return torch.cuda.mem_get_info(reference.device)[0]
    return psutil.virtual_memory().available


def tensor_twin(twin: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let a compiled kernel hand over to its batched `twin` if its first argument is a tensor."""

    def decorate(compiled: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(compiled, updated=())
        def either(first: Array, *rest: Any) -> Any:
            return (compiled if isinstance(first, np.ndarray) else twin)(first, *rest)

        return either

    return decorate
