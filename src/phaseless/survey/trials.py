"""Rough guesses of a scan's optics are compared after a few sweeps."""

from itertools import islice
from typing import Self

from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.progress import count_round
from phaseless.solvers.sweeps import sweeps

_MENDED = 0.75  # of the misfit


class Trial:
    """Sweeps from the problem's start, which `problem` follows."""

    def __init__(self, problem: Problem, *, with_probe: bool) -> None:
        self.problem, self._with_probe = problem, with_probe
        floor = problem.scatter.gain + problem.scatter.sigma
        self._sweeps = sweeps(problem, problem.start, with_probe=with_probe, floor=floor)

    def advanced(self, count: int) -> Self:
        count_round()
        field, self.modes = next(islice(self._sweeps, count - 1, None))
        self.problem = self.problem.changed(start=field)
        if self._with_probe and (scan := self.problem.optics.scan) is not None:
            self.problem = self.problem.under(scan.with_probe(self.modes))
        self.state = self.problem.state(field)
        return self

    def beats(self, other: Self) -> bool:
        """Clearly, and by a fair share of the misfit: guesses can be equivalent but for details."""
        problem, pixels = self.problem, self.problem.data.validation
        light = self.state.light[pixels]
        noise = (
            float((problem.scatter.variance(light) / problem.deviance.variance(light)).sum()) / 2
        )
        is_better = self.loss() - noise < _MENDED * abs(other.loss() - noise)
        return is_better and advantage(self.problem, self.state, other.state) > CLEARLY

    def loss(self) -> float:
        problem, pixels = self.problem, self.problem.data.validation
        return float(problem.deviance(self.state.light[pixels], problem.intensities[pixels]).sum())
