"""Planes that were listed in another order than their frames."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from phaseless.model import Model, State
from phaseless.model.problem import Problem
from phaseless.solvers.search import escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.planes import DISTANCES
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest, tried

_MOST_PLANES = 8  # to swap neighbours among; each swap takes a fit
_POOR = 0.07  # of the frames' variance; measured stacks in the right order leave less
_MENDED = 0.7  # of the scatter, which the right order must take it under


def _guesses(problem: Problem, _: State) -> Iterator[Model]:
    """The reverse, which can fit the frames of a refocused twin; under a misfit, also swaps."""
    distances = problem.model.value("distances")
    count = len(distances)
    orders = [np.arange(count)[::-1]]
    shown = float(problem.intensities[problem.valid].var())
    is_poor = problem.has_misfit and problem.scatter.variance(problem.level) > _POOR * shown
    if is_poor and 2 < count <= _MOST_PLANES:
        for pair in pairwise(np.argsort(distances)):
            orders.append(np.arange(count))
            orders[-1][list(pair)] = pair[::-1]
    for order in orders:
        # Negated distances fit exactly as well, whatever the object.
        if not np.allclose(distances[order], -distances, atol=DISTANCES.least):
            yield problem.model.with_value("distances", distances[order])


def for_other_direction(stated: Problem) -> Choice:
    """The `stated` order or its reverse, whichever the leader does not have.

    Planes at c − z show the refocused twin of what those at z show. So where the distances are
    evenly spaced or have been refined, both directions fit, and only the prior tells them apart.
    """
    forward = stated.model.value("distances")

    def guesses(problem: Problem, _: State) -> Iterator[Model]:
        present = problem.model.value("distances")
        other = min(forward, forward[::-1], key=lambda one: (one - one.mean()) @ present)
        if not np.allclose(other, -present, atol=DISTANCES.least):
            yield problem.model.with_value("distances", other)

    return Choice(DISTANCES, guesses, is_discrete=True)


def reversed_fit(contest: Contest, choice: Choice) -> SmoothFit | None:
    """With other starts too, since a thick object's first fit is in a false minimum."""
    problem = contest.fit.problem
    if (model := next(iter(choice.guesses(problem, contest.fit.state)), None)) is None:
        return None
    return finished(escaped(tried(problem.changed(model=model), contest.free)))


def _is_plausible(before: Problem, after: Problem) -> bool:
    """Under other errors of the model, some order of many fits a little better by chance."""
    if not after.has_misfit or after.optics.frames_shape[0] == 2:
        return True
    return bool(
        after.scatter.variance(after.level) < _MENDED * before.scatter.variance(before.level)
    )


FOR_ORDER = Choice(DISTANCES, _guesses, is_plausible=_is_plausible, is_discrete=True)
