"""An image's total variation, and its proximal step (Chambolle 2004)."""

import numpy as np

from phaseless.backend import Array, is_numpy, kernel, namespace, power, zeros

_STEP = 1 / 8  # one over ‖∇‖²
_STEPS = 2


def variation(image: Array) -> float:
    """The summed lengths of the image's gradient."""
    return float(_lengths(_differences(image)).sum())


def smoothed(image: Array, weight: float, dual: Array) -> Array:
    """The proximal step, by projected steps on its `dual`, which goes on from call to call."""
    for _ in range(_STEPS):
        current = _with_divergence(image, dual)
        if is_numpy(image) and image.dtype == np.complex64:
            _step_dual(current.view(np.float32), dual.view(np.float32), np.float32(weight))
        else:
            dual += _STEP * _differences(current)
            dual *= weight / _lengths(dual).clip(min=weight)
    return _with_divergence(image, dual)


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
def _step_dual(image: np.ndarray, dual: np.ndarray, weight: float) -> None:
    """In one pass. Real and imaginary parts alternate along each row."""
    height, length = image.shape
    for row in range(height):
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
