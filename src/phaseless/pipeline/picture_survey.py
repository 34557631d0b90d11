"""The survey of pictures: their focus, their border and their empty beam.

Optics that have none of these, such as weak masks and matrices, pass straight through those steps.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseless.checks.misfit import misfit_of
from phaseless.prediction import CLEARLY, advantage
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
from phaseless.unknowns import DRIFT, ORDER, Unknown
from phaseless.unknowns.planes import planes_of, with_planes

from .ambiguity import contrast_doubts
from .binning import binned, enlarged
from .empty_beam import find_empty_beam
from .rivals import Rivals, either_kind, tried

_FOCUS_STEPS = (0.12, 0.05, 0.02, 0.008)  # the rings of 64-pixel holograms were up to 18% off
_DETAIL_ROUNDS = 3  # after a search in larger pixels; the solver then goes on from there


class PictureSurvey(Rivals):
    def __init__(
        self,
        problem: Problem,
        unknowns: Sequence[Unknown],
        *,
        focus_range: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(problem, unknowns)
        # Searches take many fits, so those of large pictures are done in larger pixels.
        if focus_range is None and (coarse := binned(problem)) is not None:
            self._continue(PictureSurvey(coarse, unknowns))
        else:
            self.fit, self._rival = either_kind(problem)
            if focus_range is not None:
                self._focus(focus_range)
            self._search()
            if problem.empty is not None and self.fit.problem.has_misfit:
                self._without_empty_beam()
            if problem.material is not None and misfit_of(self.fit.problem):
                self._without_material()
        self.fit = without_stage_tilt(self.fit, has_drifted=DRIFT in self.free)

    def _without_empty_beam(self) -> None:
        """Search without the empty beam too: held even, it can trap a thick object's vortices."""
        other = PictureSurvey(self._stated.changed(empty=None), self._unknowns)
        problem = other.fit.problem.changed(
            empty=padded(self._stated.empty, other.fit.problem.optics)
        )
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, self.fit):
            self.fit, self.free = rival, other.free

    def _without_material(self) -> None:
        """A misfit may mean that the object is not of the stated material."""
        other = PictureSurvey(self._stated.changed(material=None), self._unknowns).fit
        if not contrast_doubts(other) and beats(other, self.fit):
            self._rival = other

    def _search(self) -> None:
        first = self.fit
        self._find_minimum_and_model()
        # Under a level border, an object that crosses it can pass for drift and the like. So a
        # free border is tried with the model as stated first.
        if self._widen(first, []) or (self.free and self._widen(self.fit, self.free)):
            for unknown in (DRIFT, ORDER):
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

    def _continue(self, coarse: "PictureSurvey") -> None:
        self.free, self._rounds = coarse.free, _DETAIL_ROUNDS
        self.fit = enlarged(coarse.fit, self._stated)
        if coarse.fit.problem.optics.has_free_border:
            self.fit = widened(self.fit) or self.fit
        if not self.fit.problem.is_undetermined:
            # The priors have seen no fine detail yet, and would take it for noise.
            self.fit = self.fit.without_priors(2)
        self._rival, self._level = (
            fit and enlarged(fit, self._stated) for fit in (coarse._rival, coarse._level)
        )
        self._refine()
        if self.fit.problem.has_misfit:
            self._widen(self.fit, self.free)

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
                self._doubts.append(
                    "The frame fits about as well at other distances. State the distance."
                )
            # A misfit is least at a distance of its own, so it takes clear evidence to move then.
            if best.problem.has_misfit and best is not self.fit and not beats(best, self.fit):
                best, second = self.fit, best
            self.fit = best
            if not has_more_evidence(self.fit, second):
                self._rival = second
        if np.isclose(planes_of(self.fit.problem.model)[0, 2], limits).any():
            self._doubts.append("The best distance is at the end of the range. Widen the range.")
        self._stated = self.fit.problem

    def _widen(self, fit: SmoothFit, free: list[Unknown]) -> bool:
        """Whether `fit` with a free border has taken the lead."""
        if (wide := widened(fit)) is None:
            return False
        rival = finished(converged(wide, min(self._rounds, 2 * TRIAL_ROUNDS), free))
        if wins := beats(rival, self.fit):
            self.fit, self.free, self._level = rival, list(free), fit
        return wins
