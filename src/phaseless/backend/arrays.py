"""The few array operations that the array API standard leaves to each library."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import array_api_compat
import array_api_compat.numpy
import numpy as np
import scipy.fft

from .kernels import kernel
from .threads import parallel_map, thread_count

Array: TypeAlias = Any
"""An array of NumPy or of another library that follows the array API."""

# Below this many elements a threaded transform is slower than a plain one.
_THREADED_FFT_SIZE = 1 << 16
_BLOCK_SIZE = 1 << 15
_FEW = 1 << 10  # elements; calling a kernel costs as much as these


def namespace(array: Array) -> Any:
    """The module whose functions work on `array`."""
    if is_numpy(array):
        return array_api_compat.numpy
    return array_api_compat.array_namespace(array)


def is_numpy(array: Array) -> bool:
    """Whether compiled kernels and cache-sized blocks apply, rather than large batches."""
    return isinstance(array, np.ndarray)


def blockwise(function: Callable[..., Array], *arrays: Array) -> Array:
    """An elementwise `function` of equal arrays, in blocks whose temporaries stay in the cache."""
    if not is_numpy(arrays[0]) or arrays[0].size <= 2 * _BLOCK_SIZE:
        return function(*arrays)
    flat, starts = [array.reshape(-1) for array in arrays], range(0, arrays[0].size, _BLOCK_SIZE)
    parts = [function(*(array[n : n + _BLOCK_SIZE] for array in flat)) for n in starts]
    return np.concatenate(parts).reshape(arrays[0].shape)


def in_threads(work: Callable[[Array], Any], arrays: Sequence[Array]) -> list[Any]:
    """`work` on each of the `arrays`: on threads if they are NumPy's and large, else in turn."""
    is_worth = is_numpy(arrays[0]) and arrays[0].size >= _BLOCK_SIZE
    return list(parallel_map(work, arrays) if is_worth else map(work, arrays))


def like(values: Any, reference: Array) -> Array:
    """`values` in the library and on the device of `reference`.

    NumPy's doubles reach a device in single precision, since some devices have no other.
    """
    if is_numpy(reference):
        return to_numpy(values)
    if isinstance(values, np.ndarray):
        dtype = {"d": np.float32, "D": np.complex64}.get(values.dtype.char)
        values = np.require(values, dtype, ("C", "W"))  # as PyTorch needs them
    return namespace(reference).asarray(values, device=reference.device)


def to_numpy(values: Any) -> np.ndarray:
    """`values` as a NumPy array, copied from its device if need be."""
    if array_api_compat.is_torch_array(values):
        values = values.detach().cpu().resolve_conj().resolve_neg()
    elif isinstance(values, list | tuple) and any(map(array_api_compat.is_torch_array, values)):
        values = [to_numpy(value) for value in values]
    return np.asarray(values)


def to_python(value: Any) -> Any:
    """A tensor as the number or list that it holds. Anything else stays as it is."""
    return value.tolist() if array_api_compat.is_torch_array(value) else value


def zeros(shape: tuple[int, ...], reference: Array) -> Array:
    """Zeros of the type and on the device of `reference`."""
    return namespace(reference).zeros(shape, dtype=reference.dtype, device=reference.device)


def is_complex(array: Array) -> bool:
    """Whether the array's type is complex."""
    return namespace(array).isdtype(array.dtype, "complex floating")


def single(values: Any, *others: Any) -> np.ndarray:
    """`values` contiguous in single precision; complex if it or any of `others` is."""
    any_complex = any(np.iscomplexobj(array) for array in (values, *others))
    return np.ascontiguousarray(values, np.complex64 if any_complex else np.float32)


def power(array: Array) -> Array:
    """The squared modulus."""
    if is_numpy(array) and array.dtype == np.complex64 and array.size > _FEW:
        return _squares(array.ravel().view(np.float32)).reshape(array.shape)
    modulus = abs(array)
    return modulus * modulus


