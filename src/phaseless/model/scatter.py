"""How far the readings scatter about a field's light: the detector's noise, and any misfit."""

from dataclasses import replace
from math import prod

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.model import Model, State
from phaseless.noise import PoissonGaussian, ResidualSample

from .problem import Problem

_SAMPLE_PIXELS = 60_000  # enough to know a variance to 1%
# Scatter within these factors of the noise is the noise. Predicted waves state their own error
# only roughly, which blurs the comparison.
_LEAST, _MOST, _MOST_IF_PREDICTED = 0.75, 1.1, 1.33
_AS_COUNTS = (0.8, 1.5)  # times the variance of photon counts, which have no offset


def with_fitted_scatter(problem: Problem, state: State) -> Problem:
    """The problem with the scatter that `state` leaves, or the noise floor if that is about it."""
    model, scatter = problem.model, _fitted_scatter(problem, state)
    most = _MOST_IF_PREDICTED if state.spread else _MOST
    if model.noise_is_stated:
        # Behind few masks the waves' own error is most of the scatter, and so is its uncertainty.
        floor = model.noise_floor.variance(problem.level) + 1e-30
        most += (most - 1) * 2 * state.spread * problem.level / floor
    # A background that has its own photon noise is stray light.
    strayed = replace(model, detector=replace(model.detector, has_offset=False))
    for candidate in (model, strayed) if model.detector.offset > 0 else (model,):
        least = 0 if model.noise_is_stated and candidate is model else _LEAST
        if is_noise(scatter, candidate, problem.level, (least, most)):
            return problem.changed(model=replace(candidate, scatter=candidate.noise_floor))
    return problem.changed(model=replace(model, scatter=scatter))


def is_noise(
    scatter: PoissonGaussian, model: Model, level: float, limits: tuple[float, float]
) -> bool:
    """Whether `scatter` is the noise floor: at the mean and, over a background, in the dark."""
    light = np.array([level, level / 10 if model.detector.background else level])
    ratios = scatter.variance(light) / (model.noise_floor.variance(light) + 1e-30)
    return bool(limits[0] <= ratios.min() and ratios.max() < limits[1])


def is_camera(problem: Problem) -> bool:
    """Whether the noise is neither stated nor that of photon counts, so an offset may hide."""
    model = problem.model
    is_as_expected = is_noise(model.scatter, model, problem.level, _AS_COUNTS)
    are_counts = is_as_expected and not model.noise_is_fitted
    return model.detector.has_offset and not (model.noise_is_stated or are_counts)


def _fitted_scatter(problem: Problem, state: State) -> PoissonGaussian:
    fitted = sample_scatter(problem, state, problem.valid)
    scatter = fitted.fit_noise(problem.scatter)
    if state.spread:
        return scatter
    # Fitted pixels understate the scatter by the factor that unseen ones overstate it by. But a
    # field that fits one frame exactly has not shown that there is no noise, so the scatter is at
    # least a quarter of the unseen pixels'.
    scatter = fitted.fit_noise(scatter)
    unseen = sample_scatter(problem, state, problem.data.validation, 1)
    ratio = max(unseen.misfit(scatter) / fitted.misfit(scatter), 1) if len(unseen.measured) else 1
    factor = max(ratio**0.5, ratio / 4)
    return PoissonGaussian(scatter.gain * factor, scatter.sigma * factor**0.5)


def unexplained_share(problem: Problem) -> float:
    """Of the variance that pictures show beyond their noise, what the scatter still holds."""
    noise = problem.model.noise_floor.variance(problem.level)
    contrast = float(to_numpy(problem.intensities).var(axis=(1, 2)).mean()) - noise
    return float(problem.scatter.variance(problem.level) - noise) / max(contrast, 1e-30)


def sample_step(problem: Problem) -> int:
    """An odd stride that leaves some tens of thousands of pixels."""
    return -(-prod(problem.optics.frames_shape) // _SAMPLE_PIXELS) | 1


def sample_scatter(problem: Problem, state: State, pixels: Array, step: int = 0) -> ResidualSample:
    """Every `step`-th of the `pixels`, with its prediction."""
    step = step or sample_step(problem)
    arrays = (pixels, problem.intensities, state.light)
    chosen, measured, light = (to_numpy(one.reshape(-1)[::step]) for one in arrays)
    measured, light = measured[chosen].astype(float), light[chosen].astype(float)
    if (brightness := problem.model.detector.brightness) is not None:
        # As if all frames were equally bright.
        frames = step * np.flatnonzero(chosen) // prod(pixels.shape[1:])
        measured = light + (measured - light) * brightness[frames] ** 0.5
    return ResidualSample(measured, np.maximum(light - state.spread, 0), state.spread)
