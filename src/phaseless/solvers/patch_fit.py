"""The gradient solver's second stage: the likelihood and a denoiser take turns.

This is Douglas–Rachford splitting. At its fixed point the denoiser sees the field plus the
likelihood's score over its curvature, whose noise has the variance that the denoiser is told.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phaseless.backend import Array, like, normal, single
from phaseless.priors import Denoiser
from phaseless.problem import Problem
from phaseless.residuals import redundancy

from .curvature import Curvature
from .descent import GaussianPrior, descend, seen
from .levelling import LEAST_NOISE, REFILL
from .likelihood import likelihood
from .polar import Polar
from .smooth_fit import SmoothFit

_STEPS = 4
# Patches cannot tell slow changes, so the power laws stay in force below this frequency.
_SLOW = 0.08  # cycles a pixel
# Above it they keep this share of their precision. They alone know that an object only delays
# light, or only absorbs it; but at full strength they would blur the edges that patches keep.
_KEPT = 0.1


@dataclass(frozen=True, eq=False)
class PatchFit:
    """The two sides' latest word."""

    smooth: SmoothFit
    curvature: Curvature
    polar: Polar
    evidence: Array
    """What the denoiser sees next."""
    redundancy: float
    """Pixels that err together are worth fewer, and leave that much more error in the evidence."""
    divergence: float = 1.0
    """The share of the noise that the denoiser let through where the object is lit."""

    @classmethod
    def after(cls, smooth: SmoothFit) -> Self:
        problem, field = smooth.problem, smooth.polar.field
        curvature = Curvature.at(problem, seen(problem, field))
        if problem.bounds is not None:
            curvature = replace(curvature, phase=curvature.amplitude)
        score = -seen(problem, likelihood(problem, seen(problem, field))[1])
        return cls(
            smooth,
            curvature,
            smooth.polar,
            field + score / curvature.mean,
            redundancy(problem, smooth.state.light),
        )

    @property
    def noise(self) -> float:
        """The variance of the evidence at a well-lit pixel."""
        return (1 if self.smooth.problem.bounds else 2) * self.redundancy / self.curvature.mean

    def advanced(self, problem: Problem, denoiser: Denoiser, *, final: bool) -> Self:
        """After the denoiser's turn and the likelihood's."""
        exposure, noise = problem.exposure.clip(max=1), max(self.noise, LEAST_NOISE)
        noisy = self.evidence.real if problem.bounds else self.evidence
        fresh = REFILL * (noise * (1 - exposure)) ** 0.5 * normal(problem.rng, noisy)
        clean, divergence = denoiser(seen(problem, noisy + fresh), noise, final=final)
        # Data that are better than any noise the denoiser can be told need that much less of it.
        clean = problem.constrain(noisy + self.noise / noise * (clean - noisy))
        if problem.support is not None:
            clean = clean + ~problem.support * noisy

        anchor = Polar.of(clean + 0j, self.polar.phase)
        stiffness = self.smooth.pixel_precision(self.curvature)
        force = anchor.gradient((noisy - clean + 0j) * self.curvature.mean)
        precision = stiffness + self._slow_precision()
        mean = (stiffness * anchor.coefficients - force) / precision.clip(min=1e-30)
        mean[2, 0, 0] = anchor.phase[0, 0]
        polar = descend(problem, anchor, GaussianPrior(precision, mean), self.curvature, _STEPS)[0]
        return replace(
            self,
            polar=polar,
            evidence=self.evidence + polar.field - clean,
            divergence=float((divergence * exposure).sum() / exposure.sum()),
        )

    def _slow_precision(self) -> Array:
        assert self.smooth.laws is not None
        radius = self.curvature.rings.radius
        spectra = np.stack([law.spectrum(radius) for law in self.smooth.laws])
        kept = np.maximum(np.exp(-((radius / _SLOW) ** 2)), _KEPT)
        shares = like(single([kept, 0 * kept, kept]), self.polar.phase)
        return shares * self.smooth.precision(spectra, self.curvature)

    def precision(self, weight: float) -> Array:
        """Of a Gaussian prior as strong as the power laws and `weight` times the denoiser."""
        rings, allowed = self.curvature.rings, self.smooth.allowed
        assert self.smooth.laws is not None
        if allowed is None:
            allowed = np.stack([law.spectrum(rings.centres) for law in self.smooth.laws])
        laws = self.smooth.precision(rings.spread(allowed), self.curvature)
        # A linear denoiser of precision p lets h/(h + p) of the noise through.
        strength = weight * (1 / min(max(self.divergence, 1e-3), 1) - 1) / self.redundancy
        stiffness = self.smooth.pixel_precision(self.curvature)
        # It is blind to changes that are slower than its patches.
        patches = (
            strength * stiffness[0] * (1 - stiffness[0] / stiffness[2].clip(min=1e-30)).clip(min=0)
        )
        return laws + (patches - laws).clip(min=0)
