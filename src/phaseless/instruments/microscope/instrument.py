"""The survey of a microscope: its focus, its condenser, its objective, and drift and flicker."""

from dataclasses import replace
from functools import partial
from math import pi
from typing import Any, cast

import numpy as np

from phaseless.model.brightness import BRIGHTNESS, guessed_brightness
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.solvers.border import framed
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.absorption import try_tied_absorption
from phaseless.stacks.close_planes import by_transport
from phaseless.stacks.contrast import restore_contrast
from phaseless.stacks.field_stop import fixed_stop, seen_light, stop_note
from phaseless.stacks.gaps import filled
from phaseless.stacks.pairs import without_holes
from phaseless.stacks.tilt import bowl_error, hold_empty_beam, share_tilt
from phaseless.survey.calibration import Calibration
from phaseless.survey.contest import Contest, cleared_of_outliers
from phaseless.survey.instrument import Instrument, Reduction, Report

from .calibration import first_guess
from .checks import are_alike
from .middle import busiest_window, middle_of
from .optics import Microscope, microscope
from .optics_search import OpticsSearch, from_linear_filter
from .report import microscope_report

_CENTRED = 0.005  # of the condenser's aperture, each way; no better can be set by eye
_OTHER_CONDENSER = 0.15  # of the objective's aperture; small steps follow a lesser change
_USUAL = 0.4  # of the objective's aperture: a condenser that is stopped down for contrast


class BrightField(Instrument[Microscope]):
    def unusable(self, frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, str] | None:
        light = np.where(valid.any(axis=0), frames, seen_light(frames, valid))
        if (stop := fixed_stop(light, self.stated.fringe)) is None:
            return None
        self.unlit = stop
        return stop, stop_note(stop)

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> Microscope:
        stated = self.stated
        if are_alike(frames, valid):
            self.doubts.append("The frames differ by nothing but noise. Did the stage move?")
        finds_focus = self.refine and np.ptp(stated.distances) > 0 and not stated.spans_focus
        if not (stated.is_complete or self._may_calibrate):
            stated = replace(stated, condenser_aperture=_USUAL * stated.numerical_aperture)
        if stated.is_complete and not finds_focus:
            return stated
        window = (slice(None), *busiest_window(stated, frames, valid))
        part = filled(frames[window], valid[window])
        found = first_guess(replace(stated, shape=part.shape[1:]), part, finds_focus=finds_focus)
        return replace(found, shape=stated.shape)

    def started(self, problem: Problem) -> Problem:
        problem = _evenly_lit(problem)
        return without_holes(problem) if self.stated.sources is None else problem

    def can_follow(self, last: Optics, frames: np.ndarray, valid: np.ndarray) -> bool:
        """A smoother object can stand in for a wider condenser, and leave no misfit."""
        if self.stated.is_complete:
            return True
        now = BrightField(self.stated, refine=self.refine).completed(frames, valid)
        change = abs(now.condenser - cast(Microscope, last).condenser)
        return change < _OTHER_CONDENSER * now.numerical_aperture

    def followed(self, problem: Problem, known: Calibration) -> Contest:
        problem = self.started(framed(problem))
        if self.stated.sources is None and (direct := by_transport(self, problem)):
            return direct
        contest = self._search(problem).followed(known.free)
        restore_contrast(contest, ["background"])
        return contest

    def smaller(self, problem: Problem) -> Reduction | None:
        self._direct = by_transport(self, problem) if self.stated.sources is None else None
        middle = None if self._direct else middle_of(problem)
        return None if middle is None else Reduction(middle, partial(_enlarged, problem))

    def searched(self, problem: Problem) -> Contest:
        if self._direct:
            return self._direct
        contest = self._search(problem).contest()
        restore_contrast(contest, ["background"])
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        if contest.fit.problem.keeps_slow_phase:
            return []
        slope = 2 * pi * _CENTRED * microscope(contest.fit.problem.model).lens.condenser
        may_drift = self.refine and self.stated.sources is None
        hold_empty_beam(contest, may_drift=may_drift, beam_slope=slope)
        try_tied_absorption(contest)
        share_tilt(contest, may_drift=may_drift, beam_slope=slope)
        if self.stated.sources is not None and not self.has_flat:
            contest.errors["bowl"] = bowl_error(contest.fit)
        return []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return microscope_report(self.stated, microscope(problem.model))

    def _search(self, problem: Problem) -> OpticsSearch:
        stated = microscope(problem.model)
        if self._may_calibrate and self.known is None:
            stated = replace(stated, distances=self.stated.distances)
        may_drift = self.refine and stated.sources is None and len(set(stated.distances)) > 1
        is_open = np.array([self.refine, self.refine or not self.stated.is_complete, self.refine])
        return OpticsSearch(problem, stated, is_open & self._may_calibrate, may_drift)

    @property
    def _may_calibrate(self) -> bool:
        """Some object fits two planes under any optics."""
        return len(set(self.stated.distances)) > 2


def _enlarged(whole: Problem, middle: Contest) -> Contest:
    found = middle.fit.problem.model
    optics = replace(microscope(found), shape=microscope(whole.model).shape)
    problem = from_linear_filter(_evenly_lit(whole.changed(model=found).under(optics)))
    fit = SmoothFit.starting(problem, problem.start).advanced([BRIGHTNESS])
    return Contest(
        problem, cleared_of_outliers(fit), [], free=middle.free, rounds=1, errors=middle.errors
    )


def _evenly_lit(problem: Problem) -> Problem:
    return problem.changed(model=next(guessed_brightness(problem)))
