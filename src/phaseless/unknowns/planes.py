"""What the drift and the distances of a stack of pictures have in common.

Moving all planes together, sideways or along the axis, moves the field and fits just as well. So
each correction is zero at distance 0, interpolated between the planes on either side of it, or at
the nearest plane if all lie on one side. Planes that show nothing do not count.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.likelihood import Likelihood
from phaseless.model import Model, State
from phaseless.problem import Problem

from .by_frame import Displacement, FrameUnknown, Linearisation
from .unknown import Variables

_STEP = 0.05  # pixels sideways; along the axis, it turns the finest waves about as far


class PlaneUnknown(FrameUnknown):
    """Some columns of the optics' `planes`."""

    part: ClassVar[str] = "planes"
    columns: ClassVar[list[int]]
    least_planes: ClassVar[int]

    def applies(self, problem: Problem) -> bool:
        planes = problem.optics.planes
        return planes is not None and len(np.unique(planes[:, 2])) >= self.least_planes

    def responses(self, problem: Problem, state: State) -> list[Array]:
        planes = planes_of(problem.model)
        wavelength, responses = problem.optics.wavelength_in_pixels, []
        assert wavelength is not None
        for column in self.columns:
            step = _STEP / wavelength if column == 2 else _STEP
            nearby = with_planes(problem.model, planes + step * np.eye(3)[column])
            responses.append(
                (problem.changed(model=nearby).state(state.field).light - state.light) / step
            )
        return responses

    def basis(self, problem: Problem) -> np.ndarray:
        distances, shows = planes_of(problem.model)[:, 2], _show_detail(contrasts(problem))
        order = np.flatnonzero(shows)[np.argsort(distances[shows])]
        identity = np.eye(len(distances))
        at_zero = [np.interp(0, distances[order], row[order]) for row in identity]
        return np.asarray((identity - at_zero) * np.outer(shows, shows))

    def variables(self, problem: Problem, state: State) -> Variables:
        return _Moves(Linearisation(problem, state, self), self.columns)

    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        planes = planes_of(model)
        planes[:, self.columns] += sizes.T
        return with_planes(model, planes)

    def change(self, stated: Model, found: Model) -> float:
        return float(abs(planes_of(found) - planes_of(stated))[:, self.columns].max())


class _Moves(Displacement):
    def __init__(self, linear: Linearisation, columns: list[int]) -> None:
        super().__init__(linear)
        self._columns = columns

    def shifts(self, moves: np.ndarray) -> np.ndarray:
        return np.asarray(np.transpose(self._linear.sizes(moves)) @ np.eye(3)[self._columns])

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        return self._linear.by_moves(slopes.by_shifts.T[self._columns])


def planes_of(model: Model) -> np.ndarray:
    planes = model.optics.planes
    assert planes is not None
    return planes


def with_planes(model: Model, planes: np.ndarray) -> Model:
    return replace(model, optics=model.optics.with_planes(planes))


def contrasts(problem: Problem) -> np.ndarray:
    """Each frame's amplitude less its mean, and zero where it is not valid."""
    valid, amplitudes = to_numpy(problem.valid), to_numpy(problem.intensities).clip(min=0) ** 0.5
    sums, counts = (a.sum(axis=(1, 2), keepdims=True) for a in (amplitudes * valid, valid))
    return np.asarray((amplitudes - sums / np.maximum(counts, 1)) * valid, np.float32)


def _show_detail(contrast: np.ndarray) -> np.ndarray:
    """Which planes have something to be placed by. A pure phase object in focus has not."""
    # Neighbouring pixels share detail, but not noise.
    detail = abs((contrast[:, 1:] * contrast[:, :-1]).mean(axis=(1, 2)))
    return np.asarray(detail >= 0.03 * np.median(detail))
