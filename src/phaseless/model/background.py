"""What the detector reads where the waves bring no light: an offset, and stray light."""

from collections.abc import Iterator

import numpy as np

from phaseless.backend import to_numpy

from .basis import Basis, shared
from .parameters import Parameter
from .problem import Problem
from .scatter import is_camera, sample_scatter, sample_step, unexplained_share
from .state import Model, State

_MOST = 0.999  # of the mean reading; single precision needs the rest for the light
_DEEP = 0.25  # of the mean; among fringes so deep, some would be black but for a background
_LACKING = 0.1  # of the contrast; a background that leaves less is not worth a fit from the start
# What an offset that does not show may be: in photons, and at most as a share of the light.
_OFFSET, _MOST_OFFSET = 200.0, 0.4


def _basis(problem: Problem, state: State) -> Basis:
    """Empty in pictures, where a prior would trade the background for less contrast."""
    if _is_picture(problem):
        return Basis.scaled(np.zeros((1, 0)), (), np.zeros(0))
    return shared(problem, state, [1.0], np.ones(1))


def _confined(problem: Problem, background: np.ndarray) -> np.ndarray:
    present = problem.model.detector.background
    highest = min(present + problem.level / 2, _MOST * (present + problem.level))
    return np.clip(background, 0 if float(problem.data.readings.min()) >= 0 else None, highest)


# The dark field of a pattern can be as faint as any background, so none is harmless.
BACKGROUND = Parameter("background", _basis, least=0.0, confined=_confined, comes_to_rest=False)


def shows_background(problem: Problem) -> bool:
    """One picture fits any background, with an object of more contrast."""
    return not (problem.optics.is_bright_field and problem.is_undetermined)


def guessed_backgrounds(problem: Problem, state: State | None) -> Iterator[Model]:
    """A pattern's darkest pixels read it. Most pictures have none, but may show it in noise."""
    guess = darkest(problem)
    if problem.optics.is_bright_field and state is not None:
        # Stray light has photon noise like any other, and only a fit that is sound can show it.
        is_lacking = guess < _DEEP * problem.level and unexplained_share(problem) > _LACKING
        stray = guess if is_lacking else guess / 4 * (not problem.has_misfit)
        guess = min(offset_in_noise(problem, state), guess) or stray
    if guess > 0:
        yield problem.model.with_value("background", problem.model.value("background") + guess)


def offset_in_noise(problem: Problem, state: State) -> float:
    """The part of the readings that has no photon noise, or 0 if none is clear."""
    offset, error = sample_scatter(problem, state, problem.valid).offset_from_variance()
    # A fit errs most in bright fringes, which put the estimate 10 to 30% too high.
    return 0.83 * offset if offset > 4 * error else 0.0


def unseen_offset(problem: Problem) -> float:
    """The share of the light that an offset may be, before the frames have been asked.

    Cameras add some tens of times their read noise, so it matters only in dim light.
    """
    photons = problem.level**2 / (problem.scatter.variance(problem.level) + 1e-30)
    return float(min(_OFFSET / photons, _MOST_OFFSET) * is_camera(problem))


def regressed_background(problem: Problem, state: State) -> Model:
    """The model with the background that a regression finds; the same one if that finds none.

    A Newton step would miss it, since the field's scale has taken up the background's mean.
    """
    model = problem.model
    if _is_picture(problem):
        return model
    shift, error = sample_scatter(problem, state, problem.valid).fit_offset(problem.scatter)
    # A poor prediction looks like a background too, but only by about its own variance.
    # Speckle that the model lacks shows in the scatter, as twice its power in the gain.
    lacking = (problem.scatter.gain - model.noise_floor.gain) / 2 if state.spread else 0
    if model.detector.background or abs(shift) > 2 * (state.spread + max(lacking, 0)) + 5 * error:
        return model.with_value("background", _confined(problem, model.value("background") + shift))
    return model


def _is_picture(problem: Problem) -> bool:
    return problem.optics.is_bright_field and not problem.optics.is_scanned


def darkest(problem: Problem) -> float:
    """What the darkest thousandth of the pixels read, if that is a good share of the mean."""
    step = sample_step(problem)
    values, valid = (to_numpy(a.reshape(-1)[::step]) for a in (problem.intensities, problem.valid))
    lowest = float(np.quantile(values[valid], 0.001)) if valid.any() else 0.0
    return lowest if 0.02 < lowest / problem.level < _MOST else 0.0
