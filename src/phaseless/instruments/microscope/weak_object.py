"""The frames' contrast as linear in the logarithm of the object (Streibl 1985).

With C′ the conjugate of C at the opposite frequency, ln amplitude passes as C + C′ and phase as
i(C − C′). Under normal priors each frequency is a 2×2 problem, which gives Wiener's filter, and the
evidence for the optics with the object integrated out.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from phaseless.backend import power

RAW = 0.03
"""Of the power of raw frames, which this model misses: no object is weak, and none ends there."""
_KNOTS = 24
_UPDATES = 8  # of MacKay's; the evidence then changes by under a nat in ten thousand


def responses(mean: np.ndarray) -> np.ndarray:
    """To ln amplitude and to phase, from the filter C, on the half of the spectrum of `rfft2`."""
    half = mean.shape[-1] // 2 + 1
    rows, columns = (-np.arange(n) for n in (mean.shape[-2], half))
    own, opposite = mean[..., :half], mean.take(columns, -1).take(rows, -2).conj()
    return np.stack([own + opposite, 1j * (own - opposite)])


def radii(shape: tuple[int, ...]) -> np.ndarray:
    """The frequency of each coefficient of `rfft2`."""
    return np.asarray(np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])))


class Knots:
    """Frequencies between which a spectrum's logarithm is linear. They are dense at the low end."""

    def __init__(self, radius: np.ndarray, band: float) -> None:
        places = _KNOTS * np.sqrt(np.minimum(radius / band, 1))
        self._below = places.astype(np.intp)
        self._beyond = (places - self._below).astype(np.float32)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of real `values`, each shared between its two knots."""
        below, upper = self._below.ravel(), (values * self._beyond).ravel()
        sums = np.bincount(below, values.ravel() - upper, _KNOTS + 2)
        return np.asarray(sums + np.bincount(below + 1, upper, _KNOTS + 2))[:-1]

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.sums(values) / (self.counts + 1e-9))

    @cached_property
    def counts(self) -> np.ndarray:
        return self.sums(np.ones_like(self._beyond))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The knots' positive `values`, after any leading axis, at every frequency."""
        logarithms = np.log(values).astype(np.float32)
        rises = np.diff(logarithms, append=logarithms[..., -1:])
        return np.asarray(
            np.exp(logarithms[..., self._below] + self._beyond * rises[..., self._below])
        )


def noise_and_misfit(spectra: np.ndarray, knots: Knots, share: float) -> np.ndarray:
    """By knot: the least variance between the frames anywhere, plus a `share` of that there."""
    powers = knots.means(power(spectra - spectra.mean(axis=0)).sum(axis=0)) / (len(spectra) - 1)
    bounds = np.where(knots.counts > 9, powers * (1 + 3 / (knots.counts + 1) ** 0.5), np.inf)
    return np.asarray(
        max(min(bounds.min(), powers.max()), 1e-7 * powers.max(), 1e-12) + share * powers
    )


def scores_of(transfer: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """The frames' `spectra` sent back through the `responses`, a frame at a time to save memory."""
    pairs = zip(transfer.swapaxes(0, 1), spectra, strict=True)
    return np.asarray(sum(response.conj() * spectrum for response, spectrum in pairs))


class NormalEquations(NamedTuple):
    """At each frequency, for two real images and frames of unit noise."""

    information: np.ndarray
    """The diagonal."""
    coupling: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, transfer: np.ndarray, spectra: np.ndarray) -> "NormalEquations":
        """From the `responses` and the frames' `spectra`, both over the noise's deviation."""
        information = np.stack([power(one).sum(axis=0) for one in transfer])
        return cls(
            information, scores_of(transfer[:1], transfer[1])[0], scores_of(transfer, spectra)
        )

    def solved(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The posterior's means and variances, and the prior's volume over its own."""
        diagonal = self.information + 1 / variances
        determinant = diagonal[0] * diagonal[1] - power(self.coupling)
        determinant = np.maximum(determinant, 1e-6 * diagonal[0] * diagonal[1])
        crossed = np.stack([self.coupling * self.scores[1], self.coupling.conj() * self.scores[0]])
        means = (diagonal[::-1] * self.scores - crossed) / determinant
        return means, diagonal[::-1] / determinant, determinant * variances[0] * variances[1]

    def likeliest_variances(self, knots: Knots) -> np.ndarray:
        """Of the two images' coefficients, by knot."""
        information = np.stack([knots.means(one) for one in self.information]) + 1e-6
        variances = np.stack([knots.means(power(one)) for one in self.scores])
        variances = (variances / information + 1) / information
        for _ in range(_UPDATES):
            prior = knots.spread(variances)
            means, left, _ = self.solved(prior)
            pairs = zip(power(means) / prior, (1 - left / prior).clip(min=0), strict=True)
            variances *= [(knots.sums(a) + 1e-6) / (knots.sums(b) + 1e-6) for a, b in pairs]
            variances = variances.clip(min=1e-4 / information.max())
        # Where the optics passes next to nothing, noise could pass for an object of any strength.
        for knot in range(2 * _KNOTS // 3, _KNOTS + 1):
            variances[:, knot] = np.minimum(
                variances[:, knot], variances[:, knot - 3 : knot].max(axis=1)
            )
        return variances

    def negative_log_evidence(self, variances: np.ndarray) -> float:
        """Less what does not depend on the optics."""
        means, _, volumes = self.solved(variances)
        return float(np.log(volumes).sum() - np.vdot(self.scores, means).real)
