"""The one number that scores a reconstruction against its truth, and the pixels that count."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseless.metrics import phase_rmse, psnr
from phaseless.optics import wrapped

_LIT = 0.2  # of the greatest exposure
_DECIMALS = {"rad": 3, "dB": 2}


class Score(NamedTuple):
    """A measure's name, its value and the value's unit."""

    name: str
    value: float
    unit: str

    @property
    def text(self) -> str:
        """The value with its unit."""
        return f"{self.value:.{_DECIMALS[self.unit]}f} {self.unit}"


def lit(field: NDArray[Any], optics: Any) -> NDArray[Any]:
    """The field with zero, which is not scored, where a scanned probe has hardly been."""
    return np.asarray(wrapped(optics).where_lit(field, _LIT))


def score(field: NDArray[Any], truth: NDArray[Any] | None) -> Score | None:
    """The phase RMSE of a complex field or the PSNR of a real one, if `truth` can give it."""
    if truth is None or not truth.any():
        return None
    if field.dtype.kind == "c":
        # A zero has no phase.
        return Score("Phase RMSE", phase_rmse(field, truth + 0j, where=truth != 0), "rad")
    if truth.imag.any():
        return None
    return Score("PSNR", psnr(field, truth.real, peak=float(abs(truth).max())), "dB")
