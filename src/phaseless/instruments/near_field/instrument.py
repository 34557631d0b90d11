"""The survey of pictures: their focus, their border, their empty beam and their material."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from phaseless.checks.misfit import misfit_of
from phaseless.model.parameters import Parameter
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.priors import Material
from phaseless.solvers.border import padded, widened
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.search import TRIAL_ROUNDS, converged, escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.ambiguity import contrast_doubts
from phaseless.survey.choices import FOR_BACKGROUND, Choice, detector_choices
from phaseless.survey.contest import Contest, either_kind
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.rule import beats, has_more_evidence

from .binning import binned, enlarged
from .drift import FOR_DRIFT
from .empty_beam import find_empty_beam
from .focus import ENOUGH_RINGS, LEAST_RINGS, in_focus, refocus
from .material import has_level_rim, likeliest_material, rules_out
from .optics import NearField
from .order import FOR_ORDER
from .planes import DISTANCES, DRIFT, without_stage_tilt
from .report import plane_report

_FOR_DISTANCES = Choice(DISTANCES)
_DETAIL_ROUNDS = 4  # after a search in larger pixels; the solver then goes on from there
# What lies beyond the frame is seen only in part. Of the error that a free border mended in
# simulations, up to so many radians, it left about these shares: with several frames, and with one.
_LEFT_BY_BORDER, _MOST_MENDED = (0.09, 0.4), (0.5, 1.5)


class Holography(Instrument[NearField]):
    _is_focused = True

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> NearField:
        if self.stated.is_complete:
            return self.stated
        focused, rings = in_focus(self.stated, frames[0], valid[0])
        self._is_focused = rings >= ENOUGH_RINGS
        if rings < LEAST_RINGS:
            self.doubts.append(
                "The frame's spectrum has too few rings to show the focus. State the distance."
            )
        return focused

    def choices(self, problem: Problem) -> list[Choice]:
        count = len(np.unique(problem.model.value("distances")))
        if not self.refine or self.stated.masks is not None or count < 2:
            return detector_choices(problem)
        # Some field fits two planes at any distance.
        return [FOR_ORDER, *detector_choices(problem), FOR_DRIFT, *[_FOR_DISTANCES] * (count > 2)]

    def smaller(self, problem: Problem) -> Reduction | None:
        coarse = binned(problem) if self._is_focused else None
        return None if coarse is None else Reduction(coarse, partial(_enlarged, problem))

    def searched(self, problem: Problem) -> Contest:
        """With what is stated of the object, and then without those parts that may mislead."""
        contest = self._searched_as_stated(problem, is_focused=self._is_focused)
        if problem.empty is not None and contest.fit.problem.has_misfit:
            self._try_without_empty_beam(contest)
        if problem.material is not None:
            self._try_without_material(contest)
        elif problem.is_undetermined and self.stated.masks is None:
            contest = self._or_of_one_material(contest, problem)
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        contest.fit = without_stage_tilt(contest.fit, has_drifted=DRIFT in contest.free)
        return []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return plane_report(self.stated, problem.model)

    def _searched_as_stated(self, problem: Problem, *, is_focused: bool = True) -> Contest:
        fit, ties = either_kind(problem)
        contest = Contest(problem, fit, self.choices(problem), ties=ties)
        if not is_focused:
            refocus(contest, self.stated.focus_range)
        first = contest.fit
        contest.search()
        # Under a level border, an object that crosses it can pass for drift and the like. So a
        # free border is tried with the model as stated first.
        if _widen(contest, first, []) or (
            contest.free and _widen(contest, contest.fit, contest.free)
        ):
            # Guesses are read from the fit, which may only now be sound.
            for choice in (FOR_DRIFT, FOR_ORDER, FOR_BACKGROUND):
                if choice in contest.choices and choice.parameter not in contest.free:
                    contest.guess(choice)
            contest.fit = finished(escaped(contest.fit, restart=False))
            contest.refine()
            _pin_empty_beam(contest)
        contest.settle()
        return contest

    def _try_without_empty_beam(self, contest: Contest) -> None:
        """Held even, the empty beam can trap a thick object's vortices."""
        other = self._searched_as_stated(contest.stated.changed(empty=None))
        problem = other.fit.problem
        problem = problem.changed(empty=padded(contest.stated.empty, problem.optics))
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, contest.fit):
            contest.fit, contest.free = rival, other.free

    def _try_without_material(self, contest: Contest) -> None:
        """The object may be of another: one frame fits any material, and more leave a misfit."""
        problem = contest.stated.changed(material=None)
        if problem.is_undetermined or misfit_of(contest.fit.problem):
            other = Holography(self.stated, refine=self.refine).searched(problem).fit
            if not (contrast_doubts(other) or has_more_evidence(contest.fit, other)):
                contest.ties.append(other)

    def _or_of_one_material(self, mixed: Contest, problem: Problem) -> Contest:
        """The likelier of `mixed` and a search under one material, which is then set free."""
        is_isolated = not mixed.fit.problem.optics.has_free_border
        if not is_isolated and misfit_of(mixed.fit.problem):
            return mixed
        pure = problem.changed(material=Material())
        contests = [self._searched_as_stated(pure, is_focused=self._is_focused)]
        focused = min(mixed, *contests, key=lambda one: one.fit.surprise)
        if is_isolated and (material := likeliest_material(focused.stated)).absorption:
            contests.append(self._searched_as_stated(focused.stated.changed(material=material)))
            contests[-1].doubts += focused.doubts
        tied = min(contests, key=lambda one: one.fit.surprise)
        if rules_out(mixed.fit, tied.fit):
            return mixed
        if not has_level_rim(tied.fit):
            mixed.ties.append(tied.fit)
            return mixed
        for other in (mixed, *contests):
            if other is not tied and not (other.fit.amplifies or rules_out(tied.fit, other.fit)):
                tied.ties += [other.fit, *other.ties]
        tied.fit = tied.fit.with_free_amplitude().advanced().advanced()
        return tied


