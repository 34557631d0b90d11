"""The level of white noise in an image, from its finest detail."""

from math import hypot

from phaseless.backend import Array, is_complex, median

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


def _high_pass(image: Array) -> Array:
    length = image.shape[0] - len(_HIGH_PASS) + 1
    return sum(tap * image[n : n + length] for n, tap in enumerate(_HIGH_PASS))
