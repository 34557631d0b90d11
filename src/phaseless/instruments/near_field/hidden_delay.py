"""A stack of matter that both absorbs and delays light, whose fit has kept only the absorption.

In dim light the planes show little of the slow phase, so its learned law shrinks and the body of
each cell is lost. Tied to the amplitude in the right ratio, that phase costs the prior nothing.
"""

import numpy as np

from phaseless.model.problem import Problem
from phaseless.priors.material import HOLDING
from phaseless.solvers.polar import phase_difference
from phaseless.stacks.planes import DISTANCES
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import beats

from .ladder import halved
from .material import in_uneven_beam, likeliest_material
from .order import ranked_as
from .part import part_of

_ONLY_ABSORBS = 2.0  # of absorption to delay; the search has no rung beyond the next
_RATIO_ERROR = 0.15  # of the phase, in simulations


def try_one_material(contest: Contest, distances: np.ndarray) -> None:
    """At the stated `distances`, since a change of those can stand in for the delay."""
    leader, problem = contest.fit, contest.fit.problem
    if not leader.mostly_absorbs or problem.is_real or problem.material is not None:
        return
    ordered = ranked_as(problem.model.value("distances"), distances)
    problem = problem.changed(model=problem.model.with_value("distances", ordered))
    ratio = likeliest_material(_small(problem), HOLDING).absorption
    if not 0 < abs(ratio) < _ONLY_ABSORBS:
        return
    free = [one for one in contest.free if one is not DISTANCES]
    tied = problem.changed(material=in_uneven_beam(problem, ratio), start=problem.empty_beam)
    rival = tried(tied, free).with_free_amplitude().advanced(free)
    if not beats(leader, rival):  # what absorbs light mostly delays it too
        field = rival.field[problem.optics.view]
        contest.ties += [leader] * (not beats(rival, leader))
        contest.fit, contest.free = rival, free
        contest.errors["ratio"] = _RATIO_ERROR * phase_difference(field, 1 + 0 * field)


def _small(problem: Problem) -> Problem:
    coarse = halved(problem)
    return part_of(problem) or problem if coarse is None else _small(coarse)
