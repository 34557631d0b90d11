"""Alternating projections, without a prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from phaseless.backend import Array, namespace, positive
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.records import storable

from .brightness import at_measured_light
from .method import Method


def measured_modulus(_: Array, intensities: Array) -> Array:
    """The modulus that the measurements give if taken at their word."""
    return positive(intensities) ** 0.5


@storable
@dataclass(frozen=True, kw_only=True)
class GS(Method):
    """Gerchberg and Saxton (1972): give the detector's waves the measured modulus, and repeat."""

    name: ClassVar[str] = "gs"

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field = problem.start
        for current in self.schedule(problem):
            field = current.constrain(current.project(field, measured_modulus))
            yield Iterate(field)


@storable
@dataclass(frozen=True, kw_only=True)
class GSF(Method):
    """GS with the noise filtered at the detector: DLPR without its dictionary.

    That filter dims the field in low light, so the result is scaled to the measured light.

    Parameters
    ----------
    iterations : int
    data_weight : float
        How far a step moves toward the measurements; γχ in the DLPR paper.
    """

    name: ClassVar[str] = "gs-f"
    above_zero: ClassVar[tuple[str, ...]] = ("data_weight",)
    data_weight: float = 1.0

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field, xp = problem.start, namespace(problem.start)
        lit = problem.normal.coverage > 0  # the rest keep their start, and are never dimmed
        for current in self.schedule(problem):
            field = current.filter(field, self.data_weight)
            yield Iterate(xp.where(lit, at_measured_light(current, field), field))


@storable
@dataclass(frozen=True, kw_only=True)
class HIO(Method):
    """Fienup's hybrid input-output (1982). It needs a support or bounds.

    Parameters
    ----------
    iterations : int
    feedback : float
        How hard the input is pushed against the output's violations; Fienup's β.
    """

    name: ClassVar[str] = "hio"
    above_zero: ClassVar[tuple[str, ...]] = ("feedback",)
    iterations: int = 200
    feedback: float = 0.9

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.bounds is None and problem.support is None:
            raise InputError("Method hio needs a support or bounds. Without either it is gs.")

    def run(self, problem: Problem) -> Iterator[Iterate]:
        xp = namespace(problem.start)
        driver = problem.start + 0j
        for current in self.schedule(problem):
            output = current.project(driver, measured_modulus)
            field = current.constrain(output)
            violation = output - field
            pushed = driver - self.feedback * violation
            real = xp.where(violation.real == 0, output.real, pushed.real)
            driver = real + 1j * xp.where(violation.imag == 0, output.imag, pushed.imag)
            yield Iterate(field)
