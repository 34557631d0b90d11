"""Find the detector's gain, read noise and offset from how the frames scatter about a model."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from .model import Noise
from .poisson_gaussian import PoissonGaussian

_LEAST_ONES = 10
_MOST_STEPS = 1000  # beyond them, single precision soon hides a step
_MEDIAN_SAMPLE = 4000


class ResidualSample(NamedTuple):
    """Measurements beside the intensities of waves that were predicted without them."""

    measured: np.ndarray
    predicted: np.ndarray
    spread: float
    """The variance of the predicted waves' errors."""

    def _variances(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """What the prediction's error adds to the scatter, and the whole scatter."""
        model = self.spread * (self.spread + 2 * self.predicted)
        total = model + noise.variance(self.predicted + self.spread)
        typical = np.median(total[:: len(total) // _MEDIAN_SAMPLE | 1])
        return model, total + 0.02 * typical + 1e-20 * self.measured.mean() ** 2

    def misfit(self, noise: Noise) -> float:
        """The mean squared residual, in units of the variance that `noise` expects."""
        squares = (self.measured - self.predicted - self.spread) ** 2 / self._variances(noise)[1]
        return float(np.minimum(squares, 100).mean()) + 1e-30

    def fit_noise(self, guess: Noise) -> PoissonGaussian:
        """Regress the squared residuals on the intensity. `guess` only sets the weights."""
        mean = self.predicted + self.spread
        model, total = self._variances(guess)
        squares = np.minimum((self.measured - mean) ** 2, 100 * (total + guess.gain**2))
        # Few photons have heavier tails than a normal variable, which the second term is for.
        weights = 1 / (total * (2 * total + guess.gain**2))
        level = mean.mean()
        design = np.stack([mean / level, np.ones_like(mean)])
        weighted = design * (weights / weights.mean())
        root = np.linalg.cholesky(weighted @ design.T + 1e-6 * np.eye(2))
        (gain, read), _ = nnls(root.T, np.linalg.solve(root, weighted @ (squares - model)))
        return PoissonGaussian(gain / level, read**0.5)

    def fit_offset(self, noise: Noise) -> tuple[float, float]:
        """What the detector reads where no light is predicted, and the standard error of that."""
        weights = 1 / self._variances(noise)[1]
        design = np.stack([self.predicted / (self.predicted.mean() or 1), np.ones_like(weights)])
        covariance = np.linalg.pinv((design * weights) @ design.T)
        intercept = (covariance @ (design @ (weights * self.measured)))[1]
        return float(intercept) - self.spread, float(abs(covariance[1, 1])) ** 0.5

    def offset_from_variance(self) -> tuple[float, float]:
        """The intensity at which the scatter's line reaches zero, and its standard error.

        Photon noise grows with the light alone, so this is at most the offset that is left in it.
        """
        squares, mean = (self.measured - self.predicted) ** 2, self.predicted.mean()
        squares = np.minimum(squares, 30 * squares.mean())
        lever = self.predicted - mean
        slope = lever @ squares / (lever @ lever + 1e-30)
        error = np.linalg.norm(lever * (squares - squares.mean() - slope * lever)) / (
            lever @ lever + 1e-30
        )
        if not slope > error:
            return 0.0, np.inf
        light = squares.mean() / slope
        return float(mean - light), float(light * error / slope)


def is_photon_count(counts: np.ndarray) -> bool:
    """Whether whole numbers go down to zero as only photon counts do.

    A camera with a larger gain leaves gaps between its lowest values, or an offset below them. If
    it clips its read noise, zeros pile up in front of a histogram that is nearly level.
    """
    if counts.min() != 0:
        return False
    zeros, ones, twos = (np.count_nonzero(counts == count) for count in range(3))
    is_clipped = zeros > 2 * ones and twos > 0.7 * ones + 2 * ones**0.5
    return bool(ones >= _LEAST_ONES and not is_clipped)


def common_step(values: np.ndarray) -> float | None:
    """The least difference between the smallest values, if those are all multiples of it."""
    levels = np.unique(np.append(abs(values), 0)).astype(np.float64)
    if len(levels) < 2:
        return None
    gap = np.diff(levels).min()
    if len(levels := levels[levels <= _MOST_STEPS * gap]) < 2:
        return 1.0 if gap == 1 else None  # far from zero, only plain counts show their step
    step = levels[-1] / np.rint(levels[-1] / gap)
    return float(step) if np.allclose(levels / step, np.rint(levels / step), atol=0.01) else None
