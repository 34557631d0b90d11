"""A smooth prior for one real image: a spectrum that is level up to a knee and then falls."""

from math import prod

import numpy as np

from phaseless.backend import Array, fft2, ifft2, like, power, single, to_numpy

_RINGS = 32
_GROWTH = 30
_SLOPES = (1.0, 1.5, 2.0, 2.5)  # of the amplitude spectrum
_KNEES = (0.004, 0.008, 0.016, 0.03, 0.06, 0.12)  # cycles a pixel
_HEIGHTS = np.geomspace(1e-5, 1e6, 90)


class PowerLaw:
    """Learns its spectrum from estimates of which some frequencies are barely measured."""

    def __init__(self, shape: tuple[int, ...], variance: float) -> None:
        """Until `refit`, the image has about this `variance`, in detail of all sizes."""
        self._radius = np.hypot(*np.ix_(*(np.fft.fftfreq(length) for length in shape)))
        self._ring = (np.sqrt(self._radius / 0.71) * _RINGS).astype(int).ravel()
        self._counts = np.maximum(np.bincount(self._ring), 1)
        self._centres = self._by_ring(self._radius)
        self._law = (variance / (25 * 0.008**2), 0.008, 1.0)
        self._spectrum: Array = None
        self.doubt = variance
        """The posterior variance of a pixel, as of the last `refit`."""

    def filter(self, image: Array, noise: float) -> Array:
        """The Wiener filter for white `noise`. The mean is free."""
        if self._spectrum is None:
            self._spectrum = like(single(_spectrum(self._radius, *self._law)), image)
        mean = image.mean()
        return mean + ifft2(fft2(image - mean) * (self._spectrum / (self._spectrum + noise))).real

    def refit(self, estimate: Array, probe: Array, response: Array, share: float) -> None:
        """Take the law under which the data are likeliest.

        `estimate` is the posterior mean under the present law, `response` the Fisher information
        applied to a white `probe`, and `share` the part of the image that is measured.
        """
        probed, responded, seen = (
            to_numpy(fft2(image)) for image in (probe, response, estimate - estimate.mean())
        )
        information = self._by_ring((probed.conj() * responded).real)
        information /= share * np.maximum(self._by_ring(power(probed)), 1e-30)
        noise = 1 / np.maximum(information, 1e-4 * information.max() + 1e-30)
        # Undo the shrinkage, to get what the data alone say.
        present = _spectrum(self._centres, *self._law)
        measured = self._by_ring(power(seen)) / share * (1 + noise / present) ** 2
        # An estimate that has not come to rest can say anything, so the law grows step by step.
        measured = np.minimum(measured, _GROWTH * present + 3 * noise)

        laws = np.array(np.meshgrid(_HEIGHTS, _KNEES, _SLOPES)).reshape(3, -1, 1)
        spectra = _spectrum(self._centres, *laws)
        surprise = (np.log(spectra + noise) + measured / (spectra + noise)) @ self._counts / 2
        self._law = tuple(laws[:, np.argmin(surprise), 0])
        self._spectrum = None
        # All laws that the data allow count here, or what is too faint to see would seem certain.
        variances = (spectra * noise / (spectra + noise))[:, 1:] @ self._counts[1:]
        odds = np.exp(np.maximum(surprise.min() - surprise, -50))
        self.doubt = float(np.average(variances, weights=odds)) / prod(self._radius.shape)

    def _by_ring(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._ring, values.ravel()) / self._counts


def _spectrum(radius: np.ndarray, height: Array, knee: Array, slope: Array) -> np.ndarray:
    return height * (1 + (radius / knee) ** 2) ** -slope
