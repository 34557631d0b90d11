"""A free border as a rival to a level one, for an object that goes on past the frame."""

from math import ceil

import numpy as np

from phaseless.backend import to_numpy
from phaseless.model.parameters import Parameter
from phaseless.solvers.border import widened
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.search import TRIAL_ROUNDS, converged, escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.drift import FOR_DRIFT
from phaseless.stacks.tilt import share_tilt
from phaseless.survey.choices import FOR_BACKGROUND
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import beats

from .optics import near_field
from .order import FOR_ORDER

# What lies beyond the frame is seen only in part. Of the error that a free border mended in
# simulations, up to so many radians, it left about these shares: with several frames, and with one.
_LEFT_BY_BORDER, _MOST_MENDED = (0.09, 0.4), (0.5, 1.5)
_AT_RIM = 2.0  # times the mean square of the residuals within


def widen(contest: Contest, level: SmoothFit, free: list[Parameter]) -> bool:
    """Whether the fit under a `level` border takes the lead once that border is free."""
    if (wide := widened(level)) is None:
        return False
    rival = finished(converged(wide, min(contest.rounds, 2 * TRIAL_ROUNDS), free))
    if wins := beats(rival, contest.fit):
        contest.fit, contest.free = rival, list(free)
    return wins


def freed_at_once(level: SmoothFit, free: list[Parameter]) -> SmoothFit | None:
    """A better fit with a free border, if the misfit under the `level` one lies along the rim.

    A search under that border would try to mend the rim with all else, and leave false minima.
    """
    if not _misfits_rim(level) or (wide := widened(level)) is None:
        return None
    if _may_start_afresh(level):
        rival = tried(wide.problem, [], absorbing=level.mostly_absorbs)
    else:
        rival = finished(converged(wide, TRIAL_ROUNDS, free))
    return rival if beats(rival, level) else None


def try_free_border(contest: Contest, first: SmoothFit, stated: list[Parameter]) -> None:
    """After a search under a level border, from its `first` fit and then from its last.

    There an object that crosses the border can pass for drift and the like.
    """
    levels = [(first, stated), *[(contest.fit, contest.free)] * (contest.free != stated)]
    if (level := next((fit for fit, own in levels if widen(contest, fit, own)), None)) is None:
        return
    # Guesses are read from the fit, which may only now be sound.
    for choice in (FOR_DRIFT, FOR_ORDER, FOR_BACKGROUND):
        if choice in contest.choices and choice.parameter not in contest.free:
            contest.guess(choice)
    contest.fit = finished(escaped(contest.fit, restart=False))
    contest.refine()
    _start_afresh(contest)
    contest.errors["border"] = left_by_border(contest.fit, level)


def _misfits_rim(fit: SmoothFit) -> bool:
    problem, light = fit.problem, fit.state.light
    squares = to_numpy((problem.intensities - light) ** 2 / problem.deviance.variance(light))
    valid, is_rim = to_numpy(problem.valid), np.ones(squares.shape[1:], bool)
    depth = ceil(near_field(problem.model).fringe)
    is_rim[depth:-depth, depth:-depth] = False
    rim, rest = (
        np.sum(squares, where=used) / max(used.sum(), 1)
        for used in (valid & is_rim, valid & ~is_rim)
    )
    return bool(rim > _AT_RIM * rest > 0)


def _may_start_afresh(fit: SmoothFit) -> bool:
    """Under a free border, one frame would take an uneven beam for phase."""
    return fit.problem.optics.frames_shape[0] > 1


def _start_afresh(contest: Contest) -> None:
    """What stood in for a drift or for the object beyond the rim stays, and the prior learns it."""
    if not _may_start_afresh(contest.fit):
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
