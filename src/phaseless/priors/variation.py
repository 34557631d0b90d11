"""The proximal step of an image's total variation (Chambolle 2004)."""

from functools import partial

import numpy as np

from phaseless.backend import Array, is_numpy, kernel, namespace, parallel_map, power, single, zeros

_STEP = 1 / 8  # one over ‖∇‖²
_STEPS = 2
_BAND = 256  # rows


def smoothed(image: Array, weight: float, dual: Array) -> Array:
    """The proximal step, by projected steps on its `dual`, which goes on from call to call."""
    if is_numpy(image) and image.dtype == np.complex64:
        return _in_kernels(image, weight, dual)
    for _ in range(_STEPS):
        dual += _STEP * _differences(_with_divergence(image, dual))
        dual *= weight / _lengths(dual).clip(min=weight)
    return _with_divergence(image, dual)


def _in_kernels(image: np.ndarray, weight: float, dual: np.ndarray) -> np.ndarray:
    """The same in bands of rows, which share the cores. Real and imaginary parts alternate."""
    parts, steps = single(image).view(np.float32), dual.view(np.float32)
    current, bands = np.empty_like(parts), range(0, len(image), _BAND)
    for step in range(_STEPS + 1):
        list(parallel_map(partial(_add_divergence, parts, steps, current), bands))
        if step < _STEPS:
            list(parallel_map(partial(_step_dual, current, steps, np.float32(weight)), bands))
    return current.view(np.complex64)


def _differences(image: Array) -> Array:
    """The steps to the next row and to the next column; none across the edges."""
    steps = zeros((2, *image.shape), image)
    steps[0, :-1] = image[1:] - image[:-1]
    steps[1, :, :-1] = image[:, 1:] - image[:, :-1]
    return steps


def _with_divergence(image: Array, steps: Array) -> Array:
    """`image` plus the negative adjoint of `_differences`."""
    total = steps[0] + steps[1]
    total += image
    total[1:] -= steps[0, :-1]
    total[:, 1:] -= steps[1, :, :-1]
    return total


def _lengths(steps: Array) -> Array:
    return namespace(steps).sqrt(power(steps[0]) + power(steps[1]))


@kernel
def _add_divergence(image: np.ndarray, dual: np.ndarray, total: np.ndarray, first: int) -> None:
    height, length = image.shape
    for row in range(first, min(first + _BAND, height)):
        here, down, across, out = image[row], dual[0, row], dual[1, row], total[row]
        above, share, right = dual[0, row - 1], np.float32(row > 0), total[row, 2:]
        for n in range(length):
            out[n] = here[n] + down[n] + across[n] - share * above[n]
        for n in range(length - 2):
            right[n] -= across[n]


@kernel
def _step_dual(image: np.ndarray, dual: np.ndarray, weight: float, first: int) -> None:
    height, length = image.shape
    for row in range(first, min(first + _BAND, height)):
        here, below, right = image[row], image[min(row + 1, height - 1)], image[row, 2:]
        down, across = dual[0, row], dual[1, row]
        for n in range(length):
            down[n] += np.float32(_STEP) * (below[n] - here[n])
        for n in range(length - 2):
            across[n] += np.float32(_STEP) * (right[n] - here[n])
        for n in range(length // 2):
            a, b, c, d = down[2 * n], down[2 * n + 1], across[2 * n], across[2 * n + 1]
            scale = weight / max(np.sqrt(a * a + b * b + c * c + d * d), weight)
            down[2 * n], down[2 * n + 1] = scale * a, scale * b
            across[2 * n], across[2 * n + 1] = scale * c, scale * d
