"""Planes so close that the slow phase hangs on a fraction of the light of single pixels.

What crosses a field stop's edge is such a fraction, and no model of the optics knows a real edge so
well. Nor can a fit show that it is any better, where no reading can be held out. The transport of
intensity needs no model but that light is conserved, so its slow phase is kept.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import like, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.solvers.descent import descend_near
from phaseless.solvers.smooth_fit import STEPS, SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.instrument import Instrument

from .field_stop import behind_stop, lit_weights, stop_in_view
from .pairs import are_close
from .stack import Stack
from .tilt import slow_variance
from .transport import clouds, transported

_MOST_CLOUDS = 0.4  # radians; a culture of cells has about as much slow phase
_HELD = 1e-3  # of the curvature, with which the field stays where the frames say little


def by_transport(instrument: Instrument[Any], problem: Problem) -> Contest | None:
    """For such planes, that method's field with its detail refined."""
    if not are_close(problem):
        return None
    stack = Stack.of(problem.with_all_pixels)
    light = stack.frames.mean(axis=0)
    has_stop = stop_in_view(light) is not None
    if problem.data.validation.any() and not has_stop:
        return None
    problem = problem.changed(keeps_slow_phase=True)
    if has_stop:
        is_lit, data = like(lit_weights(light) > 0.01, problem.valid), problem.data
        uses = {name: vars(data)[name] & is_lit for name in ("fitted", "validation", "test")}
        problem = replace(problem, data=replace(data, **uses))
    fit = _refined(problem, transported(stack))
    variance = float(fit.problem.scatter.variance(problem.level)) / problem.level**2
    periods = [None, *(max(stack.frames.shape) * 0.7 ** np.arange(12))]
    period = next((one for one in periods if clouds(stack, variance, one) < _MOST_CLOUDS), 4.0)
    if period is not None:
        fit = _refined(fit.problem, transported(stack, period))
    errors = {"clouds": clouds(stack, variance, period)}
    if not has_stop:  # the phase is not level along the edges
        phase = to_numpy(fit.polar.unwrapped)
        errors["border"] = slow_variance(phase, np.ones(phase.shape, bool)) ** 0.5
    if (unlit := behind_stop(light)) is not None:
        instrument.unlit = unlit
    return Contest(problem, fit, [], errors=errors)


def _refined(problem: Problem, field: np.ndarray) -> SmoothFit:
    """After steps in each pixel alone, which do not reach the slow phase."""
    start = like(single(field, 1j), problem.valid)
    fit = SmoothFit.starting(problem, start)
    curvature = fit.curvature_and_drift()[0]
    refined = descend_near(fit.problem, start, _HELD * curvature.mean, start, curvature, STEPS)
    return SmoothFit.starting(problem, refined)
