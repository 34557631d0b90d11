"""An LED is no point: it sends light from a small spread of directions, which do not interfere."""

import numpy as np

from phaseless.model import Model, State
from phaseless.model.basis import Basis, measured
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.rule import Rule

from .optics import fourier
from .placement import of_frames

# These are in apertures.
_USUAL, _WIDEST, _HARMLESS = 0.035, 0.25, 0.018
_STEP = 0.002  # for the derivative
_TELLING = 1.6  # the frames of LEDs within this show a width best
_EDGE = 0.1  # an LED this near the aperture's edge changes its frame far more than in proportion
_RULE = Rule(least_share=0.25)  # beside a larger misfit, a width lets false slow phase in
_FEW_STEPS = 6


def _basis(problem: Problem, state: State) -> Basis:
    optics = fourier(problem.model)
    wider = {"led_width": optics.value("led_width") + _STEP * optics.numerical_aperture}
    response = (problem.light(state.field + 0j, wider) - state.light) / _STEP
    information, scores = measured(problem, state, [response]).sum(axis=1)
    unit = optics.numerical_aperture
    return Basis.scaled(np.array([[unit]]), (), information, scores, reach=_USUAL * unit)


def _confined(problem: Problem, width: np.ndarray) -> np.ndarray:
    return np.minimum(abs(width), _WIDEST * fourier(problem.model).numerical_aperture)


def _distance(stated: Model, found: Model) -> float:
    change = found.value("led_width") - stated.value("led_width")
    return abs(float(change)) / fourier(found).numerical_aperture


LED_WIDTH = Parameter("led_width", _basis, _HARMLESS / 2, _distance, _confined)


def with_wide_leds(problem: Problem) -> Problem:
    """A start for the width. Its effect goes with its square, so no small step leads from 0."""
    optics = fourier(problem.model)
    return problem.under(optics.changed(led_width=_USUAL * optics.numerical_aperture))


def shows_wide_leds(fit: SmoothFit) -> bool:
    """Whether a width mends the few frames that show it best."""
    if not fit.problem.has_misfit:
        return False
    optics = fourier(fit.problem.model)
    reach = np.hypot(*optics.directions.T) / optics.numerical_aperture
    inner = of_frames(fit.problem, np.flatnonzero((reach < _TELLING) & (abs(reach - 1) > _EDGE)))
    points, wide = (
        SmoothFit.resuming(one, fit.polar, fit.laws) for one in (inner, with_wide_leds(inner))
    )
    response = wide.state.light - points.state.light
    information, score = measured(points.problem, points.state, [response]).sum(axis=1)[:, 0]
    # The field has taken up about half of the effect.
    if score - 3 * information**0.5 <= information * (_HARMLESS / _USUAL) ** 2 / 2:
        return False
    wide = wide.advanced([LED_WIDTH], _FEW_STEPS)
    return has_wide_leds(wide) and _RULE.mends_enough(wide, points)


def has_wide_leds(fit: SmoothFit) -> bool:
    optics = fourier(fit.problem.model)
    return bool(optics.value("led_width") > _HARMLESS * optics.numerical_aperture)
