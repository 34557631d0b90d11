"""Gradient descent on the intensities, without a prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp
from typing import ClassVar

from phaseless.backend import Array, inner, positive
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.optics import Optics
from phaseless.records import storable
from phaseless.solvers.starts import random_start, real_start, spectral_start

from .intensity_fit import IntensityFit, descend
from .method import Method

# The mean square of the clean intensities over their squared mean is 2 for speckle, and at most
# 2·2 behind a complex normal matrix on each side. Twice that is no longer even light.
_MOST_EVEN_CONTRAST = 8.0


@storable
@dataclass(frozen=True, kw_only=True)
class WF(Method):
    """Wirtinger flow (Candès, Li and Soltanolkotabi 2015), from a spectral start.

    With bounds it is the DOLPHIn poster's baseline: projected, from a random start, and with a
    line search in place of the schedule.

    Where the optics does not make even speckle, it starts from the survey's field. Where the light
    is very uneven, each squared residual is divided by the pixel's expected intensity.

    Parameters
    ----------
    iterations : int
    step, ramp : float
        The step of iteration t is ``min(1 − exp(−t/ramp), step)``, less if the misfit would rise.
    """

    name: ClassVar[str] = "wf"
    above_zero: ClassVar[tuple[str, ...]] = ("step", "ramp")
    iterations: int = 300
    step: float = 0.3
    ramp: float = 330.0

    def run(self, problem: Problem) -> Iterator[Iterate]:
        weights = _evening_weights(problem)
        if _takes_own_start(problem):
            field = random_start(problem) if problem.bounds else spectral_start(problem, positive)
        else:
            field = problem.constrain(problem.start)
        unit = 1 / (problem.level * float(problem.normal.coverage.max()))
        step, fitted = unit, None
        for iteration, current in enumerate(self.schedule(problem), start=1):
            if current is not fitted:
                fit, fitted = IntensityFit(current, weights), current
                value = fit.misfit(field)
            if not problem.bounds:
                step = min(step, unit * min(1 - exp(-iteration / self.ramp), self.step))
            slope = fit.gradient(field)
            last = value
            field, value, step = descend(fit.misfit, problem.constrain, field, value, slope, step)
            yield Iterate(field, figures={"objective": value})
            if value == last:
                return


@storable
@dataclass(frozen=True, kw_only=True)
class TWF(Method):
    """Truncated Wirtinger flow (Chen and Candès 2015): Poisson gradients, less the unruly ones.

    Where the optics does not make even speckle, it starts from the survey's field. Where the light
    is very uneven, the limits apply to intensities divided by their expected ones.

    Parameters
    ----------
    iterations : int
        The DLPR paper runs 50.
    step : float
    lowest, highest : float
        A pixel counts while its modulus, over the root mean square one, lies between these.
    residual_limit : float
        And while its residual is at most this many times what that modulus warrants.
    start_limit : float
        The spectral start leaves out pixels above this many times the root mean square modulus.
    """

    name: ClassVar[str] = "twf"
    above_zero: ClassVar[tuple[str, ...]] = ("step", "residual_limit", "start_limit")
    iterations: int = 150
    step: float = 0.2
    lowest: float = 0.3
    highest: float = 5.0
    residual_limit: float = 5.0
    start_limit: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lowest >= self.highest:
            raise InputError(
                f"lowest, {self.lowest}, must be under highest, {self.highest}, or no pixel counts."
            )

    def run(self, problem: Problem) -> Iterator[Iterate]:
        ceiling = self.start_limit**2 * problem.level
        field, weights = problem.start, _evening_weights(problem)
        if _takes_own_start(problem):
            field = spectral_start(problem, lambda values: positive(values) * (values <= ceiling))
            field = real_start(field, problem.bounds)
        step = 2 * self.step / float(problem.normal.coverage.max())
        for current in self.schedule(problem):
            field = current.constrain(field + step * self._gradient(current, field, weights))
            yield Iterate(field)

    def _gradient(self, problem: Problem, field: Array, weights: Array | None) -> Array:
        def work(frames: slice, optics: Optics) -> Array:
            intensities, valid = problem.intensities[frames], problem.valid[frames]
            weight = 1.0 if weights is None else weights[frames]
            waves = optics.forward(field)
            score = self._score(optics.light(waves), intensities, valid, weight)
            return optics.adjoint(optics.weighted(waves, score))

        return problem.sum_over_frames(work)

    def _score(self, light: Array, intensities: Array, valid: Array, weights: Array) -> Array:
        """The truncated gradient of the log-likelihood by the light.

        The likelihood needs no `weights`. They only decide which pixels are unruly.
        """
        predicted = light + 1e-30
        residual = (intensities - predicted) * valid
        evened = predicted * weights
        relative, size = (evened / evened.mean()) ** 0.5, abs(residual) * weights
        limit = self.residual_limit * size.sum() / valid.sum().clip(min=1)
        kept = (relative >= self.lowest) & (relative <= self.highest) & (size <= limit * relative)
        return residual * kept / predicted


def _takes_own_start(problem: Problem) -> bool:
    """Whether the papers' starts apply. They need masks that make even speckle of any object."""
    if problem.start_is_given or not problem.optics.scrambles:
        return False
    # An empty beam shows the masks' zero order, which misleads the spectral start even where the
    # object spreads it over many pixels.
    beam = problem.state(0 * problem.start + 1).light
    return float((beam * beam).mean()) <= _MOST_EVEN_CONTRAST * float(beam.mean()) ** 2


def _evening_weights(problem: Problem) -> Array | None:
    """The mean intensity over each pixel's expected one; None if the light is even as it is.

    Both papers expect the same intensity in every pixel. A zero order or a probe's bright disc has
    many times that: the misfit's curvature along the field grows with the contrast, which shortens
    every step of WF, and TWF truncates both the bright pixels and the dim rest.
    """
    intensities, valid, level = problem.intensities, problem.valid, problem.level
    count = float(valid.sum())
    mean_square = inner(intensities, intensities * valid) / count - problem.scatter.variance(level)
    if mean_square <= _MOST_EVEN_CONTRAST * level**2:
        return None
    # Weights taken from the measurements would follow their noise and bias the fit.
    expected = problem.state(problem.start).light
    # A given start may have any scale.
    expected = expected * (level * count / (float((expected * valid).sum()) + 1e-30))
    # No pixel is known to be darker than the typical error of that expectation. The last term, the
    # resolution of single precision, is for a start that fits exactly.
    error = float((abs(intensities - expected) * valid).sum()) / count + 1e-7 * level
    return level / (expected + error)
