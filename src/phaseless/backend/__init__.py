"""Arrays, Fourier transforms, threads and compiled kernels. Knows nothing of optics."""

from .arrays import (
    Array,
    blur,
    fft2,
    ifft2,
    inner,
    irfft2,
    is_complex,
    like,
    median,
    namespace,
    normal,
    positive,
    power,
    rfft2,
    single,
    to_numpy,
    zeros,
)
from .kernels import inlined, kernel, on_compile
from .threads import own_threads, parallel_map, thread_count

__all__ = [
    "Array",
    "blur",
    "fft2",
    "ifft2",
    "inlined",
    "inner",
    "irfft2",
    "is_complex",
    "kernel",
    "like",
    "median",
    "namespace",
    "normal",
    "on_compile",
    "own_threads",
    "parallel_map",
    "positive",
    "power",
    "rfft2",
    "single",
    "thread_count",
    "to_numpy",
    "zeros",
]
