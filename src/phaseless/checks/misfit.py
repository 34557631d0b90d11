"""Tell the detector's noise from the model's misfit.

Noise differs from one pixel to the next, and photon counts state their own. What a wrong model or
a false minimum leaves is smooth, or is more than counting allows.
"""

from dataclasses import replace

from phaseless.backend import Array, inner
from phaseless.model import State
from phaseless.model.problem import Problem
from phaseless.model.scatter import is_noise, with_fitted_scatter
from phaseless.noise import PoissonGaussian

# Residuals of a sound fit are white to within this factor.
_WHITE = 1.25
# With a sound model, smooth priors leave up to 1.25 times the noise beside sharp edges.
_PLAIN = 1.33
_FAINTEST = 1e-6  # as a relative variance; no instrument is known better than to 0.1%


def with_detector_noise(problem: Problem, light: Array = None) -> Problem:
    """With the noise that the start, whose `light` may be given, leaves beside any misfit."""
    model = problem.model
    if model.noise_is_stated or not problem.has_misfit:
        return problem
    scatter, floor = (one.variance(problem.level) for one in (model.scatter, model.noise_floor))
    if not model.detector.has_offset and scatter > floor:
        return problem
    share = 1.0 if problem.optics.scrambles else _white_share(problem, light)
    gain, read = share * model.scatter.gain, share * model.scatter.sigma**2
    if is_noise(PoissonGaussian(gain, read**0.5), model, problem.level, (1 / _WHITE, _WHITE)):
        return problem
    read = max(read - gain * model.detector.stray_light / model.detector.repeats, 0)
    noise = PoissonGaussian(gain * model.detector.repeats, (read * model.detector.repeats) ** 0.5)
    model = replace(model, noise=noise, noise_is_fitted=True)
    return problem.changed(model=model if share < 1 else replace(model, scatter=model.noise_floor))


def misfit_of(problem: Problem) -> float:
    """The scatter's variance beyond the noise's, as a multiple of that."""
    scatter, floor = (
        one.variance(problem.level) for one in (problem.scatter, problem.model.noise_floor)
    )
    ratio = scatter / max(floor, _FAINTEST * problem.level**2)
    return ratio - 1 if ratio > _PLAIN else 0.0


def final_misfit(problem: Problem, state: State) -> float:
    """The survey's misfit, or what `state` leaves of it if validation pixels can measure that."""
    if not (misfit := misfit_of(problem)) or not problem.data.validation.any():
        return misfit
    return min(misfit, misfit_of(with_fitted_scatter(problem, state)))


def _white_share(problem: Problem, light: Array) -> float:
    """The share of the residuals' variance that four neighbouring pixels do not have in common."""
    light, valid = problem.state(problem.start).light if light is None else light, problem.valid
    if light.ndim < 2:
        return 1.0
    residuals = (problem.intensities - light) * valid / problem.deviance.variance(light) ** 0.5
    across, pairs = residuals[..., 1:] - residuals[..., :-1], valid[..., 1:] & valid[..., :-1]
    squares = pairs[..., 1:, :] & pairs[..., :-1, :]
    detail = (across[..., 1:, :] - across[..., :-1, :]) * squares
    white = inner(detail, detail) / 4 / max(int(squares.sum()), 1)
    share = white / (inner(residuals, residuals) / int(valid.sum()) + 1e-30)
    return share if 0 < share * _WHITE < 1 else 1.0
