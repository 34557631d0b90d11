"""The transport of intensity equation as a method."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.errors import InputError
from phaseless.model.problem import Problem
from phaseless.records import storable
from phaseless.stacks.stack import Stack
from phaseless.stacks.transport import transported

from .direct import Direct, stated_distances


@storable
@dataclass(frozen=True, kw_only=True)
class TIE(Direct):
    """The phase from the change of intensity between close planes. It is level along the edges.

    Parameters
    ----------
    longest_period : float, optional
        In pixels. Slower changes of phase, where noise makes clouds, are damped.
    """

    name: ClassVar[str] = "tie"
    is_coherent: ClassVar[bool] = False
    reads_behind_stop: ClassVar[bool] = True
    above_zero: ClassVar[tuple[str, ...]] = ("longest_period",)
    longest_period: float | None = None

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.refuse_bounds(problem)
        if not np.ptp(stated_distances(problem)):
            raise InputError(
                "Method tie needs frames at two distances or more. For one, choose ctf, paganin "
                "or tv."
            )

    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        return transported(stack, self.longest_period)
