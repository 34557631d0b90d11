"""The gradient solver's first stage: amplitude and phase each learn a power-law spectrum.

In a picture, a faint ripple of the amplitude can stand in for a strong one of the phase. So one
of the two priors starts narrow, by default the amplitude's. The data can overrule that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, log, prod
from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import (
    Array,
    blur,
    dct2,
    inner,
    like,
    median,
    namespace,
    power,
    resident,
    single,
    to_numpy,
    total,
)
from phaseless.model import State
from phaseless.model.likelihood import likelihood
from phaseless.model.parameters import Coordinates, Parameter
from phaseless.model.problem import Problem
from phaseless.model.scatter import with_fitted_scatter
from phaseless.noise import Deviance
from phaseless.priors.power_law import PowerLaw, likeliest_law
from phaseless.progress import count_round

from .curvature import Curvature
from .descent import GaussianPrior, descend, in_support
from .polar import Polar, polar_precision, turned

STEPS = 12
"""Quasi-Newton steps in a round. Learning the priors anew costs about half as much again."""
# Variances of 0.001 and 0.1, spread over detail of all sizes.
_NARROW, _WIDE = PowerLaw(0.625, 0.008, 1.0), PowerLaw(62.5, 0.008, 1.0)
# An estimate that has not come to rest can say anything, so a law grows this much a round at most.
_GROWTH = 20
# A fit has converged when a round moves the field by less than this share of its posterior
# variance. Rounding the laws to those on offer alone moves it by up to half as much.
_CONVERGED = 0.02
_TRADED = 0.15  # the same where it trades with unknowns of the model, which never quite ends
_NEAR = 0.1  # a field that has moved this far has a curvature within a few percent
_DARK = 0.03  # of the mean light
_LARGEST_PATCH = 0.025  # cycles a pixel; slower phase is hidden from a prior on pixels or patches
_BRIGHTER, _BRIGHT_SHARE = 1.05, 0.01  # than the usual amplitude, and of the frame
_NEAR_NOISE = 4.0  # times its variance; pixels twice as large leave up to that
# Radians a pixel. Where other starts won in 300 trials, the leader had steps of 0.8 and more.
_GENTLE = 0.5
_RINGING = 2.0  # pixels


class Measured(NamedTuple):
    """A curvature, the noise that it is for, and how far the field has moved since."""

    curvature: Curvature
    deviance: Deviance
    drift: float = 0.0


@dataclass(frozen=True, eq=False)
class SmoothFit:
    """A field on its way to the likeliest one, with the problem as that field has refined it."""

    problem: Problem
    polar: Polar
    laws: tuple[PowerLaw, ...] | None = None
    """For the amplitude and the phase. None lets the field set them at once."""
    allowed: np.ndarray | None = None
    """Their spectra by ring, as all the laws that the data allow would have them."""
    move: float = inf
    """The RMS change of a lit pixel in the last round."""
    variances: Sequence[float] = (0.0, 0.0)
    """Of a lit pixel's amplitude and phase, if each frequency were measured on its own."""
    energy: float = 0.0
    """Minus the logarithm of the prior at this field, up to a constant."""
    occam_factor: float = 0.0
    freedom: float = 0.0
    """How many numbers the data decide."""
    measured: Measured | None = None

    @classmethod
    def starting(cls, problem: Problem, field: Array, *, absorbing: bool = False) -> Self:
        """An even `field` is first taken to delay light, or else to be `absorbing`."""
        is_even = float(power(field - field.mean()).mean()) < 1e-6 * problem.power
        laws = (_WIDE, _NARROW) if absorbing or problem.is_real else (_NARROW, _WIDE)
        return cls.resuming(problem, Polar.unwrapping(problem, field), laws if is_even else None)

    @classmethod
    def resuming(
        cls, problem: Problem, polar: Polar, laws: tuple[PowerLaw, ...] | None = None
    ) -> Self:
        return cls(problem, polar, laws)._rescattered()

    @cached_property
    def negative_log_evidence(self) -> float:
        """Minus the logarithm of the evidence for this model and its priors, after Laplace."""
        problem, deviance = self.problem, self.problem.deviance
        measured, valid = problem.intensities, problem.valid
        # Means over pixels, since fits differ in their outliers.
        misfit, spread = (
            float((terms * valid).sum()) / int(valid.sum())
            for terms in (
                deviance(self.state.light, measured),
                namespace(measured).log(deviance.variance(measured.clip(min=0))),
            )
        )
        if (brightness := problem.model.detector.brightness) is not None:
            spread += 2 * float(np.log(brightness).mean())
        # The scatter's scale is set to its best, as that from validation pixels is rough.
        count = prod(measured.shape)
        fit = count * (spread + log(max(misfit + self.energy / count, 1e-30))) / 2
        # The model's unknowns pay Akaike's one nat for each number.
        return fit + self.occam_factor + problem.model.freedom

    @property
    def field(self) -> Array:
        return self.polar.field

    @cached_property
    def state(self) -> State:
        return self.problem.state(in_support(self.problem, self.polar.field))

    @cached_property
    def by_field(self) -> Array:
        """The gradient of the negative log-likelihood."""
        return in_support(self.problem, likelihood(self.problem, self.state.field).by_field)

    @property
    def has_converged(self) -> bool:
        return self.move**2 < (_TRADED if self.problem.model.freedom else _CONVERGED) * sum(
            self.variances
        )

    @property
    def has_roughly_converged(self) -> bool:
        """Each round moves the field half as far as the last, so one near its error will do."""
        return self.move**2 < 2 * sum(self.variances)

    @property
    def mostly_absorbs(self) -> bool:
        """Whether the amplitude varies more than the phase does."""
        amplitude, _, phase = (
            inner(part, part) - float(part[0, 0]) ** 2 for part in self.polar.coefficients
        )
        return amplitude > self.problem.power * phase

    @property
    def amplifies(self) -> bool:
        """Whether a part is brighter than the beam. A thick object's focusing is then in it."""
        amplitude = abs(self.polar.field)
        if self.problem.empty is not None:
            amplitude = amplitude / self.problem.beam.continued(amplitude)
        amplitude = blur(amplitude[self.problem.optics.view], _RINGING)
        brighter = total(amplitude > _BRIGHTER * median(amplitude))
        return float(brighter) > _BRIGHT_SHARE * prod(amplitude.shape)

    @property
    def is_gentle(self) -> bool:
        """Whether a picture has no steep edge and no dark place. False minima arise at those."""
        if not self.problem.optics.is_bright_field or self.problem.optics.is_scanned:
            return False
        field = self.polar.field[self.problem.optics.view]
        steepest = max(float(abs(one[1:] - one[:-1]).max()) for one in (field, field.T))
        return steepest < _GENTLE * float(abs(field).min())

    @property
    def rough_phase_error(self) -> float:
        return (self.variances[1] + self.move**2) ** 0.5

    def with_priors_learned(self) -> Self:
        """The same field, with the power laws that it calls for and what they leave uncertain."""
        curvature, drift = self.curvature_and_drift()
        fit = self if self.laws is not None and self.move == inf else self._relearned(curvature)
        precisions = curvature.precisions(fit.spectra(curvature.rings.centres))
        share = self.problem.mean_exposure
        fit = replace(
            fit,
            move=0.0,
            variances=curvature.variances(precisions),
            occam_factor=share * curvature.occam_factor(precisions),
            freedom=share * curvature.freedom(precisions),
            measured=Measured(curvature, self.problem.deviance, drift),
        )
        return self._hand_on(fit)

    def called_for(self, offered: Iterable[Parameter], free: list[Parameter]) -> list[Parameter]:
        """The `free` parameters, and those `offered` in which the residuals show an error."""
        closed = (one for one in offered if one not in free)
        return free + [one for one in closed if one.is_called_for(self.problem, self.state)]

    def without_laws(self) -> Self:
        return self._hand_on(replace(self, laws=None))

    def _hand_on(self, fit: Self) -> Self:
        """`fit`, which has this field and this problem, with what was worked out from those."""
        vars(fit).update({name: vars(self)[name] for name in {"state", "by_field"} & {*vars(self)}})
        return fit

    def advanced(self, free: Sequence[Parameter] = (), steps: int = STEPS) -> Self:
        """After one more round: the priors, the field with the `free` parameters, the scatter."""
        count_round()
        problem = self.problem
        unknowns = Coordinates(problem, self.state if free else None, free)
        # One pass serves both the priors and the first step.
        first = likelihood(problem, self.state.field, unknowns.at(np.zeros(unknowns.count)).values)
        vars(self)["by_field"] = in_support(problem, first.by_field)
        fit = self.with_priors_learned()
        assert fit.measured is not None
        curvature, _, drift = fit.measured
        precision = fit.precision(fit.spectra(curvature.rings.radius), curvature)
        prior, steps = GaussianPrior(precision), max([steps, *(one.steps for one in free)])
        polar, model = descend(problem, self.polar, prior, curvature, steps, unknowns, first=first)
        if unknowns.freedom > model.freedom:
            model = replace(model, freedom=unknowns.freedom)

        def energy(one: Polar) -> float:
            return inner(one.coefficients, precision * one.coefficients) / 2

        if not problem.is_real:
            # Unwrapping anew sheds stray turns of the phase, but would break a very steep edge.
            polar = min(polar, Polar.unwrapping(problem, polar.field), key=energy)
        # A free border goes on moving long after the view has come to rest.
        view = problem.optics.view
        exposure, field = problem.exposure[view].clip(max=1), polar.field[view]
        change = field - turned(self.polar.field[view], exposure * field)
        move = (inner(exposure, power(change)) / total(exposure)) ** 0.5
        return replace(
            fit,
            problem=problem.changed(model=model),
            polar=polar,
            move=move,
            energy=energy(polar),
            measured=fit.measured._replace(drift=drift + move),
        )._rescattered()

    def spectra(self, frequencies: np.ndarray) -> np.ndarray:
        """Those of the two power laws."""
        assert self.laws is not None
        return np.stack([law.spectrum(frequencies) for law in self.laws])

    def curvature_and_drift(self) -> tuple[Curvature, float]:
        """That of the last round serves again, scaled, while the field has hardly changed."""
        problem, last = self.problem, self.measured
        if last is not None and last.drift < _NEAR:
            dimmest = max(float(problem.intensities.min()), _DARK * problem.level)
            light = np.array([problem.level, dimmest])
            bright, dark = last.deviance.variance(light) / problem.deviance.variance(light)
            if abs(log(bright / dark)) < _NEAR:
                return last.curvature.scaled(bright), last.drift
        return Curvature.at(problem, in_support(problem, self.polar.field)), 0.0

    def with_curvature_from(self, coarse: "SmoothFit") -> Self:
        """The same fit. Most of its curvature is that of one in pixels twice as large."""
        problem, slow = self.problem, coarse.curvature_and_drift()[0]
        before, now = (one.deviance.variance(problem.level) for one in (coarse.problem, problem))
        field = in_support(problem, self.polar.field)
        curvature = Curvature.at(problem, field, slow.scaled(before / now))
        return self._hand_on(replace(self, measured=Measured(curvature, problem.deviance)))

    def without_priors(self, rounds: int, steps: int = STEPS) -> Self:
        """After plain descent of the likelihood, in which the field may pass through zero.

        Smooth priors keep a steep edge from turning the right way round, and blur sharp points.
        """
        problem, polar = self.problem, self.polar
        for _ in range(rounds):
            curvature = Curvature.at(problem, in_support(problem, polar.field))
            precision = (
                self.pixel_precision(curvature, curvature.mean)
                * like(single([1e-3, 1e-3, 1]), polar.phase)[:, None, None]
            )
            polar = descend(
                problem, polar, GaussianPrior(precision, polar.coefficients), curvature, steps
            )[0]
            polar = Polar.unwrapping(problem, polar.field)
        return self.resuming(problem, polar)

    def without_vortices(self) -> Self:
        """With an even amplitude and the unwrapped phase, from which a false ring cannot return."""
        assert self.laws is not None
        polar = Polar.unwrapping(self.problem, self.polar.field).without_envelope()
        return self.resuming(self.problem, polar, (_NARROW, self.laws[1]))

    def with_free_amplitude(self) -> Self:
        """The same field, which was fitted under a material, with that as a mere tendency."""
        assert self.problem.material is not None
        material = replace(self.problem.material, is_rough=True)
        return self.resuming(self.problem.changed(material=material), self.polar)

    def precision(self, spectra: np.ndarray, curvature: Curvature) -> Array:
        """Of the polar coefficients, for these spectra of the amplitude and the phase."""
        precisions = curvature.precisions(spectra / self.problem.filling)
        return polar_precision(precisions, self.polar.phase)

    def pixel_precision(self, curvature: Curvature, strength: float) -> Array:
        """A precision that holds the field's detail with this `strength`, but no slow phase."""
        phase = (resident(curvature.rings.radius, self.polar.phase) / _LARGEST_PATCH) ** 2
        return strength * namespace(phase).stack([1 + 0 * phase, 1 + 0 * phase, phase])

    def _relearned(self, curvature: Curvature) -> Self:
        slopes = self.polar.gradient(self.by_field)
        laws, allowed = likeliest_laws(self.problem, self.polar, slopes, curvature, self.laws)
        return replace(self, laws=laws, allowed=allowed)

    def _rescattered(self) -> Self:
        """With the scatter that this field leaves. While that is large, priors count for more."""
        fit = replace(self, problem=with_fitted_scatter(self.problem, self.state))
        vars(fit)["state"] = self.state.under(fit.problem.model)
        return fit


