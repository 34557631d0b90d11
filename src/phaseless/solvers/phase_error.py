"""How far off the phase is expected to be, without the truth."""

from math import pi

from phaseless.backend import power
from phaseless.priors import Denoised

from .messages import Evidence

_RANDOM_PHASE_VARIANCE = pi**2 / 3
_STEIN_ERROR = 0.03  # of the noise's variance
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
    # That is the error of single patches. Averaging them removes most of it on a simple object, and
    # less on a rough one or in low light. These shares were fitted to simulated scans.
    kept = float(denoised.divergence[lit].mean())
    dimness = min(float(noise.mean() / brightness[lit].mean()), 1.0)
    share = min(1.8 * kept**0.5 * (1 + 0.6 * dimness), 0.8)
    # Stein's estimate is too noisy to stand alone, but it shows a prior that misfits the object.
    stein = power(denoised.image - evidence.field)[lit] + 2 * variance - noise
    bias = max(float((stein - variance - _STEIN_ERROR * noise).mean()), 0.0)
    error = share * variance + bias
    return float((error / (2 * brightness[lit] + error / _RANDOM_PHASE_VARIANCE)).mean()) ** 0.5
