"""A free border as a rival to a level one, for an object that goes on past the frame."""

from phaseless.model.parameters import Parameter
from phaseless.solvers.border import widened
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.tilt import share_tilt
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import beats

# What lies beyond the frame is seen only in part. Of the error that a free border mended in
# simulations, up to so many radians, it left about these shares: with several frames, and with one.
_LEFT_BY_BORDER, _MOST_MENDED = (0.09, 0.4), (0.5, 1.5)


def widen(contest: Contest, level: SmoothFit, free: list[Parameter]) -> bool:
    """Whether the fit under a `level` border takes the lead once that border is free."""
    if (wide := widened(level)) is None:
        return False
    rival = finished(converged(wide, min(contest.rounds, 2 * TRIAL_ROUNDS), free))
    if wins := beats(rival, contest.fit):
        contest.fit, contest.free = rival, list(free)
    return wins


def start_afresh(contest: Contest) -> None:
    """What stood in for a drift or for the object beyond the rim stays, and the prior learns it."""
    if contest.fit.problem.optics.frames_shape[0] == 1:  # it would take an uneven beam for phase
        return
    share_tilt(contest, may_drift=True)
    leader = contest.fit
    fresh = tried(leader.problem, contest.free, leader, absorbing=leader.mostly_absorbs)
    if not beats(leader, fresh):
        contest.fit = fresh
        contest.settle()


def left_by_border(fit: SmoothFit, level: SmoothFit) -> float:
    mended = phase_difference(fit.polar.field[fit.problem.optics.view], level.polar.field)
    is_one = fit.problem.is_undetermined
    return min(mended, _MOST_MENDED[is_one]) * _LEFT_BY_BORDER[is_one]
