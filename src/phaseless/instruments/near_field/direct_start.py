"""The direct method that a user of this stack would try, as a start for the fit."""

from phaseless.backend import Array, like, single
from phaseless.model.problem import Problem
from phaseless.solvers.border import padded
from phaseless.stacks.stack import Stack
from phaseless.stacks.transport import CLOSE

from .baselines import CTF, TIE


def direct_field(problem: Problem) -> Array:
    """Transport of intensity between close planes, and else the contrast transfer function."""
    stack = Stack.of(problem)
    field = (TIE() if 0 < stack.fringe < CLOSE else CTF()).field(stack, problem)
    return problem.confine(padded(like(single(field, 1j), problem.valid), problem.optics)) + 0j
