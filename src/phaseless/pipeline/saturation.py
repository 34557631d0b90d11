"""Find the level at which the detector clips."""

from numbers import Real

import numpy as np

from phaseless.errors import InputError

_LEAST_PILE, _LEAST_LEVELS = 8, 16


def saturation_level(readings: np.ndarray, stated: float | None) -> float:
    """The least reading that is not to be believed; infinite if nothing is clipped."""
    if stated is not None:
        if not isinstance(stated, Real) or not stated > readings.min():
            raise InputError(
                f"saturation={stated} leaves no pixel. Give the highest value that the detector "
                "can read, in the units of the raw frames, such as 4095."
            )
        return float(stated)
    top = readings.max()
    if readings.dtype.kind in "ui" and top == np.iinfo(readings.dtype).max:
        return float(top)
    pile = np.count_nonzero(readings == top)
    # A noiseless empty beam is a pile too, but a far larger one.
    if not _LEAST_PILE <= pile < readings.size / 8:
        return np.inf
    # Light's histogram thins out towards the top. Symmetry repeats all values alike.
    counts = np.unique(readings, return_counts=True)[1]
    is_clipped = len(counts) >= _LEAST_LEVELS and pile > 4 * counts[-5:-1].mean()
    return float(top) if is_clipped else np.inf
