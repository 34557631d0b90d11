"""Planes that were listed in another order than their frames."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from phaseless.model import Model, State
from phaseless.model.problem import Problem
from phaseless.solvers.search import escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.absorption import with_tied_absorption
from phaseless.stacks.planes import DISTANCES
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import beats

_MOST_PLANES = 8  # to swap neighbours among; each swap takes a fit
_POOR = 0.07  # of the frames' variance; measured stacks in the right order leave less
_MENDED = 0.7  # of the scatter, which the right order must take it under
# Nats for each degree of freedom. The right one of two orders led by 0.1 to 1.8 in simulations.
_UNDECIDED = 0.07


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


def in_order_of(fit: SmoothFit, stated: Problem) -> Problem:
    """The `stated` problem, with its distances in the order that the `fit` has them in."""
    distances = stated.model.value("distances")
    ordered = ranked_as(fit.problem.model.value("distances"), distances)
    if np.allclose(ordered, distances, atol=DISTANCES.least):
        return stated
    return stated.changed(model=stated.model.with_value("distances", ordered))


def may_be_reversed(contest: Contest) -> bool:
    """The first guess has ruled that out only for three or more planes that fit as they are."""
    problem = contest.fit.problem
    is_plain = not (contest.free or problem.has_misfit or problem.model.detector.background)
    return problem.optics.frames_shape[0] == 2 or problem.optics.has_free_border or not is_plain


def in_either_direction(contest: Contest, restore_contrast: Callable[[Contest], None]) -> Contest:
    """The `contest`, or its like with the planes reversed.

    Both are compared with their contrast restored, since a wide source blurs the farthest plane,
    which can then pass for the nearest. Their absorption is tied to their phase too, which suits
    matter and not its twin.
    """
    other = replace(contest, errors=dict(contest.errors))
    if not other.guess(choice := _for_other_direction(contest.stated)):
        if not contest.fit.amplifies or (reverse := _reversed_fit(contest, choice)) is None:
            return contest
        other.fit = reverse
    other.settle()
    rivals = [replace(one, errors={}) for one in (other, contest)]
    for one in rivals:
        restore_contrast(one)
        one.settle()
    reverse, stated = (with_tied_absorption(one.fit, one.free) for one in rivals)
    is_matter = stated.amplifies or not reverse.amplifies
    lead = (stated.negative_log_evidence - reverse.negative_log_evidence) / stated.freedom
    if is_matter and 0 < lead <= _UNDECIDED:
        contest.ties.append(reverse)
    return other if is_matter and lead > _UNDECIDED and beats(reverse, stated) else contest


def _for_other_direction(stated: Problem) -> Choice:
    """The `stated` distances, with the leader's nearest plane as the farthest.

    Planes at c − z show the refocused twin of what those at z show. So where the distances are
    evenly spaced or have been refined, both directions fit, and only the prior tells them apart.
    """

    def guesses(problem: Problem, _: State) -> Iterator[Model]:
        present = problem.model.value("distances")
        other = ranked_as(-present, stated.model.value("distances"))
        if not np.allclose(other, -present, atol=DISTANCES.least):
            yield problem.model.with_value("distances", other)

    return Choice(DISTANCES, guesses, is_discrete=True)


def ranked_as(others: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The `distances`, in the order of the `others`."""
    return np.asarray(np.sort(distances)[np.argsort(np.argsort(others, kind="stable"))])


def _reversed_fit(contest: Contest, choice: Choice) -> SmoothFit | None:
    """With other starts too, since a thick object's first fit is in a false minimum.

    Of more than two planes, only if the leader's twin is much nearer to the stated distances.
    """
    problem = contest.fit.problem
    if (model := next(iter(choice.guesses(problem, contest.fit.state)), None)) is None:
        return None
    present = problem.model.value("distances")
    refined = np.ptp(present - ranked_as(present, contest.stated.model.value("distances")))
    if len(present) > 2 and np.ptp(present + model.value("distances")) > refined / 2:
        return None
    return finished(escaped(tried(problem.changed(model=model), contest.free)))


def _is_plausible(before: Problem, after: Problem) -> bool:
    """Under other errors of the model, some order of many fits a little better by chance."""
    if not after.has_misfit:
        return True
    return bool(
        after.scatter.variance(after.level) < _MENDED * before.scatter.variance(before.level)
    )


FOR_ORDER = Choice(DISTANCES, _guesses, is_plausible=_is_plausible, is_discrete=True)
