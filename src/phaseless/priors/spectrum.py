"""The simplest learned prior: the image's own power spectrum."""

from math import prod

import numpy as np

from phaseless.backend import Array, blur, fft2, ifft2, is_complex, namespace, power

from .denoiser import Denoised

# White noise puts a frequency this far above its mean once in 10⁶.
_PEAK = 14.0
_WIDTHS = (1.5, 5.0)  # in frequency bins
_SIGNIFICANCE = 4.0


def wiener(image: Array, noise: float, total: float) -> Denoised:
    """Filter `image` by its own spectrum, for white `noise` and a signal of mean power `total`.

    Peaks are taken first, then ever wider bands that stand out of the noise. Power that is still
    missing is spread over all frequencies, so that a random object is not filtered away.
    """
    xp = namespace(image)
    spectrum = fft2(image)
    excess = power(spectrum) / noise - 1
    taken = excess > _PEAK
    signal = xp.where(taken, excess, 0.0)
    for width in _WIDTHS:
        bins = min(4 * np.pi * width**2, prod(image.shape))
        local = blur(xp.where(taken, xp.clip(signal, None, _PEAK), excess), width)
        found = ~taken & (local > _SIGNIFICANCE / bins**0.5)
        signal, taken = xp.where(found, local, signal), taken | found
    quiet = max(1 - float(taken.sum()) / prod(image.shape), 1e-6)
    seen = float(xp.mean(xp.where(taken, 0.0, excess))) / quiet
    missing = (total / noise - float(xp.mean(signal))) / quiet
    signal = xp.where(taken, signal, max(min(seen, missing), 0.02 * missing, 1e-3))
    gain = signal / (1 + signal)
    filtered = ifft2(spectrum * gain)
    if not is_complex(image):
        filtered = filtered.real
    return Denoised(filtered, xp.mean(gain))
