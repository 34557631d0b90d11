"""Rival fits of one problem, of which a more complex one must clearly win."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from phaseless.backend import power
from phaseless.model.parameters import Parameter
from phaseless.model.prediction import advantage
from phaseless.model.problem import Problem
from phaseless.solvers.search import (
    MOST_ROUNDS,
    TRIAL_ROUNDS,
    contending,
    converged,
    escaped,
    finished,
    roughly_converged,
)
from phaseless.solvers.smooth_fit import SmoothFit

from .choices import Choice
from .outliers import without_outliers
from .rule import Rule, beats, has_more_evidence

_GAINING = 1.3  # times its last lead in evidence, or a rival that has not won is given up
_MOST_GUESSES = 3  # rounds of guesses for one choice, each from the last one's winner
_BRIEF_STEPS = 8
_FAR = 5  # times what does no harm; small steps reach a guess that is nearer


@dataclass(eq=False)
class Contest:
    """The leading fit, the parameters that it refines, and the choices that are still open."""

    stated: Problem
    fit: SmoothFit
    choices: list[Choice]
    """In the order in which they are guessed at: an error in one would hide those of the next."""
    rule: Rule = field(default_factory=Rule)
    free: list[Parameter] = field(default_factory=list)
    rounds: int = MOST_ROUNDS
    """At most so many settle a fit."""
    ties: list[SmoothFit] = field(default_factory=list)
    """Different fits that are about as good."""
    smooth: SmoothFit | None = None
    """The last leader under smooth priors, if a fit under another prior has replaced it."""
    errors: dict[str, float] = field(default_factory=dict)
    """RMS errors of the phase that the posterior does not hold, by their cause."""
    doubts: list[str] = field(default_factory=list)
    is_brief: bool = False
    """A fit that has roughly converged is settled. In a series, the prior makes up for that."""

    def search(self) -> None:
        """For the right minimum and the right model, each of which hides the other's errors."""
        for choice in self.choices:
            for _ in range(_MOST_GUESSES):
                if not self.guess(choice):
                    break
        self.fit = finished(escaped(self.fit))
        if self.refine():
            self.fit = finished(escaped(self.fit))
            self.refine()

    def forget(self, *causes: str) -> None:
        """Those `errors`, which the fit no longer has."""
        self.errors = {cause: one for cause, one in self.errors.items() if cause not in causes}

    def settle(self) -> None:
        if not (self.is_brief and self.fit.has_roughly_converged):
            self.fit = self.converged(self.fit)
        self.fit = cleared_of_outliers(self.fit)

    def converged(self, fit: SmoothFit) -> SmoothFit:
        if self.is_brief:
            return roughly_converged(fit, self.rounds, self.free, _BRIEF_STEPS)
        return finished(converged(fit, self.rounds, self.free))

    def refine(self) -> bool:
        """Settle, and race each choice that the residuals call for. Whether any was taken."""
        self.settle()
        return self.race_choices()

    def race_choices(self) -> bool:
        leader, count = self.fit, len(self.free)
        firsts = {
            choice: leader.advanced([*self.free, choice.parameter])
            for choice in self.choices
            if self._is_open(choice)
        }
        # Two errors can stand in for each other, so the one that explains more is mended first.
        for choice in sorted(firsts, key=lambda one: firsts[one].negative_log_evidence):
            if len(self.free) == count:
                self.race(choice, firsts.pop(choice))
            elif self._is_open(choice):
                self.race(choice, self.fit.advanced([*self.free, choice.parameter]))
        return len(self.free) > count

    def race(self, choice: Choice, rival: SmoothFit) -> bool:
        """Whether `rival`, which has had one round, takes the lead. A leader at risk gets more."""
        free, lead = self._with(choice), 0.0
        for number in range(TRIAL_ROUNDS):
            rival = rival.advanced(free) if number else rival
            # It must be at least halfway to the rule's share, and halve the rest with each round.
            if not self.rule.mends_enough(rival, self.fit, part=1 - 0.5 ** (number + 1)):
                break
            if not self.fit.has_converged and self.rule.mends_enough(rival, self.fit):
                self.fit = self.fit.advanced(self.free)
            if self.is_won_by(rival, choice):
                self.fit, self.free = rival, free
                self.settle()
                return True
            last, lead = lead, self.fit.negative_log_evidence - rival.negative_log_evidence
            if (
                lead < _GAINING * last
                or advantage(rival.problem, rival.state, self.fit.state) < self.rule.least_lead - 1
                or (number and not self._differs(rival, choice))
            ):
                break
        return False

    def guess(self, choice: Choice) -> bool:
        """Whether one of the choice's guesses has taken the lead."""
        before, problem, has_won = self.fit, self.fit.problem, False
        absorbing, parameter = before.mostly_absorbs, choice.parameter
        for model in choice.guesses(problem, before.state):
            is_near = parameter.change(problem.model, model) <= _FAR * parameter.least
            if is_near and model is not problem.model:
                continue
            rival = tried(
                problem.changed(model=model), self._with(choice), self.fit, absorbing=absorbing
            )
            # The rival may owe its lead to a fresh start or more rounds, so the leader gets both.
            is_alike = choice.is_discrete or model is problem.model or not problem.has_misfit
            if is_alike and self.fit is before and self.is_won_by(rival, choice):
                fresh = tried(problem, self.free, absorbing=absorbing)
                self.fit = fresh if beats(fresh, self.fit) else self.fit
                if not self.rule.prefers(rival, fresh):
                    self._keep_if_tied(rival, fresh, choice)
                    continue
            if not self.fit.has_converged and self.is_won_by(rival, choice):
                self.fit = finished(converged(self.fit, TRIAL_ROUNDS, self.free))
            if self.is_won_by(rival, choice):
                self.fit, self.free, has_won = rival, self._with(choice), True
            elif self._differs(rival, choice):
                self._keep_if_tied(rival, self.fit, choice)
        return has_won

    def is_won_by(self, rival: SmoothFit, choice: Choice) -> bool:
        return self._differs(rival, choice) and self.rule.prefers(rival, self.fit)

    def _keep_if_tied(self, rival: SmoothFit, leader: SmoothFit, choice: Choice) -> None:
        if choice.is_discrete and rival.negative_log_evidence < leader.negative_log_evidence:
            self.ties.append(rival)

    def _is_open(self, choice: Choice) -> bool:
        is_free = choice.parameter in self.free
        return not is_free and choice.is_called_for(self.fit.problem, self.fit.state)

    def _differs(self, rival: SmoothFit, choice: Choice) -> bool:
        other = self.fit.problem if choice.is_discrete else self.stated
        change = choice.parameter.change(other.model, rival.problem.model)
        return change > choice.parameter.least and choice.is_plausible(
            self.fit.problem, rival.problem
        )

    def _with(self, choice: Choice) -> list[Parameter]:
        is_new = not choice.is_discrete and choice.parameter not in self.free
        return [*self.free, *[choice.parameter] * is_new]


