"""One misfit for any mix of photon and read noise."""

from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import Array, is_numpy, kernel, namespace

from .model import Noise

# Past this many times the mean intensity, read noise is weighed as if it were photon noise.
# Otherwise one focus or zero order would set the length of every step.
_BRIGHT = 10.0
_PRECISION = 1e-10  # of single-precision intensities, as a relative variance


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
        shift, inverse_gain = np.float32(self.shift), np.float32(1 / self.gain)
        flat = light.ravel(), measured.ravel()
        ratios = _ratios(*flat, shift)
        # NumPy's logarithm is vectorised, and a kernel's is not. The slopes then take its place.
        slopes = np.log(ratios)
        total = _total(*flat, weights.ravel(), ratios, slopes, shift, inverse_gain)
        return total / self.gain, slopes.reshape(light.shape)


@kernel
def _ratios(light: Array, measured: Array, shift: float) -> Array:
    ratios = np.empty_like(light)
    for n in range(len(light)):
        reference = max(measured[n], np.float32(0)) + shift
        ratios[n] = max(
            max(light[n] + shift, np.float32(0.5) * shift) / reference, np.float32(1e-7)
        )
    return ratios


@kernel
def _total(
    light: Array,
    measured: Array,
    weights: Array,
    ratios: Array,
    logarithms: Array,
    shift: float,
    inverse_gain: float,
) -> float:
    total = 0.0
    for n in range(len(light)):
        reference, weight = max(measured[n], np.float32(0)) + shift, np.float32(weights[n])
        excess = np.float64(ratios[n]) - 1
        total += weight * (reference * excess - np.float64(measured[n] + shift) * logarithms[n])
        mean = max(light[n], np.float32(-0.5) * shift)
        logarithms[n] = (mean - measured[n]) * weight * inverse_gain / (mean + shift)
    return total
