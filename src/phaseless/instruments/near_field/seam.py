"""Where a Fourier transform joins the opposite edges of a field with a free border.

A step there would scatter light into the frame, and a fit would bend the slow phase to close it.
"""

import numpy as np

from phaseless.backend import Array, like, namespace, single

_FADE = 12  # pixels; that leaves a thousandth of a step's light at a quarter cycle a pixel


def joined(field: Array, view: tuple[slice, ...]) -> Array:
    """Fade opposite edges together, in place and outside the `view`. It is its own transpose."""
    xp = namespace(field)
    for axis, part in zip((-2, -1), view, strict=True):
        if width := min(part.start // 2, _FADE):
            lines, places = xp.moveaxis(field, axis, -1), (np.arange(width) + 0.5) / width
            shares = like(single(1 - np.sin(np.pi / 2 * places)) / 2, field)
            change = shares * (xp.flip(lines[..., -width:], axis=-1) - lines[..., :width])
            lines[..., :width] += change
            lines[..., -width:] -= xp.flip(change, axis=-1)
    return field
