"""One misfit for any mix of photon and read noise."""

from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import Array, inlined, is_numpy, kernel, namespace, single

from .model import Noise

# Past this many times the mean intensity, read noise is weighed as if it were photon noise.
# Otherwise one focus or zero order would set the length of every step.
_BRIGHT = 10.0
_PRECISION = 1e-10  # of single-precision intensities, as a relative variance
_BITS_OF_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)


class Deviance(NamedTuple):
    """The negative log-likelihood of counts that are shifted to have a given noise.

    It is exact for photons, and its minimum is unbiased for any noise (Wedderburn 1974).
    """

    gain: float
    shift: float

    @classmethod
    def of(cls, noise: Noise, level: float) -> Self:
        """For frames of mean intensity `level`."""
        gain = max(noise.gain, noise.sigma**2 / (_BRIGHT * level), _PRECISION * level)
        # A quarter of a photon keeps a pixel that is predicted dark from ruling the step.
        return cls(gain, noise.sigma**2 / gain + min(gain / 4, level / 10) + 1e-6 * level)

    def variance(self, light: Array) -> Array:
        return self.gain * (light + self.shift)

    def __call__(self, light: Array, measured: Array) -> Array:
        """Each pixel's term, which is about half its squared residual in deviations."""
        reference = measured.clip(min=0) + self.shift
        # Both terms take the same rounded ratio, so that its rounding cancels between them.
        ratio = ((light + self.shift) / reference).clip(min=1e-7)
        logarithm = namespace(light).log(ratio)
        return (reference * (ratio - 1) - (measured + self.shift) * logarithm) / self.gain

    def total(self, light: Array, measured: Array, weights: Array) -> tuple[float, Array]:
        """The weighted sum of the terms, and its derivative by each pixel's light.

        A trial background can make the light negative. It counts down to half the `shift`.
        """
        if not is_numpy(light):
            light = light.clip(min=-self.shift / 2)
            slopes = (light - measured) * weights / self.variance(light)
            return float((self(light, measured) * weights).sum()), slopes
        slopes, constants = np.empty(light.shape, light.dtype), single([self.shift, 1 / self.gain])
        flat = (one.ravel() for one in (light, measured, weights, slopes))
        return float(_terms(*flat, *constants).sum()) / self.gain, slopes


@kernel
def _terms(
    light: Array, measured: Array, weights: Array, slopes: Array, shift: float, inverse_gain: float
) -> Array:
    terms = np.empty_like(light)
    for n in range(len(light)):
        reference, weight = max(measured[n], np.float32(0)) + shift, np.float32(weights[n])
        mean = max(light[n], np.float32(-0.5) * shift)
        ratio = max(np.float32((mean + shift) / reference), np.float32(1e-7))
        excess = reference * (ratio - np.float32(1))
        terms[n] = weight * (excess - (measured[n] + shift) * _logarithm(ratio))
        slopes[n] = (mean - measured[n]) * weight * inverse_gain / (mean + shift)
    return terms


@inlined
def _logarithm(value: np.float32) -> np.float32:
    """Numba's own does not vectorise. With ``value = 2ᵉ·m``, ``log m = 2·artanh((m−1)/(m+1))``."""
    bits, one = np.float32(value).view(np.int32), np.float32(1)
    exponent = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> 23)
    mantissa = np.int32(bits - np.int32(exponent << 23)).view(np.float32)
    argument = (mantissa - one) / (mantissa + one)
    square = argument * argument
    series = np.float32(2 / 5) + square * (np.float32(2 / 7) + square * np.float32(2 / 9))
    series = np.float32(2) + square * (np.float32(2 / 3) + square * series)
    return np.float32(exponent) * np.float32(np.log(2)) + argument * series
