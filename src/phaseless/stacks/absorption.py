"""An object that absorbs where it delays. Its amplitude then shows the slow phase."""

import numpy as np

from phaseless.backend import blur, power, to_numpy
from phaseless.priors import Material
from phaseless.priors.parabola import nearest_parabola
from phaseless.solvers.polar import Polar
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats

_BAND = (1.5, 6.0)  # pixels; between these blurs, both parts are well measured
_LEAST_CORRELATION = 0.5
_LEAST_RATIO, _MOST_RATIO = 0.15, 2.0  # with less, an uneven beam would be radians of phase
# Of the beam's amplitude, which then passes for the object's. It is the root mean square over
# beams of which one in three is uneven by 1 to 4%.
_UNEVEN = 0.014
_MOST_MOVED = 1.5  # of the deviation of the phase that no lamp could have made


def try_tied_absorption(contest: Contest) -> None:
    """As a tendency of the prior, if the detail of the two parts is alike."""
    fit, problem = contest.fit, contest.fit.problem
    if problem.is_real or problem.material or problem.is_undetermined or problem.empty is not None:
        return
    brightness, view = power(fit.polar.field), problem.optics.view
    logarithm = np.log(to_numpy(brightness / brightness.mean()).clip(min=0.01)) / 2
    amplitude, phase = (
        (blur(one, _BAND[0]) - blur(one, _BAND[1]))[view].ravel()
        for one in (logarithm, to_numpy(fit.polar.unwrapped))
    )
    (own, shared), (_, other) = np.cov(phase, amplitude) + 1e-20 * np.eye(2)
    is_alike = shared**2 > _LEAST_CORRELATION**2 * own * other
    if not (is_alike and _LEAST_RATIO < abs(ratio := float(shared / own)) < _MOST_RATIO):
        return
    tied = problem.changed(material=Material(ratio, is_rough=True))
    # From where the amplitude has it, since the frames hardly move the slow phase.
    moves = blur(logarithm / ratio - to_numpy(fit.polar.unwrapped), _BAND[1] / 2)
    polar = fit.polar.less_phase(-moves)
    start = SmoothFit.resuming(tied, Polar(polar.coefficients, ratio).at(polar.field))
    rival = finished(converged(start, TRIAL_ROUNDS, contest.free))
    before, after = (to_numpy(one.polar.unwrapped)[view] for one in (fit, rival))
    if not beats(rival, fit):
        return
    moved = float(np.std(after - before))
    most = _MOST_MOVED * float(np.std(after - nearest_parabola(after - before)))
    if moved < most:
        left = blur(logarithm - ratio * to_numpy(rival.polar.unwrapped), _BAND[1])[view].std()
        contest.forget("beyond", "tilt")
        contest.fit, contest.errors["beam"] = rival, float(np.hypot(_UNEVEN, left) / abs(ratio))
    else:  # as likely a lamp that is dimmer towards the edges, so the truth may be either field
        contest.errors["beam"] = min(moved / 2, most)
