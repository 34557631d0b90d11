"""Reduce a near-field stack to the few pixels that its alignment needs."""

import numpy as np
from scipy.signal.windows import tukey

from phaseless.backend import fft2, power
from phaseless.optics import NearField

from .stack_fit import Stack

COARSE_SIDE = 128
"""Searches, which take many fits, bin the frames to about this size."""
_LARGEST_SIDE = 512
_KEPT_CONTRAST = 0.97
_MODEL_ERROR = 0.3  # as a share of the contrast; it counts as noise
_HELD_OUT, _LEAST_HELD_OUT = 0.1, 50


def lossless_binning(frames: np.ndarray) -> int:
    """The coarsest binning that keeps nearly all of the contrast."""
    radii, signal, _ = _radial_spectrum(_amplitudes(frames))
    contrast = np.cumsum(signal * radii)
    return max(int(0.3 / radii[np.searchsorted(contrast, _KEPT_CONTRAST * contrast[-1])]), 1)


def binned_stack(
    frames: np.ndarray, valid: np.ndarray, optics: NearField, binning: int, seed: int
) -> Stack | None:
    """The middle of the frames in larger pixels; None if too little is left to fit."""
    amplitudes = _amplitudes(_binned(frames, binning))
    usable = _binned(valid, binning) > 0.7
    held_out = usable & (np.random.default_rng(seed).random(usable.shape) < _HELD_OUT)
    seen = usable & ~held_out
    if not (seen * amplitudes).any(axis=(1, 2)).all() or held_out.sum() < _LEAST_HELD_OUT:
        return None
    radii, signal, noise = _radial_spectrum(amplitudes)
    # Coarse phase makes little contrast, but the object has at least as much of it as of fine.
    signal = np.maximum.accumulate(signal[::-1])[::-1]
    noise += _MODEL_ERROR * float(amplitudes.var())
    penalty = noise / (4 * signal + 0.05 * noise)
    penalty[0] = 0
    wavelength = optics.wavelength / (binning * optics.pixel_size)
    return Stack(amplitudes, seen, held_out, wavelength, radii - radii[0], penalty)


def _amplitudes(frames: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(frames, 0) / abs(frames).mean()).astype(np.float32)


def _binned(frames: np.ndarray, binning: int) -> np.ndarray:
    """Block means of the middle of the frames."""
    height, width = (min(n // binning, _LARGEST_SIDE) for n in frames.shape[1:])
    top, left = (np.array(frames.shape[1:]) - (height * binning, width * binning)) // 2
    middle = frames[:, top : top + height * binning, left : left + width * binning]
    return np.asarray(middle.reshape(-1, height, binning, width, binning).mean(axis=(2, 4)))


def _radial_spectrum(images: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Spatial frequencies, the signal's power at each, and the noise's: that of the finest."""
    shape, rings = images.shape[1:], min(64, min(images.shape[1:]) // 2)
    window = np.outer(*(tukey(length, 0.2) for length in shape)).astype(np.float32)
    spectrum = sum(power(fft2(window * (image - image.mean()))) for image in images) / len(images)
    radius = np.hypot(*np.ix_(*map(np.fft.fftfreq, shape)))
    ring = np.minimum(2 * rings * radius, rings).astype(int).ravel()
    profile = np.bincount(ring, np.ravel(spectrum)) / np.bincount(ring)
    noise = max(float(profile[-1]), 1e-12)
    return (np.arange(rings + 1) + 0.5) / (2 * rings), np.maximum(profile - noise, 0), noise
