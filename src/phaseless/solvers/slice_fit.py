"""A thick object under smooth priors: a power law for each image of its `Slices`.

Multiple scattering makes false minima, which only detail far above the noise can hold. So a fit
starts as if there were little light, and is given more of it in each round.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, inner, namespace, power, to_numpy, total
from phaseless.model.likelihood import likelihood, random_score
from phaseless.model.parameters import Coordinates, Parameter
from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.priors.power_law import PowerLaw, rings_of
from phaseless.progress import count_round

from .curvature import Curvature
from .descent import GaussianPrior, descend, in_support
from .minimisers import Operator
from .polar import Polar, polar_precision, turned
from .slices import Slices
from .smooth_fit import STEPS, SmoothFit, likeliest_laws

_FIRST_PHOTONS, _MORE_PHOTONS = 10.0, 4.0  # for each pixel of the object, and a factor each round
_FIRST_LAW, _NONE = PowerLaw(20.0, 0.03, 1.0), PowerLaw(1e-6, 0.03, 1.0)


class Curvatures(list[Curvature]):
    """One for each profile."""

    @classmethod
    def at(cls, problem: Problem, slices: Slices) -> Self:
        """The Fisher information is the variance of the score, so one pass measures it all."""
        rings = rings_of(tuple(slices.field.shape[1:]))
        score = slices.gradient(random_score(problem, in_support(problem, slices.field)))
        sums = np.array([[rings.mean(one) for one in part] for part in to_numpy(score[::2]) ** 2])
        sums, counts = (
            ndimage.gaussian_filter1d(one * rings.counts, 1, mode="nearest") for one in (sums, 1.0)
        )
        found = sums / counts / problem.mean_exposure + 1e-6 * (sums / counts).max()
        return cls(
            Curvature(rings, amplitude, phase, 1.0) for amplitude, phase in zip(*found, strict=True)
        )

    @property
    def mean(self) -> float:
        return self[0].mean

    @property
    def pinning(self) -> float:
        return self[0].pinning

    def preconditioner(self, problem: Problem, precision: Array) -> Operator:
        each = [one.preconditioner(problem, precision[:, n]) for n, one in enumerate(self)]
        stack = namespace(precision).stack
        return lambda slope: stack([one(slope[:, n]) for n, one in enumerate(each)], axis=1)


@dataclass(frozen=True, eq=False)
class SliceFit(SmoothFit):
    """Its state's field is the stack. Its `laws` are each profile's two, one after another."""

    polar: Slices
    photons: float = inf
    """The frames count as if they had at most so many for each pixel of the object."""
    is_even: bool = False
    """Whether the slices are held to one profile, and to delay the light only."""
    curvatures: Curvatures = dataclasses.field(default_factory=Curvatures)

    @classmethod
    def tempered(cls, problem: Problem, slices: Slices) -> Self:
        laws = (_NONE, _FIRST_LAW) + (_NONE, _NONE) * (len(slices.profiles) - 1)
        return cls(problem, slices, laws, photons=_FIRST_PHOTONS, is_even=True)._rescattered()

    @property
    def field(self) -> Array:
        """The product of the slices."""
        return self.polar.field.prod(axis=0)

    @property
    def is_tempered(self) -> bool:
        return self.photons < inf

    def advanced(self, free: Sequence[Parameter] = (), steps: int = STEPS) -> Self:
        count_round()
        problem = self.problem
        unknowns = Coordinates(problem, self.state if free else None, free)
        first = likelihood(problem, self.state.field, unknowns.at(np.zeros(unknowns.count)).values)
        vars(self)["by_field"] = in_support(problem, first.by_field)
        fit = self.with_priors_learned()
        prior = GaussianPrior(fit.laws_precision())
        found, model = descend(
            problem, fit.polar, prior, fit.curvatures, steps, unknowns, first=first
        )
        exposure = problem.exposure.clip(max=1)
        before, after = (one.field.prod(axis=0) for one in (self.polar, found))
        change = after - turned(before, exposure * after)
        return replace(
            fit,
            problem=problem.changed(
                model=replace(model, freedom=max(model.freedom, unknowns.freedom))
            ),
            polar=found,
            move=(inner(exposure, power(change)) / total(exposure)) ** 0.5,
            energy=inner(found.coefficients, prior.precision * found.coefficients) / 2,
            photons=self.photons * _MORE_PHOTONS,
        )._rescattered()

    def with_priors_learned(self) -> Self:
        problem, slices = self.problem, self.polar.principal()
        curvatures, slopes = Curvatures.at(problem, slices), slices.gradient(self.by_field)
        laws = list(self.laws or [_NONE] * 2 * len(curvatures))
        for number in range(
            0 if self.move == inf and self.laws else 1 if self.is_even else len(curvatures)
        ):
            own = slice(2 * number, 2 * number + 2)
            polar = Polar(slices.coefficients[:, number])
            learned, _ = likeliest_laws(
                problem, polar, slopes[:, number], curvatures[number], self.laws and self.laws[own]
            )
            laws[own] = (_NONE, learned[1]) if self.is_even else learned
        fit = replace(self, polar=slices, laws=tuple(laws), curvatures=curvatures, move=0.0)
        pairs = list(zip(curvatures, fit.precisions(), strict=True))
        fit = replace(
            fit,
            variances=fit.variances_of_product(),
            occam_factor=problem.mean_exposure * sum(one.occam_factor(own) for one, own in pairs),
            freedom=problem.mean_exposure * sum(one.freedom(own) for one, own in pairs),
        )
        return self._hand_on(fit)

    def variances_of_product(self, passed: Any = 1.0) -> list[float]:
        """As `Curvature.variances`, for all slices together."""
        pairs = zip(self.curvatures, self.precisions(), strict=True)
        each = [one.variances(own, passed) for one, own in pairs]
        return list((self.polar.profiles.sum(axis=0) ** 2 @ each).tolist())

    def precisions(self) -> np.ndarray:
        """Of the laws, by profile, by amplitude and phase, and by ring."""
        first = self.curvatures[0]
        spectra = self.spectra(first.rings.centres).reshape(len(self.curvatures), 2, -1)
        return np.stack([first.precisions(one) for one in spectra])

    def laws_precision(self) -> Array:
        by_coefficient = self.curvatures[0].rings.spread(self.precisions())
        return polar_precision(by_coefficient.swapaxes(0, 1), self.polar.phase)

    def _rescattered(self) -> Self:
        fit = super()._rescattered()
        problem = fit.problem
        if problem.photons <= self.photons:
            return fit._hand_on(replace(fit, photons=inf))
        scatter = PoissonGaussian(problem.level * problem.oversampling / self.photons, 0.0)
        return fit._hand_on(
            replace(fit, problem=problem.changed(model=replace(problem.model, scatter=scatter)))
        )
