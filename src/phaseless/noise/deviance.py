"""One misfit for any mix of photon and read noise."""

from typing import NamedTuple, Self

from phaseless.backend import Array, namespace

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
