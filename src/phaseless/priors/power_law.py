"""A smooth prior for one real image: a spectrum that is level up to a knee and then falls."""

from functools import cached_property, lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, resident, single, sums_by_label

_RINGS = 32
_UNLIKELY = 30  # nats behind the likeliest law
_CLEAR = 10  # nats that a second law must gain; choosing among a thousand gains up to 7 by chance
_APART, _STEEP = 3.0, 2.0  # the least ratio of the two knees, and the second law's least slope
# The laws on offer, close enough that the nearest one is within a factor 2 of any other.
_SLOPES = (1.0, 1.5, 2.0, 2.5, 3.0)  # of the amplitude spectrum
_KNEES = 0.004 * 2.0 ** np.r_[-2, -1, 0:7.5:0.5]  # cycles a pixel
_HEIGHTS = np.geomspace(1e-8, 1e7, 100)
_LAWS = np.array(np.meshgrid(_HEIGHTS, _KNEES, _SLOPES)).reshape(3, -1, 1)


class Rings:
    """The coefficients of an image's cosine transform, grouped by their frequency."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.radius = np.hypot(*np.ix_(*(np.arange(n) / (2 * n) for n in shape))).astype(np.float32)
        """Each coefficient's frequency, in cycles a pixel."""
        # Narrow at low frequencies, where spectra change fastest. The mean has a ring of its own.
        rings = np.ceil(np.sqrt(self.radius / 0.5**0.5) * _RINGS)
        rings = rings.ravel().astype(np.intp)
        self._index = (np.cumsum(np.bincount(rings) > 0) - 1)[rings]
        self.counts = np.bincount(self._index)
        self.centres = self.mean(self.radius)

    @cached_property
    def spectra(self) -> np.ndarray:
        """Of all the laws on offer, by ring."""
        return single(PowerLaw(*_LAWS).spectrum(self.centres))

    @cached_property
    def octaves(self) -> list[tuple[float, np.ndarray]]:
        """Each octave's RMS frequency, and random signs for its coefficients amid zeros.

        They are the same each time, so that errors cancel between rounds and between fits.
        """
        shape, found = self.radius.shape, []
        signs = 2 * np.random.default_rng(0).integers(2, size=shape, dtype=np.int8) - 1
        numbers = np.floor(np.log2(np.maximum(self.radius, 1 / max(shape)) / 0.71)).astype(np.int8)
        for number in range(numbers.min(), numbers.max() + 1):
            corner = tuple(slice(ceil(2 * n * 0.71 * 2.0 ** (number + 1)) + 1) for n in shape)
            radius = self.radius[corner]
            if (band := (numbers[corner] == number) & (radius > 0)).any():
                found.append((float(np.mean(radius[band] ** 2)) ** 0.5, signs[corner] * band))
        return found

    def mean(self, values: Array) -> Array:
        """The mean of the coefficients' `values` in each ring."""
        sums = sums_by_label(values.reshape(-1), resident(self._index, values), len(self.counts))
        return sums / resident(self.counts, values)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The rings' `values` at every coefficient."""
        return np.asarray(values[..., self._index].reshape(*values.shape[:-1], *self.radius.shape))


rings_of = lru_cache(maxsize=4)(Rings)


class PowerLaw(NamedTuple):
    """Each cosine coefficient but the mean has the variance ``height/(1 + (f/knee)^(2·slope))``."""

    height: float
    knee: float
    slope: float
    slower: "PowerLaw | None" = None
    """A second law, which is added: that of a cell's body beneath that of its texture."""

    def spectrum(self, frequency: np.ndarray) -> np.ndarray:
        own = self.height / (1 + (frequency / self.knee) ** (2 * self.slope))
        return np.asarray(own if self.slower is None else own + self.slower.spectrum(frequency))

    def doubled(self) -> "PowerLaw":
        """For the same image in pixels half as large."""
        slower = self.slower and self.slower.doubled()
        return PowerLaw(4 * self.height, self.knee / 2, self.slope, slower)


def likeliest_law(
    rings: Rings, measured: np.ndarray, noise: np.ndarray, counts: np.ndarray, *, may_add: bool
) -> tuple[PowerLaw, np.ndarray]:
    """The law under which the rings' `measured` power, `noise` included, is likeliest.

    Also returns the rings' spectrum as all the laws that the data allow would have it. By the
    likeliest law alone, what is too faint to see would seem certain to be absent. If it `may_add`
    a slower law, that must be clearly likelier.
    """

    def costs(spectra: np.ndarray) -> np.ndarray:
        total = spectra[:, 1:] + single(noise[1:])
        return np.asarray((np.log(total) + single(measured[1:]) / total) @ counts[1:] / 2)

    spectra, cost = rings.spectra, costs(rings.spectra)
    law = _law(np.argmin(cost))
    # Fine detail has most coefficients and decides the law, however strong the few slow ones are.
    slow = np.flatnonzero((_LAWS[1, :, 0] < law.knee / _APART) & (_LAWS[2, :, 0] >= _STEEP))
    sums = spectra[slow] + spectra[np.argmin(cost)]
    if may_add and len(slow) and (second := costs(sums)).min() < cost.min() - _CLEAR:
        law, spectra, cost = law._replace(slower=_law(slow[np.argmin(second)])), sums, second
    near = np.flatnonzero(cost < cost.min() + _UNLIKELY)
    odds = np.exp(cost.min() - cost[near])
    errors = np.average(1 / (1 / spectra[near].astype(float) + 1 / noise), axis=0, weights=odds)
    return law, 1 / np.maximum(1 / errors - 1 / noise, 1e-6 / noise)


def _law(index: np.intp) -> PowerLaw:
    return PowerLaw(*_LAWS[:, index, 0].tolist())
