"""Alternating projections, without a prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from phaseless.backend import Array, namespace
from phaseless.records import storable

from .method import Iterate, Method
from .problem import Problem


def measured_modulus(_: Array, intensities: Array) -> Array:
    """The modulus that the measurements give if taken at their word."""
    xp = namespace(intensities)
    return xp.sqrt(xp.where(intensities > 0, intensities, 0.0))


@storable
@dataclass(frozen=True, kw_only=True)
class GS(Method):
    """Gerchberg and Saxton (1972): give the detector's waves the measured modulus, and repeat."""

    name: ClassVar[str] = "gs"

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field = problem.start
        for _ in range(self.iterations):
            field = problem.project(field, measured_modulus)
            yield Iterate(field)


@storable
@dataclass(frozen=True, kw_only=True)
class GSF(Method):
    """GS with the noise filtered at the detector: DLPR without its dictionary.

    Parameters
    ----------
    iterations : int
    data_weight : float
        How far a step moves toward the measurements; γχ in the DLPR paper.
    """

    name: ClassVar[str] = "gs-f"
    data_weight: float = 1.0

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field = problem.start
        for _ in range(self.iterations):
            field = problem.filter(field, self.data_weight)
            yield Iterate(field)