def likeliest_laws(
    problem: Problem,
    polar: Polar,
    slopes: Array,
    curvature: Curvature,
    last: Sequence[PowerLaw] | None,
) -> tuple[tuple[PowerLaw, ...], np.ndarray]:
    """For what the data alone say of each coefficient; and the spectra that the data allow."""
    rings, slopes = curvature.rings, to_numpy(slopes)
    exposure, share = problem.exposure.clip(max=1), problem.mean_exposure
    # What is left in unlit parts says nothing of the object.
    amplitude = dct2(polar.coefficients[0], inverse=True)
    amplitude = dct2(exposure * (amplitude - (exposure * amplitude).sum() / exposure.sum()))
    phase = polar.phase + polar.coefficients[1] / problem.power**0.5
    estimates = (amplitude, slopes[0], curvature.amplitude), (phase, slopes[2], curvature.phase)
    # A second law would let a large misfit, or an error of a scan's optics, into slow phase.
    floor = problem.model.noise_floor.variance(problem.level)
    is_near = problem.scatter.variance(problem.level) < _NEAR_NOISE * floor
    may_add, found = is_near and not (problem.model.freedom and problem.optics.scan), []
    for index, (estimate, slope, information) in enumerate(estimates):
        newton = to_numpy(estimate) - slope / rings.spread(single(information))
        measured, noise = rings.mean(newton**2) / share, 1 / information
        if last is not None:
            measured = np.minimum(
                measured, _GROWTH * last[index].spectrum(rings.centres) + 3 * noise
            )
        found.append(likeliest_law(rings, measured, noise, share * rings.counts, may_add=may_add))
    laws, allowed = zip(*found, strict=True)
    return laws, np.stack(allowed)
