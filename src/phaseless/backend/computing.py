"""What holds for as long as a computation runs on a device."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from phaseless.errors import InputError

from .arrays import Array, is_numpy
from .threads import this_thread_only

# PyTorch has a class only for its CUDA allocator's failure. Those of Apple's and the host's
# allocators, and of cuFFT and cuBLAS, are a plain RuntimeError.
_OUT_OF_MEMORY = re.compile("out of memory|DefaultCPUAllocator|ALLOC_FAILED")


@contextmanager
def computing_on(reference: Array) -> Iterator[None]:
    """Keep work on tensors in the caller's thread, and report a full device as an `InputError`.

    Each thread has its own CUDA stream, and Apple's device aborts if two threads use it.
    A caller's mixed precision is suspended, since sums over frames overflow in half precision.
    """
    if is_numpy(reference):
        yield
        return
    import torch

    try:
        with this_thread_only(), torch.autocast(reference.device.type, enabled=False):
            yield
    except RuntimeError as error:
        if not (isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        raise InputError(
            f"Device {reference.device} ran out of memory. Crop or bin the frames, use fewer, or "
            "choose another `device=...`."
        ) from error
