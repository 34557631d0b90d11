"""From an image of the frame to one of the larger field of widened optics."""

import numpy as np

from phaseless.backend import Array, like, to_numpy
from phaseless.optics import Optics


def padded(image: Array, optics: Optics) -> Array:
    """`image` in the view of `optics`, with its edges continued to those of the field."""
    ends = (part.indices(n) for part, n in zip(optics.view, optics.field_shape, strict=True))
    widths = [(a, n - b) for (a, b, _), n in zip(ends, optics.field_shape, strict=True)]
    return like(np.pad(to_numpy(image), widths, mode="edge"), image)
