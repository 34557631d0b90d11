"""The survey of a microscope: its focus, its condenser, its objective, and drift and flicker."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from phaseless.backend import like, to_numpy
from phaseless.model.brightness import BRIGHTNESS, guessed_brightness
from phaseless.model.problem import Problem
from phaseless.solvers.border import with_free_border
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.drift import FOR_DRIFT, correlated_drift
from phaseless.stacks.gaps import filled
from phaseless.stacks.planes import DRIFT
from phaseless.survey.contest import Contest, cleared_of_outliers
from phaseless.survey.instrument import Instrument, Reduction, Report

from .calibration import HARMLESS, calibrated, departures, likeliest, rough_focuses, with_condenser
from .field_stop import fixed_stop
from .illumination import settle_slow_phase
from .linear_filter import LinearFilter
from .middle import busiest_window, middle_of
from .optics import Microscope, microscope
from .report import microscope_report

_ROUNDS = 5  # at most, to calibrate and again to settle
_FAR = 1.0  # pixels of drift, beyond the reach of small steps


class BrightField(Instrument[Microscope]):
    def unusable(self, frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, str] | None:
        light = np.where(valid.any(axis=0), frames, frames.max())  # a mask is no stop
        if (stop := fixed_stop(light, self.stated.fringe)) is None:
            return None
        return stop, f"Left out the {stop.mean():.0%} of the view that lies behind a field stop."

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> Microscope:
        if self.stated.is_complete:
            return self.stated
        window = (slice(None), *busiest_window(self.stated, frames, valid))
        part = filled(frames[window], valid[window])
        found = with_condenser(replace(self.stated, shape=part.shape[1:]), part)
        return replace(self.stated, condenser_aperture=found.condenser)

    def smaller(self, problem: Problem) -> Reduction | None:
        middle = middle_of(problem)
        return None if middle is None else Reduction(middle, partial(_enlarged, problem))

    def searched(self, problem: Problem) -> Contest:
        problem, stated = _evenly_lit(problem), microscope(problem.model)
        may_drift = self.refine and stated.sources is None and len(set(stated.distances)) > 1
        if self.refine:
            problem = problem.under(_roughly_placed(problem, may_drift=may_drift))
        # A flicker of a thousandth is a bowl of phase, so the brightness is always fitted.
        free = [BRIGHTNESS, *[DRIFT] * (microscope(problem.model).drift is not stated.drift)]
        problem = _from_linear_filter(problem)
        fit = SmoothFit.starting(problem, problem.start).advanced(free)
        contest = Contest(problem, fit, [FOR_DRIFT] * may_drift, free=free, rounds=_ROUNDS)
        contest.race_choices()
        self._calibrate(contest, stated)
        contest.refine()
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        settle_slow_phase(contest, may_tilt=self.refine and self.stated.sources is None)
        return []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return microscope_report(self.stated, microscope(problem.model))

    def _calibrate(self, contest: Contest, stated: Microscope) -> None:
        """The optics and the field in turn."""
        # Some object fits two planes under any optics.
        is_open = np.array([self.refine, self.refine or not self.stated.is_complete, self.refine])
        is_open &= len(set(stated.distances)) > 2
        for _ in range(_ROUNDS * is_open.any()):
            fit = contest.fit
            before = microscope(fit.problem.model)
            found = calibrated(fit, stated, is_open)
            if (abs(departures(found, before)) <= HARMLESS / 3).all():
                break
            contest.fit = replace(fit, problem=fit.problem.under(found)).advanced(contest.free)


def _enlarged(whole: Problem, middle: Contest) -> Contest:
    found = middle.fit.problem.model
    optics = replace(microscope(found), shape=whole.optics.field_shape)
    problem = _from_linear_filter(_evenly_lit(whole.changed(model=found).under(optics)))
    fit = SmoothFit.starting(problem, problem.start).advanced([BRIGHTNESS])
    return Contest(problem, cleared_of_outliers(fit), [], free=middle.free, rounds=1)


def _roughly_placed(problem: Problem, *, may_drift: bool) -> Microscope:
    """With any focus and drift that are beyond the reach of small steps."""
    rivals = [microscope(problem.model)]
    if len(set(rivals[0].distances)) < 3:
        return rivals[0]
    if may_drift and abs(drift := correlated_drift(problem)).max() >= _FAR:
        rivals.append(rivals[0].with_value("drift", drift))
    return likeliest([one for rival in rivals for one in rough_focuses(rival)], _frames(problem))


def _evenly_lit(problem: Problem) -> Problem:
    return problem.changed(model=next(guessed_brightness(problem)))


def _frames(problem: Problem) -> np.ndarray:
    return filled(to_numpy(problem.intensities), to_numpy(problem.valid))


def _from_linear_filter(problem: Problem) -> Problem:
    """The problem with a free border, and that filter's field as its start."""
    problem = with_free_border(problem) or problem
    frames = _frames(problem)
    field = LinearFilter(microscope(problem.model), frames, material=problem.material)(frames)
    return problem.changed(start=problem.confine(like(field, problem.valid)) + 0j)