@kernel
def _squares(parts: np.ndarray) -> np.ndarray:
    squares = np.empty(len(parts) // 2, np.float32)
    for n in range(len(squares)):
        squares[n] = parts[2 * n] * parts[2 * n] + parts[2 * n + 1] * parts[2 * n + 1]
    return squares


def inner(left: Array, right: Array) -> float:
    """The real part of the inner product."""
    return float(namespace(left).linalg.vecdot(left.reshape(-1), right.reshape(-1)).real)


def total(array: Array) -> float:
    """The sum of real or Boolean elements."""
    return float(np.count_nonzero(array) if array.dtype == np.bool_ else array.sum())


def sums_by_label(values: Array, labels: Array, count: int) -> Array:
    """For each of `count` labels, the sum of the real `values` that have it."""
    if is_numpy(values):
        return np.bincount(labels, values, count)
    return zeros((count,), values).index_add_(0, labels, values)


def positive(array: Array) -> Array:
    """Negative values replaced by zero."""
    return array.clip(min=0)


def blur(image: Array, width: float) -> Array:
    """An image convolved, around its edges, with a Gaussian of deviation `width` pixels."""
    if is_complex(image):
        return complex_of(blur(image.real, width), blur(image.imag, width))
    shape = tuple(image.shape[-2:])
    down, across = (_on_device(_gaussian, image, length, width) for length in shape)
    return irfft2(rfft2(image, shape) * (down[:, None] * across[: shape[1] // 2 + 1]), shape)


def _gaussian(length: int, width: float) -> np.ndarray:
    return single(np.exp(-2 * (np.pi * width * np.fft.fftfreq(length)) ** 2))


def taper(shape: tuple[int, ...]) -> np.ndarray:
    """Tukey's window: 1, but for a smooth fall to 0 over the outer 15% on each side."""
    edges = (np.minimum(np.arange(n), np.arange(n)[::-1]) / (0.15 * (n - 1)) for n in shape)
    return np.outer(*(np.sin(np.pi / 2 * edge.clip(max=1)) ** 2 for edge in edges))


def median(array: Array) -> float:
    """The median of all elements."""
    return float(np.median(array) if is_numpy(array) else array.median())


def normal(rng: np.random.Generator, reference: Array) -> Array:
    """White noise of variance 1 shaped like `reference`, and complex if that is.

    NumPy draws it, so that a seed means the same on every device.
    """
    shape = tuple(reference.shape)
    if not is_complex(reference):
        return like(rng.standard_normal(shape, np.float32), reference)
    parts = rng.standard_normal((*shape, 2), np.float32) * 0.5**0.5
    return like(parts.view(np.complex64)[..., 0], reference)


def fft2(array: Array, *, shape: tuple[int, ...] | None = None, overwrite: bool = False) -> Array:
    """The unitary Fourier transform over the last two axes, padded with zeros to `shape`."""
    if is_numpy(array) and shape and shape != array.shape[-2:]:  # zeros need no transform
        return fft(fft(array, -2, shape[0]), -1, shape[1])
    if is_numpy(array):
        workers = _workers(array)
        return scipy.fft.fft2(array, norm="ortho", overwrite_x=overwrite, workers=workers)
    return namespace(array).fft.fftn(array, s=shape, axes=(-2, -1), norm="ortho")


def ifft2(array: Array, *, overwrite: bool = False) -> Array:
    """The inverse of `fft2`."""
    if is_numpy(array):
        return scipy.fft.ifft2(array, norm="ortho", overwrite_x=overwrite, workers=_workers(array))
    return namespace(array).fft.ifftn(array, axes=(-2, -1), norm="ortho")


def fft(array: Array, axis: int, length: int | None = None) -> Array:
    """The unitary Fourier transform along one axis, padded with zeros to `length`."""
    if is_numpy(array):
        return scipy.fft.fft(array, length, axis, "ortho", workers=_workers(array))
    return namespace(array).fft.fft(array, n=length, axis=axis, norm="ortho")


def ifft(array: Array, axis: int, length: int | None = None, *, overwrite: bool = False) -> Array:
    """The inverse of `fft`, of `array` padded with zeros to `length`."""
    if is_numpy(array):
        return scipy.fft.ifft(array, length, axis, "ortho", overwrite, _workers(array))
    return namespace(array).fft.ifft(array, n=length, axis=axis, norm="ortho")


def cropped_ifft2(spectra: Array, shape: tuple[int, ...]) -> Array:
    """The conjugate transpose of `fft2` with padding, from `shape`."""
    return ifft(ifft(spectra, -1)[..., : shape[1]], -2, overwrite=True)[..., : shape[0], :]


def rfft2(array: Array, shape: tuple[int, ...]) -> Array:
    """The left half of `fft2` of a real array."""
    if is_numpy(array):
        return scipy.fft.rfft2(array, shape, norm="ortho", workers=_workers(array))
    return namespace(array).fft.rfftn(array, s=shape, axes=(-2, -1), norm="ortho")


def irfft2(half: Array, shape: tuple[int, ...]) -> Array:
    """The inverse of `rfft2`."""
    if is_numpy(half):
        return scipy.fft.irfft2(half, shape, norm="ortho", workers=_workers(half))
    return namespace(half).fft.irfftn(half, s=shape, axes=(-2, -1), norm="ortho")


def dct2(images: Array, *, inverse: bool = False) -> Array:
    """The orthonormal cosine transform of real images, or its inverse. Edges do not wrap around."""
    if is_numpy(images):
        transform = scipy.fft.idctn if inverse else scipy.fft.dctn
        return transform(images, axes=(-2, -1), norm="ortho", workers=_workers(images))
    down, across = (_on_device(cosines_of, images, length) for length in images.shape[-2:])
    return down.T @ images @ across if inverse else down @ images @ across.T


def cosines_of(length: int, count: int | None = None) -> np.ndarray:
    """As orthonormal rows: those that `dct2` has along an axis, or the first `count` of them."""
    return single(scipy.fft.idct(np.eye(min(count or length, length), length), norm="ortho"))


def phasor(phase: Array) -> Array:
    """``exp(1j * phase)``, several times faster."""
    xp = namespace(phase)
    return complex_of(xp.cos(phase), xp.sin(phase))


def complex_of(real: Array, imaginary: Array) -> Array:
    """``real + 1j * imaginary``, with no complex arithmetic."""
    if not is_numpy(real):
        return real + 1j * imaginary
    values = np.empty(real.shape, np.result_type(real, 1j))
    values.real, values.imag = real, imaginary
    return values


def angle(field: Array) -> Array:
    """The phase of a complex array, in (−π, π]."""
    return namespace(field).atan2(field.imag, field.real)


def _on_device(table: Callable[..., np.ndarray], reference: Array, *arguments: float) -> Array:
    """``table(*arguments)`` where `reference` lives. The latest tables are kept there."""
    return _table(table, namespace(reference), reference.device, *arguments)


@lru_cache(maxsize=32)
def _table(table: Callable[..., np.ndarray], xp: Any, device: Any, *arguments: float) -> Array:
    return xp.asarray(table(*arguments), device=device)


def _workers(array: np.ndarray) -> int:
    return thread_count() if array.size >= _THREADED_FFT_SIZE else 1
