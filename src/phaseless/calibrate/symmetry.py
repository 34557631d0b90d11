"""A real object behind real masks: each frequency is measured again at its negative."""

import numpy as np

from phaseless.noise import Noise, PoissonGaussian
from phaseless.optics import CodedDiffraction, Optics


def has_real_masks(optics: Optics) -> bool:
    return isinstance(optics, CodedDiffraction) and not optics.masks.imag.any()


def mirror(frames: np.ndarray) -> np.ndarray:
    """Frames with each frequency moved to its negative; zero frequency is at the corner."""
    return np.roll(np.flip(frames, (-2, -1)), 1, (-2, -1))


def folded(frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both pixels of each pair hold the mean of those that are valid. Invalid ones come as zero."""
    count = valid.astype(frames.dtype) + mirror(valid)
    return (frames + mirror(frames)) / np.maximum(count, 1), count > 0


def averaged(noise: Noise, readings: float) -> PoissonGaussian:
    """The noise of the mean of several readings."""
    return PoissonGaussian(noise.gain / readings, noise.sigma / readings**0.5)
