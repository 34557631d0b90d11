"""Find the level at which the detector clips."""

from numbers import Real

import numpy as np

from phaseless.errors import InputError

_LEAST_PILE, _LEAST_LEVELS = 8, 16
_LARGE_SHARE = 0.02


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
    if np.count_nonzero(readings == top) < _LEAST_PILE:
        return np.inf
    counts = np.unique(readings, return_counts=True)[1]
    return float(top) if len(counts) >= _LEAST_LEVELS and _ends_in_a_pile(counts) else np.inf


def _ends_in_a_pile(counts: np.ndarray) -> bool:
    """Light's histogram thins out towards the top. Symmetry repeats all values alike."""
    pile, below, share = counts[-1], counts[-5:-1], counts[-1] / counts.sum()
    # A noiseless empty beam is a pile too. It fills most of the frame, and has no camera's steps.
    if share > 1 / 2 and below.max() == 1:
        return False
    # Where few levels span the histogram, each is so full that no pile can tower over it.
    rises = share > _LARGE_SHARE and pile - below[-1] > 4 * (pile + below[-1]) ** 0.5
    return bool(pile > 4 * below.mean() or rises)
