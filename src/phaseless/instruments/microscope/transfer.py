"""How a microscope passes the object's spectrum. Lengths are in pixels.

A frame is the mean, over the points s of the source, of the coherent pictures through a pupil that
is shifted by s (Abbe). That is the power of their mean wave, plus their variance.

The mean wave is one convolution, by C(f) = ⟨P*(s)·P(s + f)⟩, and holds all that is linear in the
object (Hopkins 1953). For the variance, each point is taken to give the same few waves K·x, moved
sideways as its ray is. With B for the spread of those moves, the frame is

    |C·x|²  +  B·Σₘ|Kₘ·x|²  −  |B·K₀·x|².
"""

from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import fft

from phaseless.backend import phasor, single
from phaseless.optics.propagation import defocus_rate

from .sources import sampled

WIDE = 0.8
"""Of the objective's aperture. The pupil's edge cuts a wider source differently at each point."""


class Lens(NamedTuple):
    """Apertures are the frequencies that they pass, in cycles a pixel."""

    wavelength: float
    aperture: float
    condenser: float
    spherical: float
    """Zernike's term, in radians RMS."""


class Transfer:
    """The filters of some planes on a periodic grid of that `shape`, zero frequency first."""

    def __init__(
        self, lens: Lens, distances: np.ndarray, patterns: np.ndarray, shape: tuple[int, ...]
    ) -> None:
        self._lens, self._shape = lens, shape
        # Coarse pixels hold only a part of the pupil, whose grid is then larger than theirs.
        band = lens.aperture + lens.condenser
        factor = ceil(max(band + min(band, 0.5), 2 * lens.aperture, 2 * lens.condenser))
        axes = [factor * fft.fftfreq(factor * n) for n in shape]
        self._frequencies = np.meshgrid(*axes, indexing="ij")
        radius = np.hypot(*self._frequencies)
        self._passed = single(((lens.aperture - radius) * min(shape) + 0.5).clip(0, 1))
        squares = np.minimum(radius / lens.aperture, 1) ** 2
        aberration = lens.spherical * 6 * 5**0.5 * (squares**2 - squares)
        rate = defocus_rate(radius**2, lens.wavelength)
        self._wavefront = single(aberration - distances[:, None, None] * rate)
        sources = sampled(patterns, lens.condenser, axes)
        self.direct_shares = (sources * self._passed**2).sum(axis=(1, 2)) / sources.sum(axis=(1, 2))
        """Of each source's light, that which enters the objective."""
        direct = (sources * self._passed**2).sum(axis=(1, 2), keepdims=True)
        self._sources = sources / (direct + 1e-30)

    @cached_property
    def mean(self) -> np.ndarray:
        """C."""
        pupils = self._passed * phasor(self._wavefront)
        return self._correlated(self._sources * pupils.conj(), pupils)

    def modes(self, *, is_wide: bool) -> np.ndarray:
        """The Kₘ, which are the pupil's moments over the source: one, or six if that `is_wide`."""
        down, across = (single(one / self._lens.condenser) for one in self._frequencies)
        terms = [self._passed, *[down, across, down**2, across**2, down * across] * is_wide]
        weights: list[np.ndarray] = []
        for term in terms:  # Gram and Schmidt's, under each source
            rest = term - sum(one * self._mean_over_source(one * term) for one in weights)
            weights.append(rest / (self._mean_over_source(rest**2) + 1e-9) ** 0.5)
        moments = self._correlated(self._sources * np.stack(weights), self._passed)
        wavefront = self._correlated(self._sources * self._passed**2, self._wavefront).real
        return np.asarray(moments.real * phasor(wavefront - wavefront[:, :1, :1]))

    @cached_property
    def blur(self) -> np.ndarray:
        """B, from the whole pixels by which the rays stray from their mean."""
        rows, columns = np.nonzero((direct := self._sources * self._passed**2).any(axis=0))
        weights = np.broadcast_to(direct, self._wavefront.shape)[:, rows, columns]
        places = []
        for axis, length in enumerate(self._shape, start=1):
            ahead, behind = (
                np.roll(self._wavefront, step, axis)[:, rows, columns] for step in (-1, 1)
            )
            moves = (behind - ahead) * length / (4 * np.pi)
            moves -= (moves * weights).sum(axis=1, keepdims=True)
            places.append(np.rint(moves).astype(int) % length)
        spreads = np.zeros((len(weights), *self._shape), np.float32)
        np.add.at(spreads, (np.arange(len(weights))[:, None], *places), weights)
        return np.asarray(fft.fft2(spreads))

    def _mean_over_source(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((self._sources * values).sum(axis=(1, 2), keepdims=True))

    def _correlated(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """``Σₛ weights(s)·values(s + f)`` at the frequencies f that the pixels hold."""
        sums = fft.ifft2(fft.ifft2(weights, norm="forward") * fft.fft2(values))
        return np.asarray(
            sums[..., *np.ix_(*((np.arange(n) + n // 2) % n - n // 2 for n in self._shape))]
        )


def on_finer_grid(filters: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same convolutions for larger images. Their kernels must fit the present grid."""
    if filters.shape[-2:] == shape:
        return filters
    kernels = fft.ifft2(filters)
    for axis in (-2, -1):  # the zeros of the second axis need no transform along the first
        half, rest = np.split(kernels, [(kernels.shape[axis] + 1) // 2], axis)
        gap = list(kernels.shape)
        gap[axis] = shape[axis] - gap[axis]
        wide = np.concatenate([half, np.broadcast_to(np.complex64(0), gap), rest], axis)
        kernels = fft.fft(wide, axis=axis, overwrite_x=True)
    return np.asarray(kernels)
