"""The survey by the gradient solver: rival fits, of which a more complex one must clearly win."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseless.backend import power
from phaseless.checks.misfit import misfit_of
from phaseless.prediction import CLEARLY, advantage
from phaseless.problem import RANDOM_PHASE, Problem
from phaseless.solvers.border import padded, widened, without_stage_tilt
from phaseless.solvers.search import (
    MOST_ROUNDS,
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

from .ambiguity import contrast_doubts, hidden_error
from .binning import binned, enlarged
from .empty_beam import find_empty_beam
from .outliers import without_outliers

_FOCUS_STEPS = (0.12, 0.05, 0.02, 0.008)  # the rings of 64-pixel holograms were up to 18% off
_MOST_GUESSES = 3  # rounds of guesses for one unknown, each from the last one's winner


class GradientSurvey:
    """The leading fit, and the unknowns that it refines."""

    fit: SmoothFit

    def __init__(
        self,
        problem: Problem,
        unknowns: Sequence[Unknown],
        *,
        focus_range: tuple[float, float] | None = None,
    ) -> None:
        self._stated, self._unknowns = problem, unknowns
        self.free: list[Unknown] = []
        self._rival: SmoothFit | None = None
        """A different fit that is about as good."""
        self._level: SmoothFit | None = None
        """The fit under a level border, if a free one has beaten it."""
        self._doubts: list[str] = []
        self._rounds = MOST_ROUNDS
        # Searches take many fits, so those of large pictures are done in larger pixels.
        if focus_range is None and (coarse := binned(problem)) is not None:
            self._continue(GradientSurvey(coarse, unknowns))
        else:
            self.fit, self._rival = _either_kind(problem)
            if focus_range is not None:
                self._focus(focus_range)
            self._search()
            if problem.empty is not None and self.fit.problem.has_misfit:
                self._without_empty_beam()
            if problem.material is not None and misfit_of(self.fit.problem):
                self._without_material()
        has_drifted = DRIFT in self.free
        self.fit = without_stage_tilt(self.fit, has_drifted=has_drifted)

    def outcome(self) -> tuple[Problem, list[str]]:
        """The problem with the fit as its start, and any doubts."""
        problem, doubts = self.fit.problem, [*self._doubts, *contrast_doubts(self.fit)]
        ambiguity = RANDOM_PHASE if doubts else hidden_error(self.fit, self._rival, self._level)
        return problem.changed(
            start=problem.confine(self.fit.polar.field), ambiguity=ambiguity
        ), doubts

    def _without_empty_beam(self) -> None:
        """Search without the empty beam too: held even, it can trap a thick object's vortices."""
        other = GradientSurvey(self._stated.changed(empty=None), self._unknowns)
        problem = other.fit.problem.changed(
            empty=padded(self._stated.empty, other.fit.problem.optics)
        )
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, self.fit):
            self.fit, self.free = rival, other.free

    def _without_material(self) -> None:
        """A misfit may mean that the object is not of the stated material."""
        other = GradientSurvey(self._stated.changed(material=None), self._unknowns).fit
        if not contrast_doubts(other) and beats(other, self.fit):
            self._rival = other

    def _search(self) -> None:
        first = self.fit
        for unknown in self._unknowns:
            for _ in range(_MOST_GUESSES):
                if not self._guess(unknown):
                    break
        self.fit = finished(escaped(self.fit))
        if self._refine():
            # A wrong minimum hides the errors of the model, and the other way round.
            self.fit = finished(escaped(self.fit))
            self._refine()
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

    def _continue(self, coarse: "GradientSurvey") -> None:
        self.free, self._rounds = coarse.free, TRIAL_ROUNDS  # only the detail is left to find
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
                *(_tried(problem.changed(model=one), [], absorbing=absorbing) for one in models),
            ]
            best, second, third = sorted(fits, key=lambda fit: fit.surprise)
            # A misfit is least at a distance of its own, so it takes clear evidence to move then.
            if best.problem.has_misfit and best is not self.fit and not beats(best, self.fit):
                best, second = self.fit, best
            self.fit = best
            if step == _FOCUS_STEPS[0] and not has_more_evidence(self.fit, third):
                self._doubts.append(
                    "The frame fits about as well at other distances. State the distance."
                )
            if not has_more_evidence(self.fit, second):
                self._rival = second
        if np.isclose(planes_of(self.fit.problem.model)[0, 2], limits).any():
            self._doubts.append("The best distance is at the end of the range. Widen the range.")
        self._stated = self.fit.problem

    def _settle(self) -> None:
        self.fit = _without_outliers(finished(converged(self.fit, self._rounds, self.free)))

    def _refine(self) -> bool:
        """Converge, and free each unknown that the residuals call for. Whether any was kept."""
        self._settle()
        count = len(self.free)
        for unknown in self._unknowns:
            problem = self.fit.problem
            if (
                unknown not in self.free
                and unknown.refine(problem, self.fit.state) is not problem.model
            ):
                rival = finished(converged(self.fit, TRIAL_ROUNDS, [*self.free, unknown]))
                self._offer(rival, unknown)
        return len(self.free) > count

    def _guess(self, unknown: Unknown) -> bool:
        """Whether one of the unknown's guesses has taken the lead."""
        before, problem = self.fit, self.fit.problem
        for model in unknown.guesses(problem, before.state):
            if unknown.change(problem.model, model) > 5 * unknown.least:  # or small steps will do
                rival = _tried(
                    problem.changed(model=model),
                    [*self.free, unknown],
                    absorbing=before.mostly_absorbs,
                )
                self._offer(rival, unknown)
        return self.fit is not before

    def _offer(self, rival: SmoothFit, unknown: Unknown) -> None:
        is_different = unknown.change(self._stated.model, rival.problem.model) > unknown.least
        is_different &= unknown.explains(self.fit.problem, rival.problem)
        if is_different and not self.fit.has_converged and beats(rival, self.fit):
            # The rival may owe its lead to having had more rounds.
            self.fit = finished(converged(self.fit, TRIAL_ROUNDS, self.free))
        if is_different and beats(rival, self.fit):
            self.fit, self.free = rival, list(dict.fromkeys([*self.free, unknown]))
        elif unknown.is_discrete and is_different and rival.surprise < self.fit.surprise:
            self._rival = rival

    def _widen(self, fit: SmoothFit, free: list[Unknown]) -> bool:
        """Whether `fit` with a free border has taken the lead."""
        if (wide := widened(fit)) is None:
            return False
        rival = finished(converged(wide, min(self._rounds, 2 * TRIAL_ROUNDS), free))
        if wins := beats(rival, self.fit):
            self.fit, self.free, self._level = rival, list(free), fit
        return wins


def _tried(
    problem: Problem,
    free: Sequence[Unknown],
    *,
    absorbing: bool = False,
) -> SmoothFit:
    """A short fit from the problem's start."""
    scale = float(power(problem.empty_beam).mean() / power(problem.start).mean()) ** 0.5
    fit = SmoothFit.starting(problem, scale * problem.start, absorbing=absorbing)
    # The first round is without the unknowns, which an even field says nothing of.
    return _without_outliers(finished(converged(fit.advanced(), TRIAL_ROUNDS, free)))


def _either_kind(problem: Problem) -> tuple[SmoothFit, SmoothFit | None]:
    """The better fit as a phase object or an absorbing one, and the other if it is about as good.

    Only where a pixel's two numbers have one measurement between them do the two differ.
    """
    delaying = _tried(problem, [])
    if not problem.is_undetermined:
        return delaying, None
    absorbing = _tried(problem, [], absorbing=True)
    best, other = sorted((delaying, absorbing), key=lambda fit: fit.surprise)
    return best, None if has_more_evidence(best, other) else other


def _without_outliers(fit: SmoothFit) -> SmoothFit:
    return replace(fit, problem=without_outliers(fit.problem, fit.state))
