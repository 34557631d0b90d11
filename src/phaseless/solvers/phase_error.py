"""How far off the phase is expected to be, without the truth."""

from math import pi

from phaseless.backend import Array, angle, inner, namespace, power, total
from phaseless.priors import Denoised
from phaseless.priors.polar_filter import polar_filter

from .messages import Evidence

_RANDOM_PHASE_VARIANCE = pi**2 / 3
_STEIN_ERROR = 0.03  # of the noise's variance
_SURE = 0.9  # of a linear filter's variance, which came out up to a fifth too high
_DARK = 0.05  # of the mean brightness, or of the mean illumination


def expected_phase_error(denoised: Denoised, evidence: Evidence) -> float:
    """The root mean square of the phase's posterior deviation, over the pixels that are lit."""
    xp, brightness = namespace(denoised.image), power(denoised.image)
    lit = (evidence.precision > _DARK * evidence.mean_precision) & (
        brightness > _DARK * brightness.mean()
    )
    # Weights rather than a selection, whose size a device would have to report.
    weights, count = xp.astype(lit, brightness.dtype), max(total(lit), 1)
    brightness = xp.where(lit, brightness, 1.0)

    def mean(values: Array) -> float:
        return inner(weights, values) / count

    noise = weights / xp.where(lit, evidence.precision, 1.0)
    variance = denoised.divergence * noise
    # That is the error of single patches. Averaging them removes most of it on a simple object, and
    # less on a rough one or in low light. These shares were fitted to simulated scans.
    dimness = min(mean(noise) / max(mean(brightness), 1e-30), 1.0)
    share = min(1.8 * mean(denoised.divergence) ** 0.5 * (1 + 0.6 * dimness), 0.8)
    # Stein's estimate is too noisy to stand alone, but it shows a prior that misfits the object.
    stein = power(denoised.image - evidence.field) + 2 * variance - noise
    error = share * variance + max(mean(stein - variance - _STEIN_ERROR * noise), 0.0)
    squared = mean(error / (2 * brightness + error / _RANDOM_PHASE_VARIANCE))
    return (squared + (total(lit) == 0) * _RANDOM_PHASE_VARIANCE) ** 0.5


def least_phase_error(image: Array, noise: float, field: Array) -> float:
    """What no prior is likely to beat in making `field` of the noisy `image`.

    A prior that takes a faint texture for noise spends no freedom on it, and so seems sure. But
    the error of a linear filter is known, and the posterior mean's is less by just the mean square
    of their difference.
    """
    (linear, _), variance = polar_filter(image, noise, field)
    lit = power(field) > _DARK * power(field).mean()
    difference = total(power(angle(field * linear.conj())) * lit) / max(total(lit), 1)
    return float(max(_SURE * variance - difference, 0) ** 0.5)
