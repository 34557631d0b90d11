"""How far off the phase is expected to be, without the truth."""

from math import pi

from phaseless.backend import power
from phaseless.priors import Denoised

from .messages import Evidence

_RANDOM_PHASE_VARIANCE = pi**2 / 3
_DARK = 0.05  # of the mean brightness, or of the mean illumination


def expected_phase_error(denoised: Denoised, evidence: Evidence) -> float:
    """The root mean square of the phase's posterior deviation, over the pixels that are lit."""
    brightness = power(denoised.image)
    lit = (evidence.precision > _DARK * evidence.precision.mean()) & (
        brightness > _DARK * brightness.mean()
    )
    if not lit.any():
        return _RANDOM_PHASE_VARIANCE**0.5
    noise = 1 / evidence.precision[lit]
    variance = denoised.divergence[lit] * noise
    phase_variance = variance / (2 * brightness[lit] + variance / _RANDOM_PHASE_VARIANCE)

    # That is the error of single patches. Averaging them removes most of it on a simple object and
    # little on a rough one. Stein's estimate tells which, but is too noisy to stand alone.
    stein = power(denoised.image - evidence.field)[lit] + 2 * variance - noise
    ratio = float(stein.mean()) / max(float(variance.mean()), 1e-30)
    least = 0.1 + 0.4 * min(float(noise.mean() / brightness.mean()), 1.0)
    return (float(phase_variance.mean()) * (0.2 + 0.6 * min(max(ratio, least), 3.0))) ** 0.5
