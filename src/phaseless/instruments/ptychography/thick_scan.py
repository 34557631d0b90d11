"""The survey of a scan whose sample has a thickness."""

from dataclasses import replace

import numpy as np

from phaseless.backend import to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.errors import InputError
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.solvers.slice_fit import SliceFit
from phaseless.solvers.slices import Slices
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.effects import try_effects
from phaseless.survey.rule import beats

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
    is_too_thick,
    likely_count,
    may_lack_turns,
    mends,
    released,
    with_turns_found,
)
from .twin import twin_of

_ROUNDS = 3
_NEARLY_ALL = 0.9  # of a thin fit's misfit; false minima of crystals mended up to 0.8
_OTHER_THICKNESS = (
    "The sample is thick, but slices of the stated thickness do not fit it. Check its unit, and "
    "those of the wavelength and the pixel size."
)


class ThickScan(PtychographicScan):
    """Where slices mend much of a thin fit's misfit, that fit would mislead, and they start anew.

    Otherwise the thin survey finds the instrument, and they must then beat its result.
    """

    def can_follow(self, last: Optics, frames: np.ndarray, valid: np.ndarray) -> bool:
        return False

    def contest(self, problem: Problem) -> Contest:
        if problem.has_images or problem.bounds is not None or problem.material is not None:
            raise InputError(
                "Slices take no start, support, empty beam, bounds or material. Leave that out, or "
                "the thickness."
            )
        count, free = self.stated.slices or likely_count(problem), [PROBE] * self.stated.is_blind
        fit, flat = self._either_twin(problem, count), first_fit(problem, 1, free)
        contest = self._anew(problem, fit, free) if mends(fit, flat, SOME) else None
        if contest is None or _is_stuck(contest.fit, flat):
            note, rival = self._twin_note, self._after_thin(problem, count)
            if contest is None or beats(rival.fit, contest.fit):
                contest = rival
            else:
                self._twin_note = note
        if not isinstance(contest.fit, SliceFit):
            if (
                self.refine
                and problem.optics.is_scanned
                and is_too_thick(contest.fit, contest.free)
            ):
                self.doubts.append(_OTHER_THICKNESS)
        elif not self.stated.slices:
            choose_count(contest)
        if (
            isinstance(contest.fit, SliceFit)
            and may_lack_turns(contest.fit)
            and _is_stuck(contest.fit, flat)
        ):
            self.doubts.append(
                "The slices leave a large misfit, so the phase may lack whole turns. Check the "
                "thickness, or state the probe on the sample's first face."
            )
        return contest

    def _after_thin(self, problem: Problem, count: int) -> Contest:
        thin = super().contest(problem)
        if PROBE in thin.free:
            thin.fit = self._standardised(thin)
        found = at_entrance(thin.fit.problem) if PROBE in thin.free else thin.fit.problem
        fit = SliceFit.resuming(found, Slices.sharing(thin.fit.polar, count))
        contest = replace(thin, fit=fit, free=[*thin.free], ties=[], rounds=_ROUNDS)
        contest.settle()
        return contest if self.stated.slices or mends(contest.fit, thin.fit, SOME) else thin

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

    def _anew(self, problem: Problem, fit: SliceFit, free: list[Parameter]) -> Contest:
        contest = Contest(problem, released(fit, free), [], RULE, free, _ROUNDS)
        contest.settle()
        if misfit_of(contest.fit.problem):
            race(contest, self.choices(contest.stated))
        if self.stated.modes or (self.refine and misfit_of(contest.fit.problem)):
            add_modes(contest, self.stated.modes)
        if misfit_of(contest.fit.problem):
            try_effects(contest)
        return contest


def _is_stuck(fit: SmoothFit, flat: SmoothFit) -> bool:
    return bool(misfit_of(fit.problem)) and not mends(fit, flat, _NEARLY_ALL)
