"""Frames whose LED the aperture's edge cuts in two, which a point of light does not describe."""

import numpy as np
from scipy.spatial import KDTree

from .optics import FourierPtychography

_SHARES = (0.12, 0.6)  # of a bright neighbour's light
_RIM = (0.85, 1.3)  # apertures
# Scattered light alone is speckle, whose variance is its mean squared or more. So in a frame that
# is more even than this, a fainter share too is the direct beam.
_EVEN, _FAINT_SHARE = 0.6, 0.03


def half_lit(
    optics: FourierPtychography, frames: np.ndarray, valid: np.ndarray
) -> tuple[np.ndarray, str] | None:
    """Their pixels, and a note that names them."""
    counts = valid.sum(axis=(1, 2))
    light = frames.sum(axis=(1, 2), where=valid) / counts.clip(min=1)
    reach = np.where(counts, np.hypot(*optics.directions.T) / optics.numerical_aperture, np.inf)
    if reach[counts > 0].max() > _RIM[1]:  # the darkest frame holds any offset
        light = light - light[counts > 0].min()
    # Outer LEDs are often dimmer, so each is measured by its brightest neighbour.
    around = KDTree(optics.directions).query(optics.directions, min(5, len(light)))[1]
    brightest = around[np.arange(len(light)), (light * (counts > 0))[around].argmax(axis=1)]
    faint, least, most = np.outer((_FAINT_SHARE, *_SHARES), light[brightest])
    is_cut = (light < most) & (reach[brightest] < 1)
    is_cut &= (_RIM[0] < reach) & (reach < _RIM[1])
    own = light - light[counts > 0].min()  # stray light is even too
    for number in np.flatnonzero(is_cut & (light <= least)):
        is_even = frames[number].var(where=valid[number]) < _EVEN * own[number] ** 2
        is_cut[number] = is_even and own[number] > faint[number]
    numbers = ", ".join(map(str, np.flatnonzero(is_cut)))
    note = (
        f"Left out the half-lit frames of LEDs on the aperture's edge: {numbers} (counted from 0)."
    )
    return (is_cut[:, None, None], note) if numbers else None
