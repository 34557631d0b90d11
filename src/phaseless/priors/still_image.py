"""One image alone: the mixtures learn from it for a few rounds, and then denoise it.

Complex mixtures are blind to a patch's phase, so they cannot know that an object only delays light.
With its slow phase taken out, a field has its absorption in the real part and its delay in the
imaginary one. Real mixtures denoise those too, and each estimate is used where it does best.
"""

from collections.abc import Sequence
from math import inf, prod
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, complex_of, dct2, is_complex, like, phasor, single, to_numpy
from phaseless.unwrapping.least_squares import unwrapped_cosines

from .blending import blend
from .denoiser import LEAST_NOISE, Denoised
from .mixture import Mixture
from .multiscale import MultiscaleDenoiser, PatchMixtures
from .noise_level import patch_noise

_SLOW = 6.0  # pixels; under a narrower blur, the phase that is taken out would follow the noise
_NOISELESS = 1e-4  # of the noise's variance; with less in the amplitude, it is the phase's alone
_MOST_REVISIONS, _LOWER = 3, 0.94  # of the noise's variance, and the share that is worth one
_MARGIN = 1.03  # the field's own phase follows its noise a little, which hides this much


class _Schedule(NamedTuple):
    most_pixels: float
    patches: tuple[int, ...]
    gaussians: int
    rounds: int
    """Of learning."""


# A larger image has patches enough to learn from sooner.
_SCHEDULES = (
    _Schedule(200 * 200, (4, 7, 12, 20), 32, 6),
    _Schedule(700 * 700, (4, 7, 12), 32, 4),
    _Schedule(inf, (5, 12), 24, 2),
)


class StillImage:
    """Denoises an image whose mean power is 1."""

    def __init__(self, image: Array, prior: PatchMixtures | None, rng: np.random.Generator) -> None:
        self._image, self._rng, side = image, rng, min(image.shape)
        self._known = [one for one in (prior.mixtures if prior else ()) if one.patch <= side]
        self._schedule = next(one for one in _SCHEDULES if prod(image.shape) <= one.most_pixels)
        self._sizes = [one for one in self._schedule.patches if 2 * one <= side] or [side // 2]

    def denoised(self, sigma: float | None) -> Array:
        """Left out, the noise's deviation `sigma` is estimated."""
        image, rng = self._image, self._rng
        noise = (patch_noise(image, rng) if sigma is None else sigma) ** 2
        if not is_complex(image):
            return self._toward(self._by_mixtures(image, noise, self._known), noise)
        if patch_noise(abs(image), rng) ** 2 < _NOISELESS * noise:
            # Mixtures take noise to lie equally in both parts, so the phase's counts double.
            return self._toward(self._by_mixtures(image, 2 * noise, self._known), noise)
        whole = self._by_mixtures(image, noise, self._known)
        for _ in range(_MOST_REVISIONS * (sigma is None)):
            # A fine texture of the phase passes for noise, but leaves the amplitude alone.
            upright = (image * whole.image.conj() / (abs(whole.image) + 1e-20)).real
            if (revised := 2 * (_MARGIN * patch_noise(upright, rng)) ** 2) > _LOWER * noise:
                break
            noise, whole = revised, self._by_mixtures(image, revised, self._known)
        estimates = [whole, self._by_parts(_slow_phasor(whole.image), noise)]
        return self._toward(blend(image, max(noise, LEAST_NOISE), estimates)[0], noise)

    def _by_parts(self, carrier: Array, noise: float) -> Denoised:
        rest = self._image * carrier.conj()
        real, imaginary = (self._by_mixtures(one + 0, noise / 2) for one in (rest.real, rest.imag))
        divergence = (real.divergence + imaginary.divergence) / 2
        return Denoised(complex_of(real.image, imaginary.image) * carrier, divergence)

    def _toward(self, estimate: Denoised, noise: float) -> Array:
        """Less noise than the mixtures can be told of needs that much less of their change."""
        return self._image + min(noise / LEAST_NOISE, 1) * (estimate.image - self._image)

    def _by_mixtures(self, image: Array, noise: float, known: Sequence[Mixture] = ()) -> Denoised:
        """A part of a field is one of two, and gets half the Gaussians and no large patches."""
        sizes, (_, _, count, rounds) = self._sizes, self._schedule
        if image is not self._image:
            sizes, count = sizes[:3], count // 2
        denoiser, noise = (
            MultiscaleDenoiser(sizes, count, known, self._rng),
            max(noise, LEAST_NOISE),
        )
        for _ in range(rounds):
            denoiser(image, noise)
        return denoiser(image, noise, final=True)


def _slow_phasor(field: Array) -> Array:
    """The unwrapped phase is blurred, since a blur of the field would erase steep fringes."""
    values = to_numpy(field)
    phase = dct2(unwrapped_cosines(values), inverse=True)
    carrier = phasor(ndimage.gaussian_filter(phase, _SLOW, mode="nearest"))
    rest = ndimage.gaussian_filter(values * carrier.conj(), _SLOW)  # what vortices have left
    return like(single(carrier * phasor(np.angle(rest))), field)
