"""Let a denoiser for white noise work on pixels that are not equally well measured."""

from collections.abc import Callable

import numpy as np

from phaseless.backend import Array, normal, positive, to_numpy
from phaseless.model.problem import Problem
from phaseless.priors import Denoised
from phaseless.priors.denoiser import LEAST_NOISE

from .messages import Evidence

# The share of its missing noise that a pixel is given, as a deviation. Less is more accurate, but
# with none the denoiser takes the gaps for clean signal.
REFILL = 0.7


class Leveller:
    """Brings all pixels to the noise level of the well-measured ones.

    A pixel moves from the last estimate toward its evidence as far as its precision warrants, and
    fresh noise makes up the difference. For a linear denoiser, the fixed point is the exact
    posterior mean under the uneven noise.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        coverage = to_numpy(problem.normal.coverage)
        good = float(np.quantile(coverage[coverage > 0], 0.9))
        self.is_even = bool(coverage.min() > 0.8 * good)
        self.has_gaps = bool(np.mean(coverage < 0.2 * good) > 0.02)
        self._good_to_mean = 1.0 if self.is_even else good / float(coverage.mean())

    def noise(self, evidence: Evidence) -> float:
        """The variance of the evidence at well-measured pixels."""
        return 1 / (evidence.mean_precision * self._good_to_mean)

    def denoise(
        self,
        denoiser: Callable[[Array, float], Denoised],
        evidence: Evidence,
        last: Array,
        noise: float,
    ) -> Denoised:
        """The constrained estimate and its derivative by the evidence, denoised at `noise`."""
        noise = max(noise, LEAST_NOISE)
        worth = noise * evidence.precision
        if self.is_even:
            image, divergence = denoiser(evidence.field, noise)
        else:
            step = worth.clip(max=1)
            fresh = REFILL * (noise * (1 - step)) ** 0.5 * normal(self._problem.rng, last)
            image, divergence = denoiser(last + step * (evidence.field - last) + fresh, noise)
            divergence = divergence * step / (1 - divergence.clip(max=0.95) * (1 - step))
        # Pixels that are known much better than `noise` keep what the denoiser took from them.
        keep = positive(1 - 1.5 / worth.clip(min=1.5))
        image = image + keep * (evidence.field - image)
        field = self._problem.constrain(image)
        return Denoised(field, (divergence + keep * (1 - divergence)) * (field == image))
