"""The gradient solver's first stage: amplitude and phase each learn a power-law spectrum.

In a picture, a faint ripple of the amplitude can stand in for a strong one of the phase. So the
amplitude's prior starts narrow: thin specimens delay light far more than they absorb it. The data
can overrule that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from phaseless.backend import Array, dct2, inner, like, power, single, to_numpy
from phaseless.model import State
from phaseless.priors.power_law import PowerLaw, likeliest_law
from phaseless.problem import Problem
from phaseless.unknowns import Unknown, with_fitted_scatter

from .curvature import Curvature
from .descent import GaussianPrior, descend, seen
from .likelihood import likelihood
from .polar import Polar, turned

STEPS = 12
"""Quasi-Newton steps in a round. Learning the priors anew costs about half as much again."""
# Variances of 0.001 for the amplitude and 0.1 for the phase, spread over detail of all sizes.
_FIRST_LAWS = (PowerLaw(0.625, 0.008, 1.0), PowerLaw(62.5, 0.008, 1.0))
# An estimate that has not come to rest can say anything, so a law grows this much a round at most.
_GROWTH = 20
# A fit has converged when a round moves the field by less than this share of its posterior
# variance. Rounding the laws to those on offer alone moves it by up to half as much.
_CONVERGED = 0.02
_LARGEST_PATCH = 0.025  # cycles a pixel; slower phase is hidden from a prior on pixels or patches


@dataclass(frozen=True, eq=False)
class SmoothFit:
    """A field on its way to the likeliest one, with the problem as that field has refined it."""

    problem: Problem
    polar: Polar
    laws: tuple[PowerLaw, ...] | None = None
    """For the amplitude and the phase. None lets the field set them at once."""
    allowed: np.ndarray | None = None
    """Their spectra by ring, as all the laws that the data allow would have them."""
    change: float = inf
    """The last round's, in units of the field's posterior variance."""

    @classmethod
    def starting(cls, problem: Problem, field: Array) -> Self:
        polar = Polar.of(field + 0j) if problem.bounds else Polar.unwrapping(field + 0j)
        is_flat = float(power(field - field.mean()).mean()) < 1e-6 * problem.power
        return cls(problem, polar, _FIRST_LAWS if is_flat else None)._rescattered()

    @classmethod
    def resuming(cls, problem: Problem, polar: Polar) -> Self:
        return cls(problem, polar)._rescattered()

    @cached_property
    def state(self) -> State:
        return self.problem.state(seen(self.problem, self.polar.field))

    @property
    def has_converged(self) -> bool:
        return self.change < _CONVERGED

    def advanced(self, free: Sequence[Unknown] = ()) -> Self:
        """After one more round: the priors, the field with the `free` unknowns, the scatter."""
        problem, before = self.problem, self.polar.field
        curvature = Curvature.at(problem, seen(problem, before))
        fit = self if self.laws is not None and self.change == inf else self._relearned(curvature)
        assert fit.laws is not None
        spectra = np.stack([law.spectrum(curvature.rings.radius) for law in fit.laws])
        precision = fit.precision(spectra, curvature)
        polar, model = descend(
            problem, self.polar, GaussianPrior(precision), curvature, STEPS, free
        )
        if problem.bounds is None:
            # Unwrapping anew sheds stray turns of the phase, but would break a very steep edge.
            choices = polar, Polar.unwrapping(polar.field)
            polar = min(
                choices, key=lambda one: inner(one.coefficients, precision * one.coefficients)
            )

        exposure = problem.exposure.clip(max=1)
        moved = inner(exposure, power(polar.field - turned(before, exposure * polar.field)))
        change = moved / float(exposure.sum()) / curvature.variance(precision)
        return replace(
            fit, problem=problem.changed(model=model), polar=polar, change=change
        )._rescattered()

    def without_priors(self, rounds: int) -> Self:
        """After plain descent of the likelihood, in which the field may pass through zero.

        Smooth priors keep a steep edge from turning the right way round, and blur sharp points.
        """
        problem, polar = self.problem, self.polar
        for _ in range(rounds):
            curvature = Curvature.at(problem, seen(problem, polar.field))
            precision = (
                self.pixel_precision(curvature)
                * like(single([1e-3, 1e-3, 1]), polar.phase)[:, None, None]
            )
            polar = descend(
                problem, polar, GaussianPrior(precision, polar.coefficients), curvature, STEPS
            )[0]
            polar = polar if problem.bounds else Polar.unwrapping(polar.field)
        return self.resuming(problem, polar)

    def without_vortices(self) -> Self:
        """With an even amplitude and the unwrapped phase, from which a false ring cannot return."""
        assert self.laws is not None
        polar = Polar.unwrapping(self.polar.field).phase_only(self.problem.power**0.5)
        return type(self)(self.problem, polar, (_FIRST_LAWS[0], self.laws[1]))._rescattered()

    def precision(self, spectra: np.ndarray, curvature: Curvature) -> Array:
        """Of the polar coefficients, for these spectra of the amplitude and the phase."""
        # Stiffer than this, rounding errors of the field would count.
        amplitude, phase = np.minimum(1 / spectra, 100 * curvature.amplitude.max())
        precision = single([amplitude, amplitude + phase, phase])
        precision[:, 0, 0] = 0
        return like(precision, self.polar.phase)

    def pixel_precision(self, curvature: Curvature) -> Array:
        """A precision that holds the field's detail as firmly as the data do, but no slow phase."""
        phase = (curvature.rings.radius / _LARGEST_PATCH) ** 2
        return like(
            single(curvature.mean * np.stack([1 + 0 * phase, 1 + 0 * phase, phase])),
            self.polar.phase,
        )

    def _relearned(self, curvature: Curvature) -> Self:
        """With the laws that are likeliest for what the data alone say of each coefficient."""
        problem, rings, polar = self.problem, curvature.rings, self.polar
        exposure, share = problem.exposure.clip(max=1), float(problem.exposure.mean())
        by_field = seen(problem, likelihood(problem, seen(problem, polar.field))[1])
        slopes = to_numpy(polar.gradient(by_field))
        # What is left in unlit parts says nothing of the object.
        amplitude = dct2(polar.coefficients[0], inverse=True)
        amplitude = dct2(exposure * (amplitude - (exposure * amplitude).sum() / exposure.sum()))
        phase = polar.phase + polar.coefficients[1] / problem.power**0.5
        estimates = (amplitude, slopes[0], curvature.amplitude), (phase, slopes[2], curvature.phase)
        found = []
        for index, (estimate, slope, information) in enumerate(estimates):
            newton = to_numpy(estimate) - slope / rings.spread(information)
            measured, noise = rings.mean(newton**2) / share, 1 / information
            if self.laws is not None:
                measured = np.minimum(
                    measured, _GROWTH * self.laws[index].spectrum(rings.centres) + 3 * noise
                )
            found.append(likeliest_law(rings, measured, noise, share * rings.counts))
        laws, allowed = zip(*found, strict=True)
        return replace(self, laws=laws, allowed=np.stack(allowed))

    def _rescattered(self) -> Self:
        """With the scatter that this field leaves. While that is large, priors count for more."""
        fit = replace(self, problem=with_fitted_scatter(self.problem, self.state))
        vars(fit)["state"] = self.state.under(fit.problem.model)
        return fit
