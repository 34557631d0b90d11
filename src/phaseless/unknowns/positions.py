"""Where the windows of a scan really lay."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from phaseless.backend import Array
from phaseless.likelihood import Likelihood
from phaseless.model import Model, State
from phaseless.problem import Problem

from .by_frame import Displacement, FrameUnknown, Linearisation
from .unknown import Variables

_STEP = 0.01  # pixels, for the derivatives
_FIRST_DEVIATION = 0.5  # pixels


class Positions(FrameUnknown):
    """Each one on its own. What all have in common stays, since the field would follow that."""

    part: ClassVar[str] = "positions"
    least: ClassVar[float] = 0.05  # pixels, as a root mean square
    reach: ClassVar[float] = 1.0

    def __init__(self, stated: np.ndarray) -> None:
        self._affine = np.linalg.qr(np.column_stack([stated, np.ones(len(stated))]))[0]

    def responses(self, problem: Problem, state: State) -> list[Array]:
        places = places_of(problem.model)
        nearby = (with_places(problem.model, places + step) for step in _STEP * np.eye(2))
        return [
            (problem.changed(model=one).state(state.field).light - state.light) / _STEP
            for one in nearby
        ]

    def basis(self, problem: Problem) -> Any:
        return sparse.eye_array(problem.optics.frames_shape[0], format="csr")

    def variables(self, problem: Problem, state: State) -> Variables:
        return _Shifts(Linearisation(problem, state, self), places_of(problem.model), self)

    def departures(self, places: np.ndarray) -> np.ndarray:
        """From the nearest affine image of the stated scan."""
        return np.asarray(places - self._affine @ (self._affine.T @ places))

    def own_part(self, shifts: np.ndarray) -> np.ndarray:
        return self.departures(shifts)

    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        return with_places(model, places_of(model) + self.own_part(sizes.T))

    def change(self, stated: Model, found: Model) -> float:
        return float(np.mean((places_of(found) - places_of(stated)) ** 2) ** 0.5)

    def is_called_for(self, problem: Problem, state: State) -> bool:
        """By χ², since many small errors add up where none stands out."""
        moves = Linearisation(problem, state, self).newton_moves()
        return bool(moves @ moves > len(moves) + 3 * (2 * len(moves)) ** 0.5)


class ScanGeometry(Positions):
    """The scan's scale, rotation and shear."""

    def basis(self, problem: Problem) -> Any:
        places = places_of(problem.model)
        return places - places.mean(axis=0)

    def own_part(self, shifts: np.ndarray) -> np.ndarray:
        return shifts - self.departures(shifts)

    def is_called_for(self, problem: Problem, state: State) -> bool:
        """The field stretches with the scan, and leaves of any error, or of noise, a small part."""
        return bool(abs(Linearisation(problem, state, self).newton_moves()).max() > 2)


class _Shifts(Displacement):
    """Their departures from an affine image of the stated scan have a normal prior.

    Its variance is what they show so far. It holds those windows in place that see little.
    """

    def __init__(self, linear: Linearisation, places: np.ndarray, unknown: Positions) -> None:
        super().__init__(linear)
        self._places, self._unknown = places, unknown
        departures = self._departures(np.zeros(self.count))
        self._variance = float(np.mean(departures**2)) + float(np.median(linear.errors)) ** 2
        self._variance += _FIRST_DEVIATION**2 * (abs(departures).max() < 1e-6)

    def shifts(self, moves: np.ndarray) -> np.ndarray:
        return self._unknown.own_part(np.transpose(self._linear.sizes(moves)))

    def energy(self, moves: np.ndarray) -> float:
        return float(np.sum(self._departures(moves) ** 2)) / (2 * self._variance)

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        by_shifts = slopes.by_shifts + self._departures(moves) / self._variance
        return self._linear.by_moves(self._unknown.own_part(by_shifts).T)

    def _departures(self, moves: np.ndarray) -> np.ndarray:
        return self._unknown.departures(self._places + self.shifts(moves))


def places_of(model: Model) -> np.ndarray:
    assert model.optics.scan is not None
    return model.optics.scan.places


def with_places(model: Model, places: np.ndarray) -> Model:
    assert model.optics.scan is not None
    return replace(model, optics=model.optics.scan.with_places(places))
