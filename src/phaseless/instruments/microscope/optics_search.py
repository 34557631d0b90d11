"""The search for a microscope's optics: rough rivals, then small steps, and large ones if need be.

One error can stand in for another, such as a far focus for a wrong condenser. So no rival wins
before the presumed optics has had its own corrections.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from phaseless.backend import like, to_numpy
from phaseless.model.brightness import BRIGHTNESS
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.model.residuals import redundancy
from phaseless.solvers.border import with_free_border
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.drift import FOR_DRIFT, correlated_drift
from phaseless.stacks.gaps import filled
from phaseless.stacks.planes import DRIFT
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats, has_more_evidence

from .calibration import HARMLESS, calibrated, departures, neighbours, rough_rivals
from .linear_filter import LinearFilter
from .optics import Microscope, microscope

_ROUNDS = 5  # at most, to calibrate and again to settle
_TRIAL_ROUNDS = 2
_FAR = 1.0  # pixels of drift, beyond the reach of small steps


@dataclass(frozen=True, eq=False)
class OpticsSearch:
    problem: Problem
    stated: Microscope
    is_open: np.ndarray
    """Whether the focus, the condenser and the spherical aberration may change."""
    may_drift: bool

    def contest(self) -> Contest:
        rivals = [self.stated]
        if self.is_open.all():
            drift = correlated_drift(self.problem) if self.may_drift else np.zeros(1)
            drift = drift * (abs(drift).max() >= _FAR)
            rivals = rough_rivals(self.stated, _frames(self.problem), drift)
        if len(rivals) == 1:
            return self._corrected(self._tried(rivals[0], rounds=1))
        presumed, other = map(self._tried, rivals)
        is_challenged, presumed = beats(other.fit, presumed.fit), self._corrected(presumed)
        if is_challenged and beats((other := self._corrected(other)).fit, presumed.fit):
            return other
        return presumed

    def followed(self, free: Sequence[Parameter]) -> Contest:
        """From optics that were found for an earlier item."""
        contest = self._tried(self.stated, rounds=1)
        contest.free, contest.is_brief = [*free], True
        return self._corrected(contest)

    def _tried(self, optics: Microscope, rounds: int = _TRIAL_ROUNDS) -> Contest:
        has_drifted = not np.array_equal(optics.value("drift"), self.stated.value("drift"))
        # A flicker of a thousandth is a bowl of phase, so the brightness is always fitted.
        free = [BRIGHTNESS, *[DRIFT] * has_drifted]
        problem = from_linear_filter(self.problem.under(optics))
        fit = finished(converged(SmoothFit.starting(problem, problem.start), rounds, free))
        return Contest(problem, fit, [FOR_DRIFT] * self.may_drift, free=free, rounds=_ROUNDS)

    def _corrected(self, contest: Contest) -> Contest:
        """Small steps follow the weak object's model. Where they leave a misfit, it has misled."""
        self._take_small_steps(contest)
        fit = contest.fit
        has_misfit = fit.problem.has_misfit or redundancy(fit.problem, fit.state.light) > 1
        if not (has_misfit and self.is_open.any()):
            return contest
        start = microscope(contest.stated.model).framed()
        trials = map(self._tried, neighbours(start, self.is_open))
        best = min(trials, key=lambda one: one.fit.negative_log_evidence)
        if not beats(best.fit, fit):
            return contest
        self._take_small_steps(best)
        return best

    def _take_small_steps(self, contest: Contest) -> None:
        """In the optics and the field in turn."""
        contest.race_choices()
        for _ in range(_ROUNDS * self.is_open.any()):
            fit = contest.fit
            found = calibrated(fit, self.stated, self.is_open)
            if (abs(departures(found, microscope(fit.problem.model))) <= HARMLESS / 3).all():
                break
            # The priors stay for that round, or they would take the change for the object's.
            rival = replace(fit, problem=fit.problem.under(found), move=inf).advanced(contest.free)
            if has_more_evidence(fit, rival):
                break
            contest.fit = rival
        contest.refine()


def from_linear_filter(problem: Problem) -> Problem:
    """The problem with a free border, and that filter's field as its start."""
    problem = with_free_border(problem) or problem
    frames = _frames(problem)
    field = LinearFilter(microscope(problem.model), frames, material=problem.material)(frames)
    return problem.changed(start=problem.confine(like(field, problem.valid)) + 0j)


def _frames(problem: Problem) -> np.ndarray:
    return filled(to_numpy(problem.intensities), to_numpy(problem.valid))
