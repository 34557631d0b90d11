"""Find the material of which one picture's object could be made.

With its amplitude free, a thick object's slow phase passes for absorption. Tied to the phase in the
right ratio, the amplitude cannot take it up, and the fit has more evidence.
"""

from functools import cache

import numpy as np

from phaseless.backend import dct2, to_numpy
from phaseless.model.problem import Problem
from phaseless.priors import Material
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.geometry import outer_eighth

# Of absorption to delay. The evidence has a well around the right ratio, about a factor 2 wide.
_LEAST_RATIO, _FACTOR, _RUNGS = 0.012, 1.7, 11
_ROUNDS = 4
# Nats for each degree of freedom. In simulations the true material fell this far behind a false
# field, and behind one that amplifies.
_BEHIND = (0.1, 0.3)
_LEVEL = 0.1  # radians RMS


def likeliest_material(problem: Problem) -> Material:
    """Among those that absorb where they delay. X-rays' opposite sign fits any frame."""
    sign = -np.sign(problem.model.value("distances")[0])

    def material(rung: float) -> Material:
        return Material(float(sign * _LEAST_RATIO * _FACTOR**rung) if rung >= 0 else 0.0)

    @cache
    def cost(rung: float) -> float:
        fit = SmoothFit.starting(problem.changed(material=material(rung)), problem.empty_beam)
        return finished(converged(fit, _ROUNDS)).negative_log_evidence

    def refined(rung: float) -> float:
        for step in (0.5, 0.25, 0.125):
            rung = min(rung - step, rung, rung + step, key=cost)
        return rung

    wells = [n for n in range(_RUNGS) if cost(n) < min(cost(n - 1), cost(n + 1))]
    return material(min([-1, *map(refined, sorted(wells, key=cost)[:2])], key=cost))


def rules_out(fit: SmoothFit, other: SmoothFit) -> bool:
    """Between materials, the evidence is rougher than between two fits of one."""
    return (
        other.negative_log_evidence - fit.negative_log_evidence
        > _BEHIND[fit.amplifies] * fit.freedom
    )


def has_level_rim(fit: SmoothFit) -> bool:
    """If not, slow phase may stand in for an uneven beam: one material then fits any frame."""
    phase = to_numpy(dct2(fit.polar.phase, inverse=True))[fit.problem.optics.view]
    empty = fit.problem.empty
    rim = outer_eighth(phase.shape) if empty is None else to_numpy(empty)[fit.problem.optics.view]
    return bool(phase[rim].std() < _LEVEL)