def _enlarged(problem: Problem, contest: Contest) -> Contest:
    """The contest of the `binned` problem, carried on to the whole one."""
    has_free_border = contest.fit.problem.optics.has_free_border
    contest.fit = without_stage_tilt(contest.fit, has_drifted=DRIFT in contest.free)
    contest.stated, contest.rounds = problem, 1 if problem.is_undetermined else _DETAIL_ROUNDS
    contest.fit = enlarged(contest.fit, problem)
    contest.ties = [enlarged(rival, problem) for rival in contest.ties]
    if has_free_border:
        contest.fit = widened(contest.fit) or contest.fit
    if not problem.is_undetermined:
        # The priors have seen no fine detail yet, and would take it for noise.
        contest.fit = contest.fit.without_priors(2)
    contest.refine()
    if contest.fit.problem.has_misfit:
        _widen(contest, contest.fit, contest.free)
    return contest


def _widen(contest: Contest, level: SmoothFit, free: list[Parameter]) -> bool:
    """Whether the fit under a `level` border takes the lead once that border is free."""
    if (wide := widened(level)) is None:
        return False
    rival = finished(converged(wide, min(contest.rounds, 2 * TRIAL_ROUNDS), free))
    if wins := beats(rival, contest.fit):
        contest.fit, contest.free, is_one = rival, list(free), rival.problem.is_undetermined
        mended = phase_difference(rival.polar.field[rival.problem.optics.view], level.polar.field)
        contest.errors["border"] = min(mended, _MOST_MENDED[is_one]) * _LEFT_BY_BORDER[is_one]
    return wins


def _pin_empty_beam(contest: Contest) -> None:
    """If that fits about as well. Under a misfit, the beam's ripples would mislead."""
    fit, problem = contest.fit, contest.fit.problem
    if problem.empty is not None or problem.has_misfit or (empty := find_empty_beam(fit)) is None:
        return
    pinned = finished(
        converged(replace(fit, problem=problem.changed(empty=empty)), free=contest.free)
    )
    if advantage(problem, fit.state, pinned.state) < CLEARLY:
        contest.fit = pinned
        contest.errors.pop("border")
