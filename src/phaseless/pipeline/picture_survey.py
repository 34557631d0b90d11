"""The survey of pictures: their focus, their border and their empty beam.

Optics that have none of these, such as weak masks and matrices, pass straight through those steps.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseless.checks.misfit import misfit_of
from phaseless.prediction import CLEARLY, advantage
from phaseless.priors import Material
from phaseless.problem import Problem
from phaseless.solvers.border import padded, widened, without_stage_tilt
from phaseless.solvers.search import (
    TRIAL_ROUNDS,
    beats,
    converged,
    escaped,
    finished,
    has_more_evidence,
)
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.unknowns import BACKGROUND, DRIFT, ORDER, Unknown
from phaseless.unknowns.planes import planes_of, with_planes

from .ambiguity import contrast_doubts
from .binning import binned, enlarged
from .empty_beam import find_empty_beam
from .one_material import has_level_rim, likeliest_material, rules_out
from .rivals import Rivals, either_kind, tried

_FOCUS_STEPS = (0.12, 0.05, 0.02, 0.008)  # the rings of 64-pixel holograms were up to 18% off
_DETAIL_ROUNDS = 4  # after a search in larger pixels; the solver then goes on from there


def picture_survey(
    problem: Problem, unknowns: Sequence[Unknown], focus_range: tuple[float, float] | None = None
) -> "PictureSurvey":
    """With what is stated of the object, and then without those parts that may mislead."""
    # Searches take many fits, so those of large pictures are done in larger pixels.
    if focus_range is None and (coarse := binned(problem)) is not None:
        survey = picture_survey(coarse, unknowns)
        survey.go_on_to(problem)
    else:
        survey = PictureSurvey(problem, unknowns, focus_range)
        if problem.empty is not None and survey.fit.problem.has_misfit:
            survey.try_without_empty_beam()
        if problem.material is not None:
            survey.try_without_material()
        elif problem.is_undetermined and problem.optics.planes is not None:
            survey = _or_of_one_material(survey, problem, unknowns, focus_range)
    survey.fit = without_stage_tilt(survey.fit, has_drifted=DRIFT in survey.free)
    return survey


def _or_of_one_material(
    mixed: "PictureSurvey",
    problem: Problem,
    unknowns: Sequence[Unknown],
    focus_range: tuple[float, float] | None,
) -> "PictureSurvey":
    """The likelier of `mixed` and a survey under one material, which is then set free."""
    is_isolated = not mixed.fit.problem.optics.has_free_border
    if not is_isolated and misfit_of(mixed.fit.problem):
        return mixed
    surveys = [PictureSurvey(problem.changed(material=Material()), unknowns, focus_range)]
    focused = min(mixed, *surveys, key=lambda one: one.fit.surprise)
    if is_isolated and (material := likeliest_material(focused.stated)).absorption:
        surveys.append(PictureSurvey(focused.stated.changed(material=material), unknowns))
        surveys[-1].doubts += focused.doubts
    tied = min(surveys, key=lambda one: one.fit.surprise)
    if rules_out(mixed.fit, tied.fit):
        return mixed
    if not has_level_rim(tied.fit):
        mixed.rivals.append(tied.fit)
        return mixed
    for other in (mixed, *surveys):
        if other is not tied and not (other.fit.amplifies or rules_out(tied.fit, other.fit)):
            tied.rivals += [other.fit, *other.rivals]
    tied.fit = tied.fit.with_free_amplitude().advanced().advanced()
    return tied


class PictureSurvey(Rivals):
    def __init__(
        self,
        problem: Problem,
        unknowns: Sequence[Unknown],
        focus_range: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(problem, unknowns)
        self.fit, self.rivals = either_kind(problem)
        if focus_range is not None:
            self._focus(focus_range)
        self._search()

    def try_without_empty_beam(self) -> None:
        """Held even, the empty beam can trap a thick object's vortices."""
        other = PictureSurvey(self.stated.changed(empty=None), self._unknowns)
        problem = other.fit.problem.changed(
            empty=padded(self.stated.empty, other.fit.problem.optics)
        )
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, self.fit):
            self.fit, self.free = rival, other.free

    def try_without_material(self) -> None:
        """The object may be of another: one frame fits any material, and more leave a misfit."""
        problem = self.stated.changed(material=None)
        if problem.is_undetermined or misfit_of(self.fit.problem):
            other = picture_survey(problem, self._unknowns).fit
            if not (contrast_doubts(other) or has_more_evidence(self.fit, other)):
                self.rivals.append(other)

    def go_on_to(self, problem: Problem) -> None:
        """From the `binned` problem to the whole one."""
        has_free_border = self.fit.problem.optics.has_free_border
        self.stated, self._rounds = problem, 1 if problem.is_undetermined else _DETAIL_ROUNDS
        self.fit = enlarged(self.fit, problem)
        self.rivals = [enlarged(rival, problem) for rival in self.rivals]
        self._level = self._level and enlarged(self._level, problem)
        if has_free_border:
            self.fit = widened(self.fit) or self.fit
        if not problem.is_undetermined:
            # The priors have seen no fine detail yet, and would take it for noise.
            self.fit = self.fit.without_priors(2)
        self._refine()
        if self.fit.problem.has_misfit:
            self._widen(self.fit, self.free)

    def _search(self) -> None:
        first = self.fit
        self._find_minimum_and_model()
        # Under a level border, an object that crosses it can pass for drift and the like. So a
        # free border is tried with the model as stated first.
        if self._widen(first, []) or (self.free and self._widen(self.fit, self.free)):
            # Guesses are read from the fit, which may only now be sound.
            for unknown in (DRIFT, ORDER, BACKGROUND):
                if unknown in self._unknowns and unknown not in self.free:
                    self._guess(unknown)
            self.fit = finished(escaped(self.fit, restart=False))
            self._refine()
            self._find_empty_beam()
        self._settle()

    def _find_empty_beam(self) -> None:
        """Pin it, if that fits about as well. Under a misfit, its ripples would mislead."""
        problem = self.fit.problem
        if (
            problem.empty is None
            and not problem.has_misfit
            and (empty := find_empty_beam(self.fit)) is not None
        ):
            pinned = finished(
                converged(replace(self.fit, problem=problem.changed(empty=empty)), free=self.free)
            )
            if advantage(problem, self.fit.state, pinned.state) < CLEARLY:
                self.fit, self._level = pinned, None

    def _focus(self, limits: tuple[float, float]) -> None:
        """Try distances on either side, ever nearer. The field is too tied to one for descent."""
        absorbing = self.fit.mostly_absorbs
        for step in _FOCUS_STEPS:
            problem, planes = self.fit.problem, planes_of(self.fit.problem.model)
            models = (
                with_planes(problem.model, (planes * (1 + side)).clip(*np.outer(limits, (0, 0, 1))))
                for side in (-step, step)
            )
            fits = [
                self.fit,
                *(tried(problem.changed(model=one), [], absorbing=absorbing) for one in models),
            ]
            best, second, third = sorted(fits, key=lambda fit: fit.surprise)
            if step == _FOCUS_STEPS[0] and not has_more_evidence(best, third):
                self.doubts.append(
                    "The frame fits about as well at other distances. State the distance."
                )
            # A misfit is least at a distance of its own, so it takes clear evidence to move then.
            if best.problem.has_misfit and best is not self.fit and not beats(best, self.fit):
                best, second = self.fit, best
            self.fit = best
            if not has_more_evidence(self.fit, second):
                self.rivals = [second]
        if np.isclose(planes_of(self.fit.problem.model)[0, 2], limits).any():
            self.doubts.append("The best distance is at the end of the range. Widen the range.")
        self.stated = self.fit.problem

    def _widen(self, fit: SmoothFit, free: list[Unknown]) -> bool:
        """Whether `fit` with a free border has taken the lead."""
        if (wide := widened(fit)) is None:
            return False
        rival = finished(converged(wide, min(self._rounds, 2 * TRIAL_ROUNDS), free))
        if wins := beats(rival, self.fit):
            self.fit, self.free, self._level = rival, list(free), fit
        return wins
