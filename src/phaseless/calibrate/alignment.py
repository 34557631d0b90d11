"""Find the drift, the true distance and the brightness of each plane of a near-field stack.

A correction is kept only if it clearly improves the prediction of pixels that were held out.

Moving all planes together, sideways or along the axis, moves the field and fits just as well. So
both corrections are zero at distance 0, interpolated between the planes on either side of it, or
at the nearest plane if all lie on one side. Planes that show nothing do not count.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from phaseless.optics import NearField

from .brightness import LEAST_CHANGE
from .drift import filled, rough_drift, show_detail
from .stack_binning import COARSE_SIDE, binned_stack, lossless_binning
from .stack_fit import AXIAL, FIXED, FREE, SIDEWAYS, Fit, Stack
from .thick_start import best_descent, enlarged, is_thick, polished

_LEAST_SIDE = 32
_WIDEST_TILT = 1 / 16  # the farthest plane's drift, as a share of the frame
_WIDEST_REFOCUS = 0.2  # as a share of the longest distance
_LEAST_DRIFT = 0.2  # pixels
_LEAST_GAIN, _DEVIATIONS = 0.01, 4.0


class Alignment(NamedTuple):
    """Whatever needs no correction is as stated: no drift, and a brightness of 1."""

    drift: np.ndarray
    distances: np.ndarray
    brightness: np.ndarray
    start: np.ndarray | None = None
    """For a thick object, a field to start from, of about unit amplitude."""


def align(frames: np.ndarray, valid: np.ndarray, optics: NearField, seed: int) -> Alignment:
    """Fit the planes that have valid pixels. Frames behind masks are left as they are."""
    count, side = len(frames), min(frames.shape[1:])
    found = Alignment(np.zeros((count, 2)), optics.distances.copy(), np.ones(count))
    used = (frames * valid).sum(axis=(1, 2)) > 0
    if optics.masks is not None or used.sum() < 2 or side < _LEAST_SIDE:
        return found
    valid = valid[used]
    frames = np.stack([filled(*pair) for pair in zip(frames[used], valid, strict=True)])
    most = max(side // COARSE_SIDE, 1)
    binning = min(lossless_binning(frames), most)
    coarse, stack = (binned_stack(frames, valid, optics, n, seed) for n in (most, binning))
    if coarse is None or stack is None:
        return found

    stated = np.zeros((len(frames), 3))
    stated[:, 2] = optics.distances[used] / optics.pixel_size
    guesses = [_best_tilt(coarse, stated / most) * most / binning, stated / binning]
    marked = show_detail(stack.amplitudes)
    guesses[1][marked, :2] = rough_drift(stack.amplitudes[marked], stated[marked, 2])
    fit = _best_fit(stack, stated / binning, guesses)

    def changes(fit: Fit) -> np.ndarray:
        return _anchored(binning * (fit.places - stated / binning), stated[:, 2], marked)

    if len(frames) > 2 and is_thick(coarse):
        gains = np.sqrt(fit.brightness, dtype=np.float32)[:, None, None]
        coarse = replace(coarse, amplitudes=coarse.amplitudes / gains)
        places = stated + changes(fit)
        field = best_descent(coarse, places / most)
        start = enlarged(field, stack.amplitudes.shape[1:], most / binning)
        # A false minimum's errors hide those of the distances, so try them again.
        stack = replace(stack, start=start)
        held, refocused = (stack.fit(places / binning, free) for free in (FIXED, AXIAL))
        if _is_near(refocused, stated / binning) and _beats(refocused, held):
            fit = refocused
        field = polished(coarse, (stated + changes(fit)) / most, field)
        found = found._replace(start=enlarged(field, frames.shape[1:], most))

    change = changes(fit)
    if abs(change[:, :2]).max() > _LEAST_DRIFT:
        found.drift[used] = change[:, :2]
    found.distances[used] += optics.pixel_size * change[:, 2]
    error = 2 * (fit.misfit.mean() / stack.seen.sum(axis=(1, 2))) ** 0.5
    brightness = fit.brightness / np.median(fit.brightness)
    if (abs(brightness - 1) > LEAST_CHANGE + _DEVIATIONS * error).any():
        found.brightness[used] = brightness
    return found


def _best_tilt(stack: Stack, stated: np.ndarray) -> np.ndarray:
    """Try drifts that grow with the distance, as when the stage is not parallel to the beam.

    A strong object's planes look too unlike to be correlated, and descent finds false minima.
    """
    reach = np.ceil(_WIDEST_TILT * min(stack.amplitudes.shape[1:]) / 2)
    steps = 2 * np.arange(-reach, reach + 1)
    lever = stated[:, 2:] - np.clip(0, stated[:, 2].min(), stated[:, 2].max())
    lever /= max(abs(lever).max(), 1e-30)
    trials = (stated + lever * (down, across, 0) for down, across in product(steps, steps))
    return min(trials, key=lambda places: stack.fit(places, FIXED, steps=6).residual)


def _best_fit(stack: Stack, stated: np.ndarray, guesses: list[np.ndarray]) -> Fit:
    """The fit with the fewest corrections that no other clearly beats."""
    best = stack.fit(stated, FIXED)
    trials = (stack.fit(guess, SIDEWAYS, steps=25) for guess in guesses)
    # A new start sheds the vortices that the field grew while the planes were out of place.
    moved = stack.fit(min(trials, key=lambda fit: fit.residual).places, SIDEWAYS)
    if has_drift := _beats(moved, best):
        best = moved
    # Some field fits two planes at any distance.
    if len(np.unique(stated[:, 2])) > 2:
        refocused = stack.fit(best.places, FREE if has_drift else AXIAL)
        if _is_near(refocused, stated) and _beats(refocused, best):
            best = refocused
    return best


def _is_near(fit: Fit, stated: np.ndarray) -> bool:
    """A thinner object at far longer distances can fit better than a thick one half found."""
    change = abs(fit.places - stated)[:, 2].max()
    return bool(change < _WIDEST_REFOCUS * abs(stated[:, 2]).max())


def _beats(fit: Fit, other: Fit) -> bool:
    gains = other.misfit - fit.misfit
    needed = _LEAST_GAIN * other.misfit.mean() + _DEVIATIONS * gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > needed)


def _anchored(changes: np.ndarray, distances: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The `marked` planes' changes less their value at distance 0, and none for the others."""
    order = np.flatnonzero(marked)[np.argsort(distances[marked])]
    origin = [np.interp(0, distances[order], column) for column in changes[order].T]
    return np.where(marked[:, None], changes - origin, 0.0)
