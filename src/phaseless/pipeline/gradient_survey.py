"""The survey by the gradient solver: rival fits, of which a more complex one must clearly win."""

from collections.abc import Sequence
from dataclasses import replace

from phaseless.backend import power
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
from phaseless.unknowns import DRIFT, Unknown
from phaseless.unknowns.planes import planes_of, with_planes

from .ambiguity import RANDOM_PHASE, contrast_doubts, hidden_error
from .binning import binned, enlarged
from .outliers import without_outliers

_FOCUS_STEPS = (0.12, 0.05, 0.02, 0.008)  # the rings of 64-pixel holograms were up to 18% off
_MOST_GUESSES = 3  # rounds of guesses for one unknown, each from the last one's winner


class GradientSurvey:
    """The leading fit, and the unknowns that it refines."""

    fit: SmoothFit

    def __init__(
        self, problem: Problem, unknowns: Sequence[Unknown], *, find_focus: bool = False
    ) -> None:
        self._stated, self._unknowns = problem, unknowns
        self.free: list[Unknown] = []
        self._rival: SmoothFit | None = None
        """A different fit that is about as good."""
        self._level: SmoothFit | None = None
        """The fit under a level border, if a free one has beaten it."""
        self._doubts: list[str] = []
        # Searches take many fits, so those of large pictures are done in larger pixels.
        if not find_focus and (coarse := binned(problem)) is not None:
            self._continue(GradientSurvey(coarse, unknowns))
        else:
            self.fit, self._rival = _either_kind(problem)
            if find_focus:
                self._focus()
            self._search()
            if problem.empty is not None and self.fit.problem.has_misfit and not find_focus:
                self._pin_last()
        has_drifted = DRIFT in self.free
        self.fit = without_stage_tilt(self.fit, has_drifted=has_drifted)

    def outcome(self) -> tuple[Problem, list[str]]:
        """The problem with the fit as its start, and any doubts."""
        problem, doubts = self.fit.problem, [*self._doubts, *contrast_doubts(self.fit)]
        ambiguity = RANDOM_PHASE if doubts else hidden_error(self.fit, self._rival, self._level)
        return problem.changed(
            start=problem.constrain(self.fit.polar.field), ambiguity=ambiguity
        ), doubts

    def _pin_last(self) -> None:
        """Search without the empty beam too, which can hold a thick object's vortices in."""
        other = GradientSurvey(self._stated.changed(empty=None), self._unknowns)
        problem = other.fit.problem.changed(
            empty=padded(self._stated.empty, other.fit.problem.optics)
        )
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, self.fit):
            self.fit, self.free = rival, other.free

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
        leader, earned = self.fit, self.free
        # Under a level border, an object that crosses it can pass for drift and the like.
        if self._widen(first, []) | (bool(earned) and self._widen(leader, earned)):
            self.fit = finished(escaped(self.fit, restart=False))
            self._refine()
        self._settle()

    def _continue(self, coarse: "GradientSurvey") -> None:
        self.free = coarse.free
        self.fit = enlarged(coarse.fit, self._stated)
        if coarse.fit.problem.optics.framed() is not coarse.fit.problem.optics:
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

    def _focus(self) -> None:
        """Try distances on either side, ever nearer. The field is too tied to one for descent."""
        absorbing = self.fit.mostly_absorbs
        for step in _FOCUS_STEPS:
            problem, planes = self.fit.problem, planes_of(self.fit.problem.model)
            models = (with_planes(problem.model, planes * (1 + side)) for side in (-step, step))
            fits = [
                self.fit,
                *(_tried(problem.changed(model=one), [], absorbing=absorbing) for one in models),
            ]
            self.fit, second, third = sorted(fits, key=lambda fit: fit.surprise)
            if step == _FOCUS_STEPS[0] and not has_more_evidence(self.fit, third):
                self._doubts.append(
                    "The frame fits about as well at other distances. State the distance."
                )
            if not has_more_evidence(self.fit, second):
                self._rival = second
        self._stated = self.fit.problem

    def _settle(self) -> None:
        self.fit = _without_outliers(finished(converged(self.fit, free=self.free)))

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
                self._offer(
                    finished(converged(self.fit, TRIAL_ROUNDS, [*self.free, unknown])), unknown
                )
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
        if is_different and beats(rival, self.fit):
            self.fit, self.free = rival, list(dict.fromkeys([*self.free, unknown]))

    def _widen(self, fit: SmoothFit, free: list[Unknown]) -> bool:
        """Whether `fit` with a free border has taken the lead."""
        if (wide := widened(fit)) is None:
            return False
        rival = finished(converged(wide, 2 * TRIAL_ROUNDS, free))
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
