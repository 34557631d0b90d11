"""Planes that were listed in another order than their frames."""

from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

import numpy as np

from phaseless.model import Model, State
from phaseless.problem import Problem

from .distances import Distances
from .planes import planes_of, with_planes
from .unknown import Joint, Variables

_MOST_PLANES = 8  # to swap neighbours among; each swap takes a fit
_POOR = 0.07  # of the frames' variance; measured stacks in the right order leave less
_MENDED = 0.7  # of the scatter, which the right order must take it under


class Order(Distances):
    """No small step leads to another order, so there are only guesses."""

    least_planes: ClassVar[int] = 2
    is_discrete: ClassVar[bool] = True

    def explains(self, before: Problem, after: Problem) -> bool:
        """Under other errors of the model, some order of many fits a little better by chance."""
        if not after.has_misfit or after.optics.frames_shape[0] == 2:
            return True
        return bool(
            after.scatter.variance(after.level) < _MENDED * before.scatter.variance(before.level)
        )

    def variables(self, problem: Problem, state: State) -> Variables:
        return Joint([])

    def is_called_for(self, problem: Problem, state: State) -> bool:
        return False

    def guesses(self, problem: Problem, state: State | None) -> Iterator[Model]:
        """The reverse, which can fit the frames of a refocused twin; under a misfit, also swaps."""
        planes = planes_of(problem.model)
        count, ranks = len(planes), np.argsort(planes[:, 2])
        orders = [np.arange(count)[::-1]]
        unexplained = problem.scatter.variance(problem.level) / float(
            problem.intensities[problem.valid].var()
        )
        if problem.has_misfit and unexplained > _POOR and 2 < count <= _MOST_PLANES:
            for pair in pairwise(ranks):
                orders.append(np.arange(count))
                orders[-1][list(pair)] = pair[::-1]
        for order in orders:
            # Negated distances fit exactly as well, whatever the object.
            if not np.allclose(planes[order, 2], -planes[:, 2], atol=self.least):
                yield with_planes(problem.model, np.column_stack([planes[:, :2], planes[order, 2]]))
