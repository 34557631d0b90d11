"""Wiener's filter for a field's amplitude and for its phase, each under a power law of its own.

A faint texture in strong noise stands out in no patch, but does in the spectrum of the whole image.
And unlike a complex mixture, this filter can learn that an object only delays light.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, angle, dct2, like, phasor, power, single, to_numpy
from phaseless.unwrapping.least_squares import unwrapped_cosines

from .denoiser import Denoised
from .parabola import TERMS, nearest_parabola
from .power_law import likeliest_law, rings_of


class PolarEstimate(NamedTuple):
    denoised: Denoised
    phase_variance: float
    """The mean square of the phase's error. That of a linear filter follows from the spectrum."""


def polar_filter(image: Array, noise: float, guide: Array) -> PolarEstimate:
    """The noise is linearised about the phase of a cleaner `guide`. Vortices are lost."""
    phase = dct2(unwrapped_cosines(guide), inverse=True)
    phase = phase + angle((guide * phasor(-phase)).sum())
    upright = image * phasor(-phase)
    amplitude, of_amplitude = _filtered(upright.real, noise / 2)
    # Dark pixels say less of the phase, and move it less.
    lever = amplitude / power(amplitude).clip(min=float(power(amplitude).mean()) + 1e-20)
    phase_noise = noise / 2 * float(power(lever).mean()) + 1e-20
    phase, of_phase = _filtered_phase(phase + lever * upright.imag, phase_noise)
    divergence = (of_amplitude + of_phase * lever * amplitude) / 2
    return PolarEstimate(Denoised(amplitude * phasor(phase), divergence), of_phase * phase_noise)


def _filtered_phase(phase: Array, noise: float) -> tuple[Array, float]:
    """As it is or beside a parabola each way, whichever lets less noise through.

    Cosines mirror the image, which gives a tilt or a defocus a kink.
    """
    bowl = nearest_parabola(phase)
    rest, gain = _filtered(phase - bowl, noise)
    apart = rest + bowl, gain + TERMS**2 / prod(phase.shape)
    return min(_filtered(phase, noise), apart, key=lambda one: one[1])


def _filtered(image: Array, noise: float) -> tuple[Array, float]:
    """A real image under its likeliest law, and the filter's mean gain."""
    rings, cosines = rings_of(tuple(image.shape)), dct2(image)
    measured, floor = to_numpy(rings.mean(cosines**2)), np.full(len(rings.counts), noise)
    law, _ = likeliest_law(rings, measured, floor, rings.counts, may_add=True)
    gains = 1 / (1 + noise / law.spectrum(rings.radius))
    gains[0, 0] = 1
    return dct2(cosines * like(single(gains), cosines), inverse=True), float(gains.mean())
