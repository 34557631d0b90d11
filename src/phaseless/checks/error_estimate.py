"""The expected error of the phase, from all causes."""

from math import hypot
from typing import NamedTuple

from phaseless.backend import Array
from phaseless.model.problem import Iterate, Problem
from phaseless.model.residuals import information_weights, redundancy, shared_residual

# In squares of this side, a smooth misfit's products add up to 3 or 4 times its χ² (simulated
# detector blur, rounding to 8 bits, swapped axes).
_SIDE = 4
_MOST_WIDENED = 2.0  # what the frames leave open is no noise, and a misfit only blurs its size


class Errors(NamedTuple):
    """Root mean squares in radians, where the object is lit."""

    phase: float
    detail: float
    """Without the slow changes."""


def from_all_causes(problem: Problem, iterate: Iterate, light: Array) -> Errors | None:
    """The solver's estimate, widened by what the misfit of this `light` may hide, or None.

    The solver has counted all scatter as noise. Behind masks that scramble, any misfit acts so.
    Elsewhere a smooth misfit does not average out, and the field has taken up a part of it that
    cannot be seen. That part is taken to be as large as the part that is left: it adds its χ² to
    the one that noise puts into each of the field's degrees of freedom.
    """
    if (phase := iterate.figures.get("phase_error")) is None:
        return None
    factor = 1.0
    if freedom := iterate.figures.get("freedom"):
        shared, error = shared_residual(problem, light, information_weights(problem, light), _SIDE)
        factor = (1 + max(shared - error, 0) / (_SIDE - 1) / freedom) ** 0.5
        # A fitted probe has taken up what a scan's frames share, and the rest does average out.
        if problem.free or (problem.model.freedom and problem.optics.scan):
            factor = min(factor, redundancy(problem, light) ** 0.5)
    ambiguity = min(problem.ambiguity, phase)
    by_noise = (phase**2 - ambiguity**2) ** 0.5
    return Errors(
        hypot(factor * by_noise, min(factor, _MOST_WIDENED) * ambiguity),
        factor * iterate.figures.get("detail_error", float(phase)),
    )
