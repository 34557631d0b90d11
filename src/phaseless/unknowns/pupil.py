"""The aberrations of the lens in Fourier ptychography."""

from dataclasses import replace
from math import inf
from typing import ClassVar, cast

import numpy as np

from phaseless.backend import fetch, power, single, to_numpy
from phaseless.likelihood import Likelihood
from phaseless.model import Model, State
from phaseless.optics import FourierPtychography
from phaseless.optics.pupils import ZERNIKES, aperture, zernikes
from phaseless.problem import Problem

from .unknown import Unknown, Variables

_FALLING = [index for index, (_, turns) in enumerate(ZERNIKES.values()) if not turns][:2]
_LONGEST_STEP = 0.3  # radians


class Pupil(Unknown):
    """Zernike's terms of its phase, and the first two round ones of its amplitude."""

    part: ClassVar[str] = "pupil"
    least: ClassVar[float] = 0.02  # radians RMS
    is_routine: ClassVar[bool] = True
    settled: ClassVar[float] = inf  # the field tells better

    def variables(self, problem: Problem, state: State) -> Variables:
        return _Terms(problem, state)

    def change(self, stated: Model, found: Model) -> float:
        first, second = (fourier(model).probe_modes[0] for model in (stated, found))
        is_open = aperture(first.shape, fourier(found).radius)
        return float(power(first - second)[is_open].mean()) ** 0.5


class _Terms(Variables):
    def __init__(self, problem: Problem, state: State) -> None:
        optics = fourier(problem.model)
        self._pupil, terms = optics.probe_modes, zernikes(optics.grid, optics.radius)
        terms = np.concatenate([1j * terms, terms[_FALLING]])
        # Only the light that the object scatters shows a phase. The direct beam shows an amplitude.
        scattered, whole = fetch(
            *map(optics.windows_power, (state.field - state.field.mean(), state.field))
        )
        light = power(terms.imag) * scattered + power(terms.real) * whole
        errors = (2 * light.sum(axis=(1, 2)) / problem.deviance.gain + _LONGEST_STEP**-2) ** -0.5
        self._terms = single(errors[:, None, None] * terms)
        self.count = self.freedom = len(terms)

    def probe(self, moves: np.ndarray) -> np.ndarray:
        exponent = np.tensordot(single(moves), self._terms, 1)
        return np.asarray(self._pupil * np.exp(exponent.real.clip(-5, 5) + 1j * exponent.imag))

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        pull = to_numpy(slopes.by_probe).conj() * self.probe(moves)
        return np.asarray(np.tensordot(self._terms, pull[0], 2).real)

    def applied(self, model: Model, moves: np.ndarray) -> Model:
        return replace(model, optics=fourier(model).with_probe(self.probe(moves)))


def fourier(model: Model) -> FourierPtychography:
    """The optics of a model that has a pupil among its `refinable` parts."""
    return cast(FourierPtychography, model.optics)
