"""Gradient descent on the intensities, without a prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp
from typing import ClassVar

from phaseless.backend import Array, positive, power
from phaseless.errors import InputError
from phaseless.records import storable

from .intensity_fit import IntensityFit, descend
from .method import Iterate, Method
from .problem import Problem
from .starts import random_start, real_start, spectral_start


@storable
@dataclass(frozen=True, kw_only=True)
class WF(Method):
    """Wirtinger flow (Candès, Li and Soltanolkotabi 2015), from a spectral start.

    With bounds it is the DOLPHIn poster's baseline: projected, from a random start, and with a
    line search in place of the schedule.

    Parameters
    ----------
    iterations : int
    step, ramp : float
        The step of iteration t is ``min(1 − exp(−t/ramp), step)``, less if the misfit would rise.
    """

    name: ClassVar[str] = "wf"
    above_zero: ClassVar[tuple[str, ...]] = ("step", "ramp")
    judged_at: ClassVar[float] = 1.0  # more pixels would make the objective jump
    iterations: int = 300
    step: float = 0.3
    ramp: float = 330.0

    def run(self, problem: Problem) -> Iterator[Iterate]:
        if problem.start_is_given:
            field = problem.constrain(problem.start)
        else:
            field = random_start(problem) if problem.bounds else spectral_start(problem, positive)
        fit = IntensityFit(problem)
        unit = 1 / (problem.level * float(problem.normal.coverage.max()))
        value, step = fit.misfit(field), unit
        for iteration in range(1, self.iterations + 1):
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
        field = problem.start
        if not problem.start_is_given:
            field = spectral_start(problem, lambda values: positive(values) * (values <= ceiling))
            field = real_start(field, problem.bounds)
        step = 2 * self.step / float(problem.normal.coverage.max())
        for _ in range(self.iterations):
            field = problem.constrain(field + step * problem.backproject(field, self._score))
            yield Iterate(field)

    def _score(self, waves: Array, intensities: Array, valid: Array) -> Array:
        """The truncated gradient of the log-likelihood by the waves."""
        predicted = power(waves) + 1e-30
        residual = (intensities - predicted) * valid
        relative, size = (predicted / predicted.mean()) ** 0.5, abs(residual)
        limit = self.residual_limit * size.sum() / valid.sum().clip(min=1)
        kept = (relative >= self.lowest) & (relative <= self.highest) & (size <= limit * relative)
        return waves * (residual * kept / predicted)