def tried(
    problem: Problem,
    free: Sequence[Parameter],
    leader: SmoothFit | None = None,
    *,
    absorbing: bool = False,
) -> SmoothFit:
    """A short fit from the problem's start, and a shorter one if it cannot catch the `leader`."""
    scale = float(power(problem.empty_beam).mean() / power(problem.start).mean()) ** 0.5
    fit = SmoothFit.starting(problem, scale * problem.start, absorbing=absorbing)
    # The first round is without the unknowns, which an even field says nothing of.
    fit = fit.advanced()
    rounds = contending(fit, leader, free) if leader else converged(fit, TRIAL_ROUNDS, free)
    return cleared_of_outliers(finished(rounds))


def either_kind(problem: Problem) -> tuple[SmoothFit, list[SmoothFit]]:
    """The better fit as a phase object or an absorbing one, and the other if it is about as good.

    Only where a pixel's two numbers have one measurement between them do the two differ.
    """
    delaying = tried(problem, [])
    if not problem.is_undetermined:
        return delaying, []
    absorbing = tried(problem, [], absorbing=True)
    best, other = sorted((delaying, absorbing), key=lambda fit: fit.negative_log_evidence)
    return best, [] if has_more_evidence(best, other) else [other]


def cleared_of_outliers(fit: SmoothFit) -> SmoothFit:
    return replace(fit, problem=without_outliers(fit.problem, fit.state))
