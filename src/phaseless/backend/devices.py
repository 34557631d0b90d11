"""Where a run's arrays live: NumPy's, or PyTorch's on some device."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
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
            f'Device {device} needs PyTorch. In the folder of phaseless, run: pip install ".[gpu]"'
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

        cuda, device = torch.cuda, reference.device
        cached = cuda.memory_reserved(device) - cuda.memory_allocated(device)
        return cuda.mem_get_info(device)[0] + cached
    return min([psutil.virtual_memory().available, *_free_in_container()])


def _free_in_container(root: Path = Path("/sys/fs/cgroup")) -> Iterator[int]:
    """What Linux's control groups leave, in their second version and in their first."""
    for limit, statistics, name in (
        ("memory.max", "memory.stat", "anon"),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
    ):
        with suppress(OSError, ValueError, KeyError):  # no such version, or no limit
            used = dict(line.split() for line in (root / statistics).read_text().splitlines())
            yield int((root / limit).read_text()) - int(used[name])


def tensor_twin(twin: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let a compiled kernel hand over to its batched `twin` if its first argument is a tensor."""

    def decorate(compiled: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(compiled, updated=())
        def either(first: Array, *rest: Any) -> Any:
            return (compiled if isinstance(first, np.ndarray) else twin)(first, *rest)

        return either

    return decorate
