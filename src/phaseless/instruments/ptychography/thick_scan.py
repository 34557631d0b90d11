"""The survey of a scan whose sample has a thickness."""

from dataclasses import replace

from phaseless.backend import to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.errors import InputError
from phaseless.model.problem import Problem
from phaseless.solvers.slice_fit import SliceFit
from phaseless.solvers.slices import Slices
from phaseless.survey.contest import Contest
from phaseless.survey.effects import try_effects

from .instrument import RULE, PtychographicScan, race
from .middle import within_reach
from .modes import add_modes
from .optics import ptychography
from .probe import PROBE
from .thickness import (
    MOST,
    SOME,
    at_entrance,
    choose_count,
    first_fit,
    likely_count,
    mends,
    released,
    with_turns_found,
)
from .twin import twin_of

_ROUNDS = 3


class ThickScan(PtychographicScan):
    """Where slices mend much of a thin fit's misfit, that fit would mislead, and they start anew.

    Otherwise the thin survey finds the instrument, and they must then beat its result.
    """

    def contest(self, problem: Problem) -> Contest:
        if problem.has_images or problem.bounds is not None or problem.material is not None:
            raise InputError(
                "Slices take no start, support, empty beam, bounds or material. Leave that out, or "
                "the thickness."
            )
        count, free = self.stated.slices or likely_count(problem), [PROBE] * self.stated.is_blind
        fit = self._either_twin(problem, count)
        if mends(fit, first_fit(problem, 1, free), SOME):
            contest = Contest(problem, released(fit, free), [], RULE, free, _ROUNDS)
            contest.settle()
            self._with_faults_found(contest)
        else:
            thin = super().contest(problem)
            if PROBE in thin.free:
                thin.fit = self._standardised(thin)
            found = at_entrance(thin.fit.problem) if PROBE in thin.free else thin.fit.problem
            fit = SliceFit.resuming(found, Slices.sharing(thin.fit.polar, count))
            contest = replace(thin, fit=fit, free=[*thin.free], ties=[], rounds=_ROUNDS)
            contest.settle()
            if not (self.stated.slices or mends(contest.fit, thin.fit, SOME)):
                return thin
        if not self.stated.slices:
            choose_count(contest)
        return contest

    def _either_twin(self, problem: Problem, count: int) -> SliceFit:
        """Light that is scattered twice tells the twins apart. If too little is, matter's sign."""
        free = [PROBE] * self.stated.is_blind
        start = at_entrance(problem) if free else problem
        fit = with_turns_found(first_fit(start, count, free), start, free)
        if not (free and self.refine) or problem.optics.is_bright_field:
            return fit
        field = to_numpy(fit.field)
        start = at_entrance(
            within_reach(problem.under(twin_of(ptychography(problem.model), field)[0]))
        )
        twin = first_fit(start, count, free)
        twin = twin if mends(fit, twin, MOST) else with_turns_found(twin, start, free)
        for one, other in ((fit, twin), (twin, fit)):
            if mends(one, other, SOME):
                self._twin_note = "Light that was scattered twice told the sign of the phase."
                return one
        return twin if self._is_twin(ptychography(fit.problem.model), field) else fit

    def _with_faults_found(self, contest: Contest) -> None:
        if misfit_of(contest.fit.problem):
            race(contest, self.choices(contest.stated))
        if self.stated.modes or (self.refine and misfit_of(contest.fit.problem)):
            add_modes(contest, self.stated.modes)
        if misfit_of(contest.fit.problem):
            try_effects(contest)
