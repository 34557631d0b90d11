"""The level of white noise in an image, from its finest detail."""

from math import hypot, prod

import numpy as np

from phaseless.backend import Array, is_complex, median, to_numpy
from phaseless.sparse.patches import sample_patches

_PATCH, _SAMPLE = 7, 20_000
_DIFFERENCES = 1 << 16  # so many give their median to half a percent

# The median modulus of a sum of four standard normal values.
_MEDIAN_OF_FOUR = 1.349
# The median modulus of one.
_MEDIAN_OF_ONE = 0.6745

# Daubechies' orthonormal high-pass filter of four taps, which is blind to ramps.
_HIGH_PASS = tuple(tap / 32**0.5 for tap in (1 - 3**0.5, 3**0.5 - 3, 3 + 3**0.5, -1 - 3**0.5))


def difference_noise(image: Array, where: Array | None = None) -> float:
    """The noise's deviation, from the median of row differences of column differences.

    Given `where`, only the differences that lie wholly inside it count, if there are any.
    """
    across = image[:, 1:] - image[:, :-1]
    detail = across[1:] - across[:-1]
    if where is not None:
        pairs = where[:, 1:] & where[:, :-1]
        if (inside := pairs[1:] & pairs[:-1]).any():
            detail = detail[inside]
    detail = detail.reshape(-1)[:: prod(detail.shape) // _DIFFERENCES | 1]
    parts = (detail.real, detail.imag) if is_complex(image) else (detail,)
    return hypot(*(median(abs(part)) for part in parts)) / _MEDIAN_OF_FOUR


def wavelet_noise(image: Array, support: Array | None = None) -> float:
    """The noise's deviation in a real image, from the median of its finest diagonal wavelets.

    This is Donoho and Johnstone's estimate (1994), over every shift of the wavelet that lies wholly
    inside the image, which must be at least 4×4. Given a `support`, only those centred on it count.
    """
    detail = _high_pass(_high_pass(image).T).T
    if support is not None and (inside := support[1:-2, 1:-2] != 0).any():
        detail = detail[inside]
    return median(abs(detail)) / _MEDIAN_OF_ONE


def patch_noise(image: Array, rng: np.random.Generator) -> float:
    """The noise's deviation, from the directions in which the image's patches vary least.

    Noise alone gives eigenvalues whose mean is their median, so the largest are dropped until that
    holds (Chen, Zhu and Heng 2015). Edges and texture, which fool a median, fill few directions.
    """
    side = min(_PATCH, max(min(image.shape) // 4, 2))
    patches = to_numpy(sample_patches(image, side, _SAMPLE, rng))
    # Where an image is masked or clipped, its neighbours are equal and show no noise.
    is_noisy = (patches[:, 1:] != patches[:, :-1]).mean(axis=1) > 0.5
    if is_noisy.sum() < 4 * side**2:
        return difference_noise(image)
    patches = patches[is_noisy].astype(np.result_type(patches, float))
    values = np.linalg.eigvalsh(patches.conj().T @ patches / len(patches))
    while values.mean() > np.median(values) and len(values) > 2:
        values = values[:-1]
    return float(max(values.mean(), 0)) ** 0.5


def _high_pass(image: Array) -> Array:
    length = image.shape[0] - len(_HIGH_PASS) + 1
    return sum(tap * image[n : n + length] for n, tap in enumerate(_HIGH_PASS))
