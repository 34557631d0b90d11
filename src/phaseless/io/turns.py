"""Turn a phase in degrees or levels into radians."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError

_WIDEST_RADIANS = 3 * np.pi
_FILLED = 0.95
_SECTORS = 8


def in_radians(
    values: NDArray[Any], path: Path, *, is_grey: bool, report: Callable[[str], object]
) -> NDArray[Any]:
    """A phase whose unit nothing states, if its values show the unit."""
    known = values[np.isfinite(values)]
    if not known.size:
        return values
    low, high = float(known.min()), float(known.max())
    are_whole = bool((known == np.rint(known)).all())
    are_levels = is_grey or (are_whole and max(-low, high) > _WIDEST_RADIANS)
    if not are_levels and high - low <= _WIDEST_RADIANS:
        return values

    turn = _filled_range(low, high, are_whole=are_whole)
    if turn is None or not _wraps(values, known):
        raise InputError(
            f"The phase in {path} runs from {low:g} to {high:g}, so it is not wrapped radians, and "
            "it does not wrap at 360 or a power of two. Say what one turn is: `turn=256` for 8 "
            "bits, `turn=65536` for 16, `turn=360` for degrees, or `turn=6.283185` for radians."
        )
    if is_grey:
        report(f"Read the grey levels {low:g} to {high:g} of {path} as one turn.")
        return 2 * np.pi * ((values - low) / (high - low + 1) - 0.5)
    report(f"Read {path} as {'degrees' if turn == 360 else f'{turn:g} levels a turn'}.")
    return values * (2 * np.pi / turn)


def _filled_range(low: float, high: float, *, are_whole: bool) -> float | None:
    """360, or a power of two, if the values fill it from zero or around zero."""
    for turn in [360.0, *(2.0 ** np.arange(8, 17) if are_whole else ())]:
        fits = (low >= 0 and high <= turn) or max(-low, high) <= turn / 2
        if fits and high - low > _FILLED * turn:
            return float(turn)
    return None


def _wraps(values: NDArray[Any], known: NDArray[Any]) -> bool:
    """Whether the phase climbs through its whole range, and jumps back.

    A weak phase may fill a range too, by chance or because its contrast was stretched.
    """
    has_jump = any((abs(np.diff(values, axis=axis)) > np.ptp(known) / 2).any() for axis in (-2, -1))
    return has_jump and bool(np.histogram(known, _SECTORS)[0].all())
