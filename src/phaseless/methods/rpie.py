"""The regularised ptychographic iterative engine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar

from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.records import storable
from phaseless.solvers.sweeps import sweeps

from .method import Method


@storable
@dataclass(frozen=True, kw_only=True)
class RPIE(Method):
    """rPIE (Maiden, Johnson and Li 2017), from an empty beam and a few frames at a time.

    It has the survey's positions and probe, and goes on with a probe that the survey had to find
    or refine.

    Parameters
    ----------
    iterations : int
        Sweeps over all frames.
    damping : float
        The paper's α. At 1 it is ePIE; with less, dimly lit pixels take longer steps.
    """

    name: ClassVar[str] = "rpie"
    above_zero: ClassVar[tuple[str, ...]] = ("damping",)
    damping: float = 0.25

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.optics.scan is None:
            raise InputError("Method rpie is for ptychography. For other optics choose gs.")
        if self.damping > 1:
            raise InputError(f"damping must be at most 1, not {self.damping}.")

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field = problem.start if problem.start_is_given else problem.empty_beam
        model, with_probe = problem.model, bool(problem.free)
        for stage, turns in groupby(self.schedule(problem)):
            steps = sweeps(
                stage.changed(model=model), field, with_probe=with_probe, damping=self.damping
            )
            for _ in turns:
                field, modes = next(steps)
                if with_probe and (scan := model.optics.scan) is not None:
                    model = replace(model, optics=scan.with_probe(modes))
                yield Iterate(field, model=model)
