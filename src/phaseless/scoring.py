"""The one number that scores a reconstruction against its truth, and the pixels that count."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseless.metrics import phase_rmse, psnr
from phaseless.optics import wrapped
from phaseless.optics.zero_frequency import mean_slopes
from phaseless.records.result import Result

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


def where_lit(field: NDArray[Any], optics: Any) -> NDArray[Any]:
    """The field with zero, which is not scored, where a scanned probe has hardly been."""
    return np.asarray(wrapped(optics).where_lit(field))


def comparable(truth: NDArray[Any] | None, result: Result) -> NDArray[Any] | None:
    """For a scan, the truth where it is lit and with the result's tilt, which may be unknown."""
    if truth is None or result.field.dtype.kind != "c" or wrapped(result.optics).scan is None:
        return truth
    truth = where_lit(truth, result.optics)
    if not (known := truth != 0).any():
        return truth
    places = np.dstack([*np.indices(truth.shape), np.ones(truth.shape)])
    truth = truth * np.exp(1j * places[..., :2] @ mean_slopes(result.field * truth.conj()))
    ratio = (result.field * truth.conj())[known]
    plane = np.linalg.lstsq(places[known], np.angle(ratio * ratio.sum().conj()), rcond=None)[0]
    return np.asarray(truth * np.exp(1j * places @ plane))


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
