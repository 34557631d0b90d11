"""Where the LED array really is, and the stray light of each LED."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from phaseless.backend import Array, inner
from phaseless.likelihood import Likelihood
from phaseless.model import Model, State
from phaseless.optics.led_array import moved
from phaseless.problem import Problem

from .by_frame import FrameUnknown
from .pupil import fourier
from .unknown import Unknown, Variables

_STEP = 0.05  # pixels of the spectrum, for the derivatives


class LedArray(Unknown):
    """Its shift, rotation and height."""

    part: ClassVar[str] = "directions"
    least: ClassVar[float] = 0.1  # pixels of the spectrum
    is_routine: ClassVar[bool] = True

    def variables(self, problem: Problem, state: State) -> Variables:
        return _Placement(problem, state)

    def change(self, stated: Model, found: Model) -> float:
        return float(np.mean((fourier(found).places - fourier(stated).places) ** 2) ** 0.5)


class _Placement(Variables):
    count = freedom = 4

    def __init__(self, problem: Problem, state: State) -> None:
        self._optics, self._errors = fourier(problem.model), np.ones(4)
        sizes = abs(self._slopes(np.zeros(4))).max(axis=(1, 2))
        precision = problem.weights(slice(None)) / problem.deviance.variance(state.light)
        errors = []
        for step in np.diag(_STEP / sizes):
            change = (
                problem.changed(model=self.applied(problem.model, step)).state(state.field).light
            )
            information = inner(change - state.light, precision * (change - state.light))
            errors.append(step.max() / (information + _STEP**2) ** 0.5)
        self._errors = np.array(errors)

    def shifts(self, moves: np.ndarray) -> np.ndarray:
        return np.asarray(self._moved(moves).places - self._optics.places)

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        return np.tensordot(self._slopes(moves), slopes.by_shifts, 2)

    def applied(self, model: Model, moves: np.ndarray) -> Model:
        return replace(
            model, optics=fourier(model).changed(directions=self._moved(moves).directions)
        )

    def _moved(self, moves: np.ndarray) -> Any:
        return self._optics.changed(directions=moved(self._optics.directions, self._errors * moves))

    def _slopes(self, moves: np.ndarray) -> np.ndarray:
        steps = np.diag(1e-6 / self._errors)
        return np.array(
            [(self.shifts(moves + one) - self.shifts(moves)) / one.max() for one in steps]
        )


class DarkFieldStray(FrameUnknown):
    """What each LED outside the aperture adds to all pixels of its frame."""

    least: ClassVar[float] = 0.0

    def applies(self, problem: Problem) -> bool:
        return problem.optics.bright_frames is not None

    def responses(self, problem: Problem, state: State) -> list[Array]:
        return [1.0]

    def basis(self, problem: Problem) -> Any:
        return sparse.diags_array(1.0 * ~fourier(problem.model).bright_frames, format="csr")

    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        optics = fourier(model)
        added = sizes[0] / (1 if optics.exposures is None else optics.exposures)
        return replace(model, optics=optics.changed(stray_light=(_of(model) + added).clip(min=0)))

    def change(self, stated: Model, found: Model) -> float:
        return float(np.max(abs(_of(found) - _of(stated))))


def _of(model: Model) -> Any:
    return 0.0 if (stray := fourier(model).stray_light) is None else stray
