"""An illumination that changes from frame to frame."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .basis import Basis, measured
from .likelihood import frame_sums
from .parameters import Parameter
from .problem import Problem
from .state import Model, State

EMPTY = 0.05
"""A frame with less than this share of its expected light holds nothing of use."""
_LEAST = 0.03


def brightness_basis(
    problem: Problem, state: State, frames: np.ndarray | None = None, *, keeps_mean: bool = True
) -> Basis:
    """For all frames, or those `frames` that are True.

    Unless it `keeps_mean`, the field's prior would raise them all, and dim the field.
    """
    brightness = problem.model.value("brightness")
    information, scores = measured(problem, state, [state.light])[..., 0]
    information = information if frames is None else information * frames
    basis = Basis.scaled(sparse.diags_array(brightness, format="csr"), (-1,), information, scores)
    return basis.without(information[None] ** 0.5) if keeps_mean else basis


def relative_to_median(problem: Problem, brightness: np.ndarray) -> np.ndarray:
    brightness, is_used = np.maximum(brightness, EMPTY / 2), frame_sums(problem.valid) > 0
    bright = problem.optics.bright_frames  # these alone set the field's scale
    typical = np.median(brightness[is_used if bright is None else is_used & bright])
    return np.where(is_used, brightness / typical, 1.0)


BRIGHTNESS = Parameter("brightness", brightness_basis, _LEAST, confined=relative_to_median)


def shows_flicker(problem: Problem, least: float = _LEAST) -> bool:
    """Whether some frame's total is not as expected. If none is, brightness is left alone."""
    if len(problem.optics.frames_shape) != 3 or problem.optics.frames_shape[0] == 1:
        return False
    problem = problem.with_all_pixels  # one bright pixel held out would change a total
    counts = frame_sums(problem.valid)
    light = frame_sums(problem.intensities * problem.valid) / np.where(counts, counts, np.nan)
    due = problem.optics.due_light(light)
    shares = (light / np.where(due > 0, due, np.nan))[(counts > 0) & (due > 0)]
    return shares.size > 1 and bool(
        (abs(shares - np.median(shares)) > least * abs(np.median(shares))).any()
    )


def guessed_brightness(problem: Problem, _: State | None = None) -> Iterator[Model]:
    """Pictures each hold about the whole beam. Left to the field, a lens would explain them."""
    if problem.optics.is_bright_field:
        problem = problem.with_all_pixels
        due = frame_sums(problem.even_state(problem.empty_beam).light * problem.valid)
        shares = frame_sums(problem.intensities * problem.valid) / np.maximum(due, 1e-30)
        brightness = relative_to_median(problem, shares * problem.model.value("brightness"))
        yield problem.model.with_value("brightness", brightness)
