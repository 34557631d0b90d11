"""The least-squares misfit of the intensities, which Wirtinger flow and DOLPHIn descend."""

from collections.abc import Callable

from phaseless.backend import Array, is_complex, power
from phaseless.optics import Optics

from .problem import Problem

_GROWTH = 1.68
_MOST_HALVINGS = 40


def misfit(problem: Problem, field: Array) -> float:
    """``¼‖intensities − |A field|²‖²`` over the valid pixels."""

    def work(frames: slice, optics: Optics) -> float:
        residual = power(optics.forward(field)) - problem.intensities[frames]
        return float((residual * residual * problem.valid[frames]).sum())

    return problem.sum_over_frames(work) / 4


def gradient(problem: Problem, field: Array) -> Array:
    """The gradient of `misfit`; real for a real field."""
    slope = problem.backproject(
        field, lambda waves, intensities, valid: waves * ((power(waves) - intensities) * valid)
    )
    return slope if is_complex(field) else slope.real


def descend(
    objective: Callable[[Array], float],
    project: Callable[[Array], Array],
    field: Array,
    value: float,
    slope: Array,
    step: float,
) -> tuple[Array, float, float]:
    """One projected gradient step from `field`, halved until the objective falls below `value`.

    Returns the new field, its objective, and a longer step to try next.
    """
    for halvings in range(_MOST_HALVINGS):
        trial = project(field - step / 2**halvings * slope)
        if (lower := objective(trial)) < value:
            return trial, lower, _GROWTH * step / 2**halvings
    return field, value, step
