"""Arrays, Fourier transforms, threads and compiled kernels. Knows nothing of optics."""

from .arrays import Array, fft2, ifft2, like, median, namespace, normal, power, single, to_numpy
from .kernels import inlined, kernel, on_compile
from .threads import own_threads, parallel_map, thread_count

__all__ = [
    "Array",
    "fft2",
    "ifft2",
    "inlined",
    "kernel",
    "like",
    "median",
    "namespace",
    "normal",
    "on_compile",
    "own_threads",
    "parallel_map",
    "power",
    "single",
    "thread_count",
    "to_numpy",
]
