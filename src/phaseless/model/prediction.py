"""What a field predicts for pixels that it was not fitted to, and how much of that comes true."""

from functools import partial
from math import prod
from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.model import State
from phaseless.noise import Deviance

from .problem import Problem

CLEARLY = 3.0
"""An `advantage` that chance gives once in a thousand comparisons."""


class Score(NamedTuple):
    """How much of the contrast that a field predicts comes true; 1 at best, 0 by chance."""

    share: float
    error: float


class Prediction(NamedTuple):
    """One entry for each pixel, in units of light."""

    frames: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray
    """Scaled to the measured light, since a posterior mean is dimmer than the object."""
    brightness: float
    """The predicted light over the measured, in the pixels that were fitted."""

    @classmethod
    def of(cls, problem: Problem, state: State, pixels: Array) -> Self:
        """The prediction at `pixels`, under the state's own model."""
        if state.model.detector is not problem.model.detector:
            problem = problem.changed(model=state.model)
        light, valid = state.light, problem.valid
        predicted, measured = (
            problem.sum_over_frames(partial(_total, one, valid))
            for one in (light, problem.intensities)
        )
        brightness = predicted / max(measured, 1e-30)
        frames = np.flatnonzero(to_numpy(pixels)) // prod(pixels.shape[1:]) * (pixels.ndim > 2)
        measured, predicted = (
            to_numpy(a[pixels]).astype(float) for a in (problem.intensities, light)
        )
        return cls(frames, measured, predicted / max(brightness, 1e-30), brightness)

    def contrast_explained(self, problem: Problem, frame: int | None = None) -> Score:
        """The weighted regression of measured on predicted light, in all frames or in one."""
        chosen = slice(None) if frame is None else self.frames == frame
        measured, predicted = self.measured[chosen], self.predicted[chosen]
        if len(measured) < 10:
            return Score(0.0, np.inf)
        # Weights that fall with brightness keep any one peak from deciding.
        knee = problem.level + problem.scatter.variance(problem.level) / problem.level
        weights = (1 + predicted / knee) ** -2
        measured, predicted = (v - np.average(v, weights=weights) for v in (measured, predicted))
        lever = weights * predicted
        if not (norm := lever @ predicted) > 0:
            return Score(0.0, np.inf)
        slope = lever @ measured / norm
        error = np.linalg.norm(lever * (measured - slope * predicted)) / norm
        return Score(float(slope), float(error) * (2**0.5 if problem.mirrored else 1))


def _total(values: Array, pixels: Array, frames: slice, _: object) -> float:
    return float((values[frames] * pixels[frames]).sum())


def advantage(problem: Problem, state: State, rival: State, pixels: Array = None) -> float:
    """By how many standard errors `state` predicts better than `rival`.

    The `pixels` are the validation pixels unless others are given.
    """
    pixels = problem.data.validation if pixels is None else pixels
    models = state.model, rival.model
    darkest = min(model.detector.background for model in models)
    scatter = min((model.scatter for model in models), key=lambda one: one.variance(problem.level))
    deviance = Deviance.of(scatter, problem.level)
    measured = to_numpy(problem.data.readings[pixels]) - darkest
    losses = []
    for one in (state, rival):
        prediction = Prediction.of(problem, one, pixels)
        expected = one.model.detector.readings(prediction.predicted, prediction.frames)
        losses.append(deviance(expected - darkest, measured).clip(min=0))
    if len(measured) < 2:
        return 0.0
    # A few pixels that are far off would hide any advantage in the standard error.
    cap = 10 * min(loss.mean() for loss in losses) + 1e-30
    gains = np.log1p(losses[1] / cap) - np.log1p(losses[0] / cap)
    return float(gains.mean() / (gains.std() + 1e-30) * len(gains) ** 0.5)
