"""Gaussian windows around zero frequency."""

import numpy as np

BANDWIDTHS = (0.01, 0.03, 0.1, 0.3, 0.6)
"""Deviations of the windows in which an object's power is sought, in radians per pixel."""


def window(shape: tuple[int, ...], width: float) -> np.ndarray:
    rows, columns = (np.exp(-2 * (np.pi * np.fft.fftfreq(length) / width) ** 2) for length in shape)
    return np.outer(rows, columns).astype(np.float32)


def low_band(shape: tuple[int, ...]) -> np.ndarray:
    """Weights for the frequencies where most objects have most of their power."""
    return window(shape, BANDWIDTHS[-1])
