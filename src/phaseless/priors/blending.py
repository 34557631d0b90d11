"""Combine estimates of one image, pixel by pixel, without the truth."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import mul

from phaseless.backend import Array, blur, in_threads, is_complex, namespace, power

from .denoiser import Denoised

_WINDOW = 5.0  # pixels
# Stein's estimate of the error charges the divergence twice. The third charge stands for the
# grouping of the patches, which also adapts to the noise but has no derivative.
_CHARGE = 3.0
_TEMPERATURE = 0.5
# Real pictures have texture, so the best estimate changes sooner and wins more clearly.
_REAL_WINDOW, _REAL_TEMPERATURE = 4.0, 0.25
# Two unbiased estimates differ in phase by about this share of the posterior variance.
_AGREEMENT = 0.15


def blend(image: Array, noise: float, estimates: Sequence[Denoised]) -> tuple[Denoised, Array]:
    """The mix that favours the least error around each pixel, and each estimate's mean weight."""
    xp = namespace(image)
    window, temperature = (
        (_WINDOW, _TEMPERATURE) if is_complex(image) else (_REAL_WINDOW, _REAL_TEMPERATURE)
    )
    images, divergences = zip(*estimates, strict=True)
    errors = (power(one - image) / noise + _CHARGE * spent for one, spent in estimates)
    mean = sum(divergences) / len(estimates)
    *risks, scale = in_threads(partial(blur, width=window), [*errors, mean])
    least, sharpness = reduce(xp.minimum, risks), 1 / (temperature * scale.clip(min=1e-4))
    odds = in_threads(lambda risk: xp.exp(((least - risk) * sharpness).clip(min=-30)), risks)
    inverse = 1 / sum(odds)
    weights = [one * inverse for one in odds]
    mixed = Denoised(sum(map(mul, weights, images)), sum(map(mul, weights, divergences)))
    return mixed, xp.stack([one.mean() for one in weights])


def with_simpler_phase(estimate: Denoised, bold: Array, noise: float) -> Denoised:
    """Take the phase of a `bold` estimate wherever it differs by no more than noise would explain.

    Atoms that follow a changing amplitude let noise into the phase too, even where that is plain.
    """
    image, divergence = estimate
    turn = bold * (abs(image) / (abs(bold) + 1e-18)) - image
    expected = _AGREEMENT * noise * blur(divergence, _WINDOW).clip(min=1e-6)
    ratio = (blur(power(turn), _WINDOW) / expected).clip(0, 100)
    return Denoised(image + turn / (1 + ratio * ratio), divergence)
