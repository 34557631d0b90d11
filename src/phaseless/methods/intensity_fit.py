"""The least-squares misfit of the intensities, which Wirtinger flow and DOLPHIn descend."""

from collections.abc import Callable
from typing import Any

from phaseless.backend import Array, inner, is_complex, parallel_map
from phaseless.model.problem import Problem
from phaseless.optics.half_spectrum import HalfSpectrum

BRISK = 1.68
"""How much longer each step is tried than the last."""
_MOST_HALVINGS = 40


class IntensityFit:
    """``¼‖intensities − |A field|²‖²`` over the pixels that are valid now, and its gradient.

    `weights`, one for each detector pixel, multiply the squared residuals.
    """

    def __init__(self, problem: Problem, weights: Array | None = None) -> None:
        self._parts: list[tuple[Any, Array, Array, Array]] = []
        for frames, optics in problem.groups:
            measured, valid = problem.intensities[frames], problem.valid[frames]
            counted = valid if weights is None else valid * weights[frames]
            if problem.mirrored and problem.normal.is_diagonal:
                half = HalfSpectrum(optics)
                columns = (..., slice(len(half.repeats)))
                self._parts.append((half, measured[columns] + 0, counted[columns], half.repeats))
            else:
                self._parts.append((optics, measured, counted, 1.0))
        self._field: Array = None
        self._states: list[tuple[Array, Array, float]] = []

    def misfit(self, field: Array) -> float:
        def work(part: tuple[Any, Array, Array, Array]) -> tuple[Array, Array, float]:
            optics, measured, counted, repeats = part
            waves = optics.forward(field)
            residual = optics.light(waves) - measured
            weighted = residual * counted
            return waves, weighted, inner(residual, repeats * weighted) / 4

        # A line search ends on the field that the next gradient starts from.
        if field is not self._field:
            self._field, self._states = field, list(parallel_map(work, self._parts))
        return sum(value for *_, value in self._states)

    def gradient(self, field: Array) -> Array:
        """Real for a real field."""

        def work(index: int) -> Array:
            waves, residual, _ = self._states[index]
            optics = self._parts[index][0]
            return optics.adjoint(optics.weighted(waves, residual))

        self.misfit(field)
        slope: Array = sum(parallel_map(work, range(len(self._parts))))
        return slope if is_complex(field) else slope.real


def descend(
    objective: Callable[[Array], float],
    project: Callable[[Array], Array],
    field: Array,
    value: float,
    slope: Array,
    step: float,
    growth: float = BRISK,
) -> tuple[Array, float, float]:
    """One projected gradient step from `field`, halved until the objective falls below `value`.

    Returns the new field, its objective, and a longer step to try next.
    """
    for halvings in range(_MOST_HALVINGS):
        trial = project(field - step / 2**halvings * slope)
        if (lower := objective(trial)) < value:
            return trial, lower, growth * step / 2**halvings
    return field, value, step
