"""An object with opaque parts, such as a test target.

The aperture's ringing takes the amplitude there through zero. Counted as turns of the phase, that
widens its prior for the whole view, and with it the expected error.
"""

from phaseless.backend import blur, power, total
from phaseless.solvers.polar import Polar
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.solvers.uncertainty import DETAIL
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats

_DARK, _LEAST_SHARE = 0.1, 0.05  # of the mean brightness, and of the view


def try_slow_phase_alone(contest: Contest) -> None:
    """A rival has all the detail in its envelope, which may be negative."""
    fit = contest.fit
    brightness = power(fit.field[fit.problem.optics.view])
    if total(brightness < _DARK * brightness.mean()) < _LEAST_SHARE * total(brightness >= 0):
        return
    slow = blur(fit.field, DETAIL)
    polar = Polar.unwrapping(fit.problem, slow).at(fit.field)
    rival = contest.converged(SmoothFit.resuming(fit.problem, polar))
    contest.fit = rival if beats(rival, fit) else fit
