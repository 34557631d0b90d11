"""`unwrap`: from a user's images to PUMA and back."""

from typing import Any

import numpy as np
from array_api_compat import is_torch_array
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from phaseless.backend import to_numpy
from phaseless.errors import InputError
from phaseless.unwrapping.cut import Integers
from phaseless.unwrapping.fringes import slopes_and_coherence
from phaseless.unwrapping.paths import along_paths
from phaseless.unwrapping.puma import TURN, Reals, across_edges, puma

LARGEST_EXPONENT = 4  # beyond it the costs outgrow their integers


def unwrap(
    phase: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    valid: ArrayLike | None = None,
    exponent: float = 0.5,
    start: ArrayLike | None = None,
) -> NDArray[Any]:
    """Unwrap a phase image by PUMA, keeping its cliffs.

    Parameters
    ----------
    phase
        Radians, or a complex field, of shape `(H, W)`. The channels of `(C, H, W)` are unwrapped
        one by one. Pixels that are NaN, infinite, masked or a complex zero are invalid.
    weights
        How far to believe each pixel, on any scale: an amplitude or a coherence, say. A pair of
        neighbours has the smaller of its two weights.
    valid
        True where a pixel is to be used. Values under False are never read.
    exponent
        A difference d between neighbours costs ``|d/π|**exponent``. From 1 to 4 the minimum
        found is global, and cliffs are smoothed. Below 1 it is local, and cliffs are kept: d is
        counted from the local slope, costs ``(d/π)**2`` up to π, and less in incoherent fringes.
    start
        A rough unwrapped phase, such as that of the previous frame, to search from.

    Returns
    -------
    numpy.ndarray
        The phase plus a whole number of turns at each pixel, in the input's precision and NaN
        where invalid. Each connected region is free by whole turns: its median pixel gains none,
        or lies nearest to `start`.

    References
    ----------
    Bioucas-Dias and Valadão, "Phase unwrapping via graph cuts", IEEE Trans. Image Process. 16,
    698 (2007).
    """
    if not 0 < exponent <= LARGEST_EXPONENT:
        raise InputError(
            f"The exponent must be above 0 and at most {LARGEST_EXPONENT}, not {exponent}. "
            "Use 0.5 to keep cliffs, or 2 for a smooth surface."
        )
    given: NDArray[Any] = np.ma.asarray(to_numpy(phase) if is_torch_array(phase) else phase)
    values = np.asarray(given)
    if values.dtype.kind not in "iufc" or values.ndim not in (2, 3) or values.size == 0:
        raise InputError(
            f"The phase must be an image of numbers, (H, W) or (C, H, W), but it is {values.dtype} "
            f"of shape {values.shape}. Pass a single row as phase[None]."
        )
    used = np.isfinite(values) & ~np.ma.getmaskarray(given)
    if values.dtype.kind == "c":
        used &= values != 0
    if valid is not None:
        mask = _beside(values, valid, "valid")
        used &= (mask != 0) & ~np.isnan(mask)
    if not used.any(axis=(-2, -1)).all():
        raise InputError(
            "There is no valid pixel to unwrap: all are NaN or left out. "
            "Check that valid is True, or non-zero, at the pixels to use."
        )
    values = np.where(used, values, 0)
    radians = np.angle(values) if values.dtype.kind == "c" else values
    _check_radians(radians, used)
    strength = _strength(used, None if weights is None else _beside(values, weights, "weights"))
    rough = None if start is None else _beside(values, start, "start")

    unwrapped = np.empty(values.shape, np.result_type(radians, np.float32))
    for channel in np.ndindex(values.shape[:-2]):
        unwrapped[channel] = _unwrap_image(
            radians[channel].astype(np.float64),
            strength[channel],
            float(exponent),
            None if rough is None else rough[channel],
        )
    unwrapped[~used] = np.nan
    return unwrapped


def _unwrap_image(phase: Reals, strength: Reals, exponent: float, start: Reals | None) -> Reals:
    wrapped = phase - TURN * np.rint(phase / TURN)
    used = strength > 0
    edges = across_edges(np.minimum, strength)
    slopes, coherence = slopes_and_coherence(wrapped, used) if exponent < 1 else (0.0, 1.0)
    edges *= coherence
    # A cut adds at most one turn, so a rough surface saves a cut for each turn of its height.
    if start is None:
        turns = gained = puma(wrapped, along_paths(wrapped, edges, slopes), edges, exponent, slopes)
    else:
        first = _turns_towards(start, wrapped, strength)
        turns = puma(wrapped, first, edges, exponent, slopes)
        gained = turns - first

    regions, count = ndimage.label(used)
    if count == 1:  # the usual case needs no sorting
        medians = np.median(gained[regions > 0])
    else:
        medians = ndimage.median(gained, regions, np.arange(1, count + 1))
    return wrapped + TURN * (turns - np.append(0, np.floor(medians))[regions])


def _turns_towards(surface: Reals, wrapped: Reals, strength: Reals) -> Integers:
    gap = np.where(np.isfinite(surface) & (strength > 0), surface - wrapped, 0)
    # Were the two half a turn apart, noise would decide how each pixel rounds.
    offset = np.angle(np.sum(strength * np.exp(1j * gap)))
    return np.asarray(np.rint((gap - offset) / TURN), np.int64)


def _check_radians(phase: NDArray[Any], used: NDArray[np.bool_]) -> None:
    """Refuse a phase that wraps, but not at 2π."""
    if (span := float(np.ptp(phase[used].astype(float)))) < 100:
        return
    marked = np.where(used, phase, np.nan)
    steps = np.concatenate([abs(np.diff(marked, axis=axis)).ravel() for axis in (-2, -1)])
    if np.count_nonzero(steps > 0.8 * span) > 2 * np.count_nonzero(abs(steps / span - 0.5) < 0.2):
        raise InputError(
            f"The phase wraps at about {span:.0f}, so it is not in radians. Multiply it by 2π over "
            "its turn or, if those are true cliffs, pass exp(1j * phase)."
        )


def _beside(phase: NDArray[Any], image: ArrayLike, name: str) -> Reals:
    """A real image that goes with `phase`, repeated for each channel."""
    values = to_numpy(image)
    if values.dtype.kind not in "biuf" or values.shape not in (phase.shape, phase.shape[-2:]):
        raise InputError(
            f"{name} must be real and of the phase's shape {phase.shape}, "
            f"but it is {values.dtype} of shape {values.shape}."
        )
    return np.broadcast_to(values.astype(np.float64), phase.shape)


def _strength(used: NDArray[np.bool_], weights: Reals | None) -> Reals:
    """The weights scaled to [0, 1], and zero at invalid pixels."""
    strength = np.where(used, 1.0 if weights is None else weights, 0.0)
    if not np.isfinite(strength).all() or strength.min() < 0:
        raise InputError(
            "The weights must be finite and not negative. Leave bad pixels out with valid."
        )
    largest = strength.max(axis=(-2, -1), keepdims=True)
    if not largest.all():
        raise InputError("The weights are zero at every valid pixel. Give some weight, or none.")
    return strength / largest
