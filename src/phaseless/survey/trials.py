"""Choose among rough guesses of a scan's optics, by sweeps over a part of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Self, TypeVar

import numpy as np

from phaseless.backend import like
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.optics.scanning import Scanning
from phaseless.progress import count_round
from phaseless.solvers.sweeps import sweeps

Scan = TypeVar("Scan", bound=Scanning)
_FIRST_SWEEPS, _FINALISTS, _MORE_SWEEPS = 6, 3, 18
_MENDED = 0.75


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


def best_of(
    problem: Problem, candidates: Sequence[Scan], frames: np.ndarray, *, with_probe: bool
) -> Scan:
    """The first candidate that no later one clearly beats in those `frames`, as it ended."""
    data = problem.data.part(like(frames, problem.valid))
    part = replace(problem, data=data, support=None, empty=None)

    def trial(optics: Scan) -> Trial:
        posed = part.under(optics.select(frames).compact())
        return Trial(posed.changed(start=posed.empty_beam), with_probe=with_probe)

    trials = [trial(optics).advanced(_FIRST_SWEEPS) for optics in candidates]
    ranked = sorted(trials, key=Trial.loss)
    # If the likeliest candidate leads already, no other needs more sweeps.
    leading = trials[:1] if ranked[0] is trials[0] else [trials[0], *ranked[:_FINALISTS]]
    finalists = [
        one.advanced(_MORE_SWEEPS) if with_probe else one for one in trials if one in leading
    ]
    best = reduce(lambda best, one: one if one.beats(best) else best, finalists)
    winner = candidates[trials.index(best)]
    return winner.with_probe(best.modes) if with_probe else winner
