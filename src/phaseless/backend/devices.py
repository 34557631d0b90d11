"""Where a run's arrays live: NumPy's, or PyTorch's on some device."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import psutil
from array_api_compat import is_torch_array

from phaseless.errors import InputError

from .arrays import Array

# For each version of Linux's control groups: the memory's controller, which is also its folder;
# the limit's file; and the statistics of what cannot be reclaimed.
_CONTROL_GROUPS = (
    ("", "memory.max", ("anon", "shmem")),
    ("memory", "memory.limit_in_bytes", ("total_rss", "total_shmem")),
)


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
    return min([psutil.virtual_memory().available, *_free_in_control_groups()])


def _free_in_control_groups(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> Iterator[int]:
    """What each limit leaves, from this process's group up. Slurm limits a job above its steps."""
    for controller, limit, held in _CONTROL_GROUPS:
        own = _own_group(controller, membership)
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such version or group, or no limit
                folder = root / controller / group
                allowed = int((folder / limit).read_text())
                lines = (folder / "memory.stat").read_text().splitlines()
                used = sum(int(size) for name, size in map(str.split, lines) if name in held)
                yield max(allowed - used, 0)


def _own_group(controller: str, membership: Path) -> PurePosixPath:
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                return PurePosixPath(group.lstrip("/"))
    return PurePosixPath()


def tensor_twin(twin: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let a compiled kernel hand over to its batched `twin` if its first argument is a tensor."""

    def decorate(compiled: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(compiled, updated=())
        def either(first: Array, *rest: Any) -> Any:
            return (compiled if isinstance(first, np.ndarray) else twin)(first, *rest)

        return either

    return decorate
