"""The survey by the gradient solver: rival fits, of which a more complex one must clearly win."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from phaseless.backend import power
from phaseless.prediction import advantage
from phaseless.problem import RANDOM_PHASE, Problem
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
from phaseless.unknowns import Unknown

from .ambiguity import contrast_doubts, hidden_error
from .outliers import without_outliers

_GAINING = 1.3  # times its last lead in evidence, or a rival that has not won is given up
_MOST_GUESSES = 3  # rounds of guesses for one unknown, each from the last one's winner


class Rivals:
    """The leading fit, and the unknowns that it refines. Each kind of optics has its own search."""

    fit: SmoothFit
    _least_lead = -1.0
    """The `advantage` on validation pixels that a rival needs, beside clearly more evidence."""

    def __init__(self, problem: Problem, unknowns: Sequence[Unknown]) -> None:
        self.stated, self._unknowns = problem, unknowns
        self.free: list[Unknown] = []
        self.rivals: list[SmoothFit] = []
        """Different fits that are about as good."""
        self._level: SmoothFit | None = None
        """The fit under a level border, if a free one has beaten it."""
        self.doubts: list[str] = []
        self._rounds = MOST_ROUNDS

    def outcome(self) -> tuple[Problem, list[str]]:
        """The problem with the fit as its start, and any doubts."""
        problem, doubts = self.fit.problem, [*self.doubts, *contrast_doubts(self.fit)]
        ambiguity = RANDOM_PHASE if doubts else hidden_error(self.fit, self.rivals, self._level)
        start = problem.confine(self.fit.polar.field)
        return problem.changed(start=start, ambiguity=ambiguity), doubts

    def _find_minimum_and_model(self) -> None:
        for unknown in self._unknowns:
            for _ in range(_MOST_GUESSES):
                if not self._guess(unknown):
                    break
        self.fit = finished(escaped(self.fit))
        if self._refine():
            # A wrong minimum hides the errors of the model, and the other way round.
            self.fit = finished(escaped(self.fit))
            self._refine()

    def _settle(self) -> None:
        self.fit = _without_outliers(finished(converged(self.fit, self._rounds, self.free)))

    def _refine(self) -> bool:
        """Converge, and free each unknown that the residuals call for. Whether any was kept."""
        self._settle()
        count = len(self.free)
        for unknown in self._in_turn():
            if unknown not in self.free and unknown.is_called_for(self.fit.problem, self.fit.state):
                self._race(self.fit, unknown)
        return len(self.free) > count

    def _in_turn(self) -> Iterable[Unknown]:
        return self._unknowns

    def _race(self, rival: SmoothFit, unknown: Unknown) -> bool:
        """Whether `rival` takes the lead with `unknown` free. The leader gets as many rounds."""
        free, lead = unknown.added_to(self.free), 0.0
        for number in range(TRIAL_ROUNDS):
            rival = rival.advanced(free)
            if not self._is_promising(rival):
                break
            if not self.fit.has_converged:
                self.fit = self.fit.advanced(self.free)
            if self._is_won_by(rival, unknown):
                self.fit, self.free = rival, free
                self._settle()
                return True
            last, lead = lead, self.fit.surprise - rival.surprise
            is_behind = advantage(rival.problem, rival.state, self.fit.state) < self._least_lead - 1
            if (
                is_behind
                or lead < _GAINING * last
                or (number and not self._differs(rival, unknown))
            ):
                break
        return False

    def _is_promising(self, rival: SmoothFit) -> bool:
        """Whether a rival is worth more rounds."""
        return True

    def _guess(self, unknown: Unknown) -> bool:
        """Whether one of the unknown's guesses has taken the lead."""
        before, problem, has_won = self.fit, self.fit.problem, False
        for model in unknown.guesses(problem, before.state):
            if unknown.change(problem.model, model) > 5 * unknown.least:  # or small steps will do
                free, absorbing = unknown.added_to(self.free), before.mostly_absorbs
                rival = tried(problem.changed(model=model), free, absorbing=absorbing)
                if unknown.is_discrete and self.fit is before and self._is_won_by(rival, unknown):
                    # The rival may owe its lead to a fresh start, so the leader gets one too.
                    fresh = tried(problem, self.free, absorbing=absorbing)
                    self.fit = fresh if beats(fresh, self.fit) else self.fit
                has_won |= self._offer(rival, unknown)
        return has_won

    def _offer(self, rival: SmoothFit, unknown: Unknown) -> bool:
        """Whether `rival`, in which `unknown` is free, has taken the lead."""
        if not self.fit.has_converged and self._is_won_by(rival, unknown):
            # The rival may owe its lead to having had more rounds.
            self.fit = finished(converged(self.fit, TRIAL_ROUNDS, self.free))
        if wins := self._is_won_by(rival, unknown):
            self.fit, self.free = rival, unknown.added_to(self.free)
        elif (
            unknown.is_discrete
            and self._differs(rival, unknown)
            and rival.surprise < self.fit.surprise
        ):
            self.rivals.append(rival)
        return wins

    def _differs(self, rival: SmoothFit, unknown: Unknown) -> bool:
        change = unknown.change(self.stated.model, rival.problem.model)
        return change > unknown.least and unknown.explains(self.fit.problem, rival.problem)

    def _is_won_by(self, rival: SmoothFit, unknown: Unknown) -> bool:
        return self._differs(rival, unknown) and beats(rival, self.fit, self._least_lead)


def tried(problem: Problem, free: Sequence[Unknown], *, absorbing: bool = False) -> SmoothFit:
    """A short fit from the problem's start."""
    scale = float(power(problem.empty_beam).mean() / power(problem.start).mean()) ** 0.5
    fit = SmoothFit.starting(problem, scale * problem.start, absorbing=absorbing)
    # The first round is without the unknowns, which an even field says nothing of.
    return _without_outliers(finished(converged(fit.advanced(), TRIAL_ROUNDS, free)))


def either_kind(problem: Problem) -> tuple[SmoothFit, list[SmoothFit]]:
    """The better fit as a phase object or an absorbing one, and the other if it is about as good.

    Only where a pixel's two numbers have one measurement between them do the two differ.
    """
    delaying = tried(problem, [])
    if not problem.is_undetermined:
        return delaying, []
    absorbing = tried(problem, [], absorbing=True)
    best, other = sorted((delaying, absorbing), key=lambda fit: fit.surprise)
    return best, [] if has_more_evidence(best, other) else [other]


def _without_outliers(fit: SmoothFit) -> SmoothFit:
    return replace(fit, problem=without_outliers(fit.problem, fit.state))
