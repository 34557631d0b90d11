"""Even out the detector's response, and the illumination, with a flat frame."""

import numpy as np

from phaseless.errors import InputError

# Dividing by less than this share of the typical response gives nothing but noise.
_LEAST_RESPONSE = 0.02


def flattened(
    frames: np.ndarray, valid: np.ndarray, flat: np.ndarray, level: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The frames over the flat, and the pixels that stay valid.

    The flat is taken relative to a `level` or to its median, so the frames keep their units.
    """
    usable = valid & np.isfinite(flat) & (flat > 0)
    if not usable.any():
        raise InputError("`flat` holds no light in any valid pixel. Is it the dark frame?")
    response = flat / (level or np.median(flat[usable]))
    usable &= response > _LEAST_RESPONSE
    return np.divide(frames, response, out=np.zeros_like(frames), where=usable), usable
