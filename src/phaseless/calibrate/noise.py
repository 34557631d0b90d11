"""Find the detector's gain, read noise and offset from how the frames scatter about a model."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from phaseless.errors import InputError
from phaseless.noise import Noise, Poisson, PoissonGaussian

from .frames import common_step

_MEDIAN_SAMPLE = 4000


class Scatter(NamedTuple):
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


def speckle_noise(level: float, contrast: float) -> PoissonGaussian:
    """A first guess: speckle's mean square is twice its squared mean; the rest is photon noise."""
    return PoissonGaussian(level * max(contrast - 2, 0.01), 0.0)


def as_photon_counts(measured: np.ndarray, noise: Noise) -> Noise:
    """Pure photon noise, if the values come in equal steps of about the gain; else `noise`."""
    step, level = common_step(measured), float(measured.mean())
    if step is None or measured.min() < 0 or noise.gain < 0.6 * step:
        return noise
    is_close = 0.75 < noise.variance(level) / (step * level) < 1.33
    return PoissonGaussian(step, 0.0) if is_close else noise


def check_noise(frames: np.ndarray, noise: Noise | None, *, dark_subtracted: bool) -> None:
    """Refuse negative values that can only be negative photon counts."""
    if noise is not None and not isinstance(noise, Noise):
        raise InputError(f"The noise must be a model such as Poisson(), not {noise!r}.")
    negative = frames[frames < 0]
    if noise is not None and max(noise.gain, noise.sigma) > 1e6 * frames.max():
        raise InputError(f"{noise} is far larger than any intensity. Check its units.")
    if noise is None and negative.size and not dark_subtracted:
        are_counts = np.array_equal(frames, np.rint(frames)) and _are_flags(frames, negative)
    else:
        are_counts = isinstance(noise, Poisson)
    if negative.size and are_counts:
        raise InputError(
            f"{negative.size} photon counts are negative. Mark those pixels as not valid or, if "
            "they are read noise, state it: PoissonGaussian(gain, sigma), or --gain and --sigma."
        )


def _are_flags(frames: np.ndarray, negative: np.ndarray) -> bool:
    """Whether negative whole numbers look like a detector's marks rather than like read noise."""
    if len(np.unique(negative)) > 3:
        return False
    # Read noise makes −1 a fair share as common as 0, and at other pixels in each frame.
    share = int(np.sum(negative == -1)) / max(int(np.sum(frames == 0)), 1)
    always = int((frames < 0).all(axis=0).sum()) * len(frames)
    return not 0.02 < share < 0.8 or negative.size < 20 or always > negative.size / 2
