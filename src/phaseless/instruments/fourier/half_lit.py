"""Frames whose LED the aperture's edge cuts in two, which a point of light does not describe."""

import numpy as np

from .optics import FourierPtychography

_SHARES = (0.12, 0.6)  # of the middle frames' light
_RIM = 0.3  # apertures


def half_lit(
    optics: FourierPtychography, frames: np.ndarray, valid: np.ndarray
) -> tuple[np.ndarray, str] | None:
    """Their pixels, and a note that names them."""
    counts = valid.sum(axis=(1, 2))
    light = frames.sum(axis=(1, 2), where=valid) / counts.clip(min=1)
    reach = np.where(counts, np.hypot(*optics.directions.T) / optics.numerical_aperture, np.inf)
    if reach[counts > 0].max() > 1 + _RIM:  # the darkest frame holds any offset
        light = light - light[counts > 0].min()
    least, most = np.multiply(_SHARES, np.median(light[np.argsort(reach)[:3]]))
    is_cut = (least < light) & (light < most) & (abs(reach - 1) < _RIM)
    numbers = ", ".join(map(str, np.flatnonzero(is_cut)))
    note = (
        f"Left out the half-lit frames of LEDs on the aperture's edge: {numbers} (counted from 0)."
    )
    return (is_cut[:, None, None], note) if numbers else None
