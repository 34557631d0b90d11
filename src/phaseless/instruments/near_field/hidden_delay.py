"""A stack of matter that both absorbs and delays light, whose fit has kept only the absorption.

In dim light the planes show little of the slow phase, so its learned law shrinks and the body of
each cell is lost. Tied to the amplitude in the right ratio, that phase costs the prior nothing.
"""

from itertools import product

import numpy as np

from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.priors.material import HOLDING
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.planes import DISTANCES
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import beats

from .ladder import halved
from .material import in_uneven_beam, likeliest_material
from .order import ranked_as
from .part import part_of

_ONLY_ABSORBS = 2.0  # of absorption to delay; with more, there is little phase to lose
_RATIO_ERROR = 0.15  # of the phase, in simulations


def try_one_material(contest: Contest, stated: np.ndarray) -> None:
    """At the `stated` distances, since others, or another order, can imitate the lost delay."""
    leader, problem = contest.fit, contest.fit.problem
    if not leader.mostly_absorbs or problem.is_real or problem.material is not None:
        return
    orders = np.unique([stated, ranked_as(problem.model.value("distances"), stated)], axis=0)
    signs = (-1, 1) if stated.max() <= 0 else (-1,)  # a user may have negated all distances
    free = [one for one in contest.free if one is not DISTANCES]
    problems = [problem.changed(model=problem.model.with_value("distances", one)) for one in orders]
    fits = (_of_one_material(one, sign, free) for one, sign in product(problems, signs))
    rival = min(filter(None, fits), key=lambda one: one.negative_log_evidence, default=None)
    if rival is not None and not beats(leader, rival):  # what absorbs light mostly delays it too
        field = rival.field[problem.optics.view]
        contest.ties += [leader] * (not beats(rival, leader))
        contest.fit, contest.free = rival, free
        contest.errors["ratio"] = _RATIO_ERROR * phase_difference(field, 1 + 0 * field)


def _of_one_material(problem: Problem, sign: float, free: list[Parameter]) -> SmoothFit | None:
    ratio = likeliest_material(_small(problem), HOLDING, sign).absorption
    if not 0 < abs(ratio) < _ONLY_ABSORBS:
        return None
    tied = problem.changed(material=in_uneven_beam(problem, ratio), start=problem.empty_beam)
    return tried(tied, free).with_free_amplitude().advanced(free)


def _small(problem: Problem) -> Problem:
    while (coarse := halved(problem)) is not None:
        problem = coarse
    return part_of(problem) or problem
