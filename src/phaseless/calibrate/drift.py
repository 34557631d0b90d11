"""A first estimate of how far the planes of a stack have drifted, and the undoing of it."""

from itertools import pairwise

import numpy as np
from scipy import fft, ndimage
from scipy.signal.windows import tukey


def rough_drift(images: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Where each plane's picture lies, in pixels, relative to their mean.

    Defocus reverses the contrast of some frequencies, so two planes need not correlate at all. But
    it does so evenly in all directions: the cross-spectrum is the drift's ramp but for its signs,
    and its square peaks at twice the drift.
    """
    shape = np.array(images.shape[1:])
    window = np.outer(*(tukey(length, 0.3) for length in shape))
    spectra = fft.rfft2(window * (images - images.mean(axis=(1, 2), keepdims=True)))
    drift = np.zeros((len(images), 2))
    for last, this in pairwise(np.argsort(distances)):
        cross = spectra[this] * spectra[last].conj()
        # Partly whitened, so that neither a few coarse fringes nor the noise decide.
        match = fft.irfft2(cross**2 / (abs(cross) ** 1.5 + 1e-30), tuple(shape))
        peak = np.array(np.unravel_index(match.argmax(), match.shape))
        drift[this] = drift[last] + ((peak + shape // 2) % shape - shape // 2) / 2
    return np.asarray(drift - drift.mean(axis=0))


def show_detail(images: np.ndarray) -> np.ndarray:
    """Which planes have something to be placed by. A pure phase object in focus has not."""
    contrast = images - images.mean(axis=(1, 2), keepdims=True)
    # Neighbouring pixels share detail, but not noise.
    detail = abs((contrast[:, 1:] * contrast[:, :-1]).mean(axis=(1, 2)))
    return np.asarray(detail >= 0.03 * np.median(detail))


def moved_back(
    frames: np.ndarray, valid: np.ndarray, drift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frames without their drift, and their valid pixels. None from outside is valid."""
    moved, inside = np.empty_like(frames), np.empty_like(valid)
    for index, (frame, good, shift) in enumerate(zip(frames, valid, -drift, strict=True)):
        # A spline of high order leaves the noise nearly white.
        moved[index] = ndimage.shift(filled(frame, good), shift, order=5, mode="nearest")
        inside[index] = ndimage.shift(good, np.rint(shift), order=0, cval=False)
    return np.maximum(moved, min(frames.min(), 0)) * inside, inside


def filled(frame: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The frame with each invalid pixel copied from the nearest valid one."""
    if valid.all() or not valid.any():
        return frame
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return np.asarray(frame[tuple(nearest)])
