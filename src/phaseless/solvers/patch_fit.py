"""The gradient solver's second stage: the likelihood and a denoiser take turns.

This is Douglas–Rachford splitting. At its fixed point the denoiser sees the field plus the
likelihood's score over its curvature, whose noise has the variance that the denoiser is told.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phaseless.backend import Array, inner, like, normal, resident, single, total
from phaseless.model import Model
from phaseless.model.likelihood import likelihood
from phaseless.model.parameters import Coordinates, Parameter
from phaseless.model.problem import Problem
from phaseless.model.residuals import redundancy
from phaseless.priors import Denoiser

from .curvature import Curvature
from .descent import GaussianPrior, descend, descend_near, in_support
from .levelling import LEAST_NOISE, REFILL
from .polar import Polar
from .smooth_fit import SmoothFit

_MOST_COUPLING = 3.0  # of the mean curvature; with more, the finest detail would hardly move
# Patches cannot tell slow changes, so the power laws stay in force below this frequency.
_SLOW = 0.08  # cycles a pixel
# Above it they keep this share of their precision. They alone know that an object only delays
# light, or only absorbs it; but at full strength they would blur the edges that patches keep.
_KEPT = 0.1
_BLIND = 0.04  # cycles a pixel; half a period fills the largest patch


@dataclass(frozen=True, eq=False)
class PatchFit:
    """The likelihood's latest field, and the denoiser's next input."""

    smooth: SmoothFit
    curvature: Curvature
    polar: Polar
    coupling: float
    """The curvature by which the score is divided, and with which the two sides hold each other."""
    evidence: Array
    model: Model
    redundancy: float
    """Pixels that err together are worth fewer, and leave that much more error in the evidence."""
    steps: int
    """Quasi-Newton steps in the likelihood's turn."""
    divergence: float = 1.0
    """The share of the noise that the denoiser let through where the object is lit."""
    clean: Array = None
    """The denoiser's latest field. The two meet in the end, but in low light this is the nearer."""

    @classmethod
    def after(cls, smooth: SmoothFit, steps: int) -> Self:
        problem, field = smooth.problem, smooth.polar.field
        curvature = smooth.curvature_and_drift()[0]
        if problem.is_real:
            curvature = replace(curvature, phase=curvature.amplitude)
        score = -in_support(problem, likelihood(problem, in_support(problem, field)).by_field)
        coupling = max(curvature.mean, _curvature_at_limit(smooth, curvature))
        return cls(
            smooth,
            curvature,
            smooth.polar,
            coupling,
            field + score / coupling,
            problem.model,
            redundancy(problem, smooth.state.light),
            steps,
        )

    @property
    def noise(self) -> float:
        """The variance of the evidence at a well-lit pixel, as if it were white.

        The mean is that of the best-measured frequencies, and would drown the finest detail.
        """
        parts = 1 if self.smooth.problem.bounds else 2
        return parts * self.redundancy * self.curvature.typical / self.coupling**2

    def advanced(
        self, problem: Problem, denoiser: Denoiser, free: Sequence[Parameter], *, final: bool
    ) -> Self:
        """After the denoiser's turn, and the likelihood's with the `free` unknowns."""
        exposure, noise = problem.exposure.clip(max=1), max(self.noise, LEAST_NOISE)
        noisy = self.evidence.real if problem.bounds else self.evidence
        fresh = REFILL * (noise * (1 - exposure)) ** 0.5 * normal(problem.rng, noisy)
        view, clean = problem.optics.view, noisy + 0
        denoised = denoiser(in_support(problem, noisy + fresh)[view], noise, final=final)
        divergence = inner(denoised.divergence, exposure[view]) / total(exposure[view])
        # Data that are better than any noise the denoiser can be told need that much less of it.
        clean[view] += self.noise / noise * (denoised.image - noisy[view])
        clean = problem.confine(clean)
        if problem.support is not None:
            clean = clean + ~problem.support * noisy

        if self.smooth.laws is None:  # nothing holds the slow phase, so the envelope moves alone
            mean = 2 * clean - noisy + 0j
            field = descend_near(
                problem, mean, self.coupling, clean + 0j, self.curvature, self.steps
            )
            polar, model = self.polar.at(field), self.model
        else:
            polar, model = self._descended(problem, clean, noisy, free)
        return replace(
            self,
            polar=polar,
            model=model,
            clean=clean + 0j,
            evidence=self.evidence + polar.field - clean,
            divergence=divergence,
        )

    def _descended(
        self, problem: Problem, clean: Array, noisy: Array, free: Sequence[Parameter]
    ) -> tuple[Polar, Model]:
        stiffness = self.smooth.pixel_precision(self.curvature, self.coupling)
        if problem.has_envelope:
            anchor = self.polar.at(clean + 0j)
        else:  # the phase has to carry the detail too
            anchor = self.polar.with_phase_of(clean)
            stiffness[2] = stiffness[2] * stiffness[0] / (stiffness[2] + stiffness[0])
        force = anchor.gradient((noisy - clean + 0j) * self.coupling)
        precision = stiffness + self._slow_precision()
        mean = (stiffness * anchor.coefficients - force) / precision.clip(min=1e-30)
        mean[2, 0, 0] = anchor.phase[0, 0]
        state = problem.state(in_support(problem, anchor.field)) if free else None
        unknowns = Coordinates(problem, state, free)
        prior = GaussianPrior(precision, mean)
        return descend(problem, anchor, prior, self.curvature, self.steps, unknowns)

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
        if allowed is None:
            assert self.smooth.laws is not None
            allowed = np.stack([law.spectrum(rings.centres) for law in self.smooth.laws])
        laws = self.smooth.precision(rings.spread(allowed), self.curvature)
        # A linear denoiser of precision p lets h/(h + p) of the noise through.
        strength = weight * (1 / min(max(self.divergence, 1e-3), 1) - 1) / self.redundancy
        # It is blind to changes that are slower than its patches.
        detail = 1 - (_BLIND / resident(rings.radius, laws).clip(min=_BLIND)) ** 2
        patches = strength * self.coupling * detail
        return laws + (patches - laws).clip(min=0)


def _curvature_at_limit(smooth: SmoothFit, curvature: Curvature) -> float:
    """At the frequencies where data and prior weigh alike. In low light those are well measured."""
    if smooth.laws is None or smooth.problem.is_real:
        return 0.0
    rings = curvature.rings
    signal = smooth.laws[1].spectrum(rings.centres) * curvature.phase
    weights = rings.counts * signal / (1 + signal) ** 2 + 1e-300
    return min(float(np.average(curvature.phase, weights=weights)), _MOST_COUPLING * curvature.mean)
