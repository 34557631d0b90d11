"""The one number by which the commands score a field against its truth."""

from typing import TYPE_CHECKING, Any, NamedTuple

import phaseless as pl

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LIT = 0.2  # of the greatest exposure


class Score(NamedTuple):
    """A measure's name, and its value as text with the unit."""

    name: str
    value: str


def lit(field: "NDArray[Any]", optics: Any) -> "NDArray[Any]":
    """The field with zero, which is not scored, where a scanned probe has hardly been."""
    if not isinstance(optics, pl.Ptychography):
        return field
    return field * (optics.coverage > _LIT * optics.coverage.max())


def score(field: "NDArray[Any]", truth: "NDArray[Any] | None") -> Score | None:
    """The phase RMSE of a complex field or the PSNR of a real one, if `truth` can give it."""
    if truth is None or not truth.any():
        return None
    if field.dtype.kind == "c":
        # A zero has no phase.
        error = pl.metrics.phase_rmse(field, truth + 0j, where=truth != 0)
        return Score("Phase RMSE", f"{error:.3f} rad")
    if truth.imag.any():
        return None
    psnr = pl.metrics.psnr(field, truth.real, peak=float(abs(truth).max()))
    return Score("PSNR", f"{psnr:.2f} dB")
