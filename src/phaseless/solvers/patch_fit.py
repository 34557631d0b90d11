"""The gradient solver's second stage: the likelihood and a denoiser take turns.

This is Douglas–Rachford splitting. At its fixed point the denoiser sees the field plus the
likelihood's score over its curvature, whose noise has the variance that the denoiser is told.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phaseless.backend import Array, inner, like, normal, single, total
from phaseless.model import Model
from phaseless.model.parameters import Coordinates, Parameter
from phaseless.model.problem import Problem
from phaseless.model.residuals import redundancy
from phaseless.priors import Denoiser
from phaseless.priors.denoiser import LEAST_NOISE

from .curvature import Curvature
from .descent import GaussianPrior, descend, descend_near, in_support
from .levelling import REFILL
from .polar import Polar
from .smooth_fit import SmoothFit

_MOST_COUPLING = 3.0  # of the mean curvature; with more, the finest detail would hardly move
# Patches cannot tell slow changes, so the power laws stay in force below this frequency.
_SLOW = 0.08  # cycles a pixel
# Above it they keep this share of their precision. They alone know that an object only delays
# light, or only absorbs it; but at full strength they would blur the edges that patches keep.
_KEPT = 0.1
_EVEN = 1e-3  # of the exposure
_BLIND = 0.04  # cycles a pixel; half a period fills the largest patch


@dataclass(frozen=True, eq=False)
class PatchFit:
    """The likelihood's latest field, and the denoiser's next input."""

    smooth: SmoothFit
    curvature: Curvature
    polar: Polar
    """After total variation only the `evidence` moves, and this stays the field of `smooth`."""
    coupling: float
    """The curvature by which the score is divided, and with which the two sides hold each other."""
    evidence: Array
    model: Model
    redundancy: float
    """Pixels that err together are worth fewer, and leave that much more error in the evidence."""
    steps: int
    """Quasi-Newton steps in the likelihood's turn."""
    slow_precision: Array
    """What stays in force of the power laws, if anything does."""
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
        coupling = max(curvature.mean, _curvature_at_limit(smooth, curvature))
        return cls(
            smooth,
            curvature,
            smooth.polar,
            coupling,
            field - smooth.by_field / coupling,
            problem.model,
            redundancy(problem, smooth.state.light),
            steps,
            None if smooth.laws is None else _slow_precision(smooth, curvature),
        )

    @property
    def noise(self) -> float:
        """The variance of the evidence at a well-lit pixel, as if it were white.

        The mean is that of the best-measured frequencies, and would drown the finest detail.
        """
        parts = 1 if self.smooth.problem.bounds else 2
        return parts * self.redundancy * self.curvature.typical / self.coupling**2

    @property
    def noisy(self) -> Array:
        """The denoiser's input."""
        return self.evidence.real if self.smooth.problem.bounds else self.evidence

    def denoised(self, problem: Problem, denoiser: Denoiser, *, final: bool) -> Self:
        """After the denoiser's turn."""
        noisy = self.noisy
        clean, divergence = denoised_where_lit(problem, denoiser, noisy, self.noise, final=final)
        clean = problem.confine(clean)
        if problem.support is not None:
            clean = clean + ~problem.support * noisy
        return replace(self, clean=clean + 0j, divergence=divergence)

    def fitted(self, problem: Problem, free: Sequence[Parameter]) -> Self:
        """After the likelihood's turn, with the `free` parameters."""
        clean, noisy = self.clean, self.noisy
        if self.slow_precision is None:  # nothing holds the slow phase, so the envelope moves alone
            mean = 2 * clean - noisy
            field = descend_near(problem, mean, self.coupling, clean, self.curvature, self.steps)
            return replace(self, evidence=self.evidence + field - clean)
        polar, model = self._descended(problem, clean, noisy, free)
        return replace(self, polar=polar, model=model, evidence=self.evidence + polar.field - clean)

    def _descended(
        self, problem: Problem, clean: Array, noisy: Array, free: Sequence[Parameter]
    ) -> tuple[Polar, Model]:
        stiffness = self.smooth.pixel_precision(self.curvature, self.coupling)
        if problem.has_envelope:
            anchor = self.polar.at(clean)
        else:  # the phase has to carry the detail too
            anchor = self.polar.with_phase_of(clean)
            stiffness[2] = stiffness[2] * stiffness[0] / (stiffness[2] + stiffness[0])
        force = anchor.gradient((noisy - clean) * self.coupling)
        precision = stiffness + self.slow_precision
        mean = (stiffness * anchor.coefficients - force) / precision.clip(min=1e-30)
        mean[2, 0, 0] = anchor.phase[0, 0]
        state = problem.state(in_support(problem, anchor.field)) if free else None
        unknowns = Coordinates(problem, state, free)
        prior = GaussianPrior(precision, mean)
        return descend(problem, anchor, prior, self.curvature, self.steps, unknowns, is_near=True)

    def precisions(self, weight: float) -> np.ndarray:
        """By ring, of a Gaussian prior as strong as the power laws and `weight` denoisers."""
        rings, allowed = self.curvature.rings, self.smooth.allowed
        spectra = self.smooth.spectra(rings.centres) if allowed is None else allowed
        # A linear denoiser of precision p lets h/(h + p) of the noise through.
        strength = weight * (1 / min(max(self.divergence, 1e-3), 1) - 1) / self.redundancy
        # It is blind to changes that are slower than its patches.
        detail = 1 - (_BLIND / rings.centres.clip(min=_BLIND)) ** 2
        return np.maximum(self.curvature.precisions(spectra), strength * self.coupling * detail)


def denoised_where_lit(
    problem: Problem, denoiser: Denoiser, noisy: Array, variance: float, *, final: bool
) -> tuple[Array, float]:
    """The clean field, and the share of the noise that passed. The `variance` is a lit pixel's."""
    exposure, noise = problem.exposure.clip(max=1), max(variance, LEAST_NOISE)
    view, clean = problem.optics.view, noisy + 0
    shown = noisy[view]
    if float(exposure[view].min()) < 1 - _EVEN:  # where less light fell, the noise is made up
        lacking = noise * (1 - exposure[view])
        shown = shown + REFILL * lacking**0.5 * normal(problem.rng, shown)
    shown = shown if problem.support is None else shown * problem.support[view]
    denoised = denoiser(shown, noise, final=final)
    # Data that are better than any noise the denoiser can be told need that much less of it.
    clean[view] += variance / noise * (denoised.image - noisy[view])
    return clean, inner(denoised.divergence, exposure[view]) / total(exposure[view])


def kept_of_laws(frequencies: np.ndarray) -> np.ndarray:
    """The share of the power laws' precision that stays in force beside patches."""
    return np.asarray(np.maximum(np.exp(-((frequencies / _SLOW) ** 2)), _KEPT))


def _slow_precision(smooth: SmoothFit, curvature: Curvature) -> Array:
    radius = curvature.rings.radius
    kept = kept_of_laws(radius)
    shares = like(single([kept, 0 * kept, kept]), smooth.polar.phase)
    return shares * smooth.precision(smooth.spectra(radius), curvature)


def _curvature_at_limit(smooth: SmoothFit, curvature: Curvature) -> float:
    """At the frequencies where data and prior weigh alike. In low light those are well measured."""
    if smooth.laws is None or smooth.problem.is_real:
        return 0.0
    rings = curvature.rings
    signal = smooth.laws[1].spectrum(rings.centres) * curvature.phase
    weights = rings.counts * signal / (1 + signal) ** 2 + 1e-300
    return min(float(np.average(curvature.phase, weights=weights)), _MOST_COUPLING * curvature.mean)
