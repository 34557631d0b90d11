"""The slowest part of an image, such as a wave's tilt and defocus."""

import numpy as np

from phaseless.backend import Array, like, single

TERMS = 3
"""Each way."""


def nearest_parabola(image: Array) -> Array:
    """The nearest real image whose rows and columns are all parabolas."""
    down, across = (
        like(single(np.linalg.qr(np.vander(np.linspace(-1, 1, n), TERMS))[0]), image)
        for n in image.shape
    )
    return down @ (down.T @ image @ across) @ across.T
