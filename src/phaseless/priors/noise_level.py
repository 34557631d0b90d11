"""The level of white noise in an image, from its finest detail."""

from math import hypot

from phaseless.backend import Array, is_complex, median

# The median modulus of a sum of four standard normal values.
_MEDIAN_OF_FOUR = 1.349


def difference_noise(image: Array) -> float:
    """The noise's deviation, from the median of row differences of column differences."""
    across = image[:, 1:] - image[:, :-1]
    detail = across[1:] - across[:-1]
    parts = (detail.real, detail.imag) if is_complex(image) else (detail,)
    return hypot(*(median(abs(part)) for part in parts)) / _MEDIAN_OF_FOUR
