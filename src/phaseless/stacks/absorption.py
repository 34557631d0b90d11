"""An object that absorbs where it delays. Its amplitude then shows the slow phase."""

from collections.abc import Sequence
from math import hypot

import numpy as np

from phaseless.backend import blur, power, to_numpy
from phaseless.model.parameters import Parameter
from phaseless.priors import Material
from phaseless.priors.material import HOLDING
from phaseless.priors.parabola import nearest_parabola
from phaseless.solvers.polar import Polar
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats

_BAND = (1.5, 6.0)  # pixels; between these blurs, both parts are well measured
_LEAST_CORRELATION = 0.5
_LEAST_RATIO, _MOST_RATIO = 0.15, 2.0  # with less, an uneven beam would be radians of phase
# RMS, of the beam's amplitude, which then passes for the object's. A beam is mostly even, but now
# and then off by a few percent.
_UNEVEN = 0.014
_MOST_MOVED = 1.5  # of the deviation of the phase that no lamp could have made


def try_tied_absorption(contest: Contest) -> None:
    """Unless the slow phase that it brings may as well be a lamp's doing."""
    fit, view = contest.fit, contest.fit.problem.optics.view
    if (rival := with_tied_absorption(fit, contest.free)) is fit:
        return
    before, after = (to_numpy(one.polar.unwrapped)[view] for one in (fit, rival))
    moved, ratio = float(np.std(after - before)), rival.polar.absorption
    most = _MOST_MOVED * float(np.std(after - nearest_parabola(after - before)))
    if moved < most:
        untied = _log_amplitude(fit) - ratio * to_numpy(rival.polar.unwrapped)
        left = blur(untied, _BAND[1])[view].std()
        contest.forget("beyond", "tilt")
        contest.fit, contest.errors["beam"] = rival, hypot(_UNEVEN, left) / abs(ratio)
    else:  # as likely a lamp that is dimmer towards the edges, so the truth may be either field
        contest.errors["beam"] = min(moved / 2, most)


def lamp_error(fit: SmoothFit, lamp: np.ndarray, *, is_stated: bool = False) -> float:
    """The object's matter could make that light too, so half of the phase that it takes counts.

    A weak ratio that was only found is too unsure for that, unlike one that `is_stated`.
    """
    ratio = abs(fit.polar.absorption or (0 if is_stated else _ratio_of_detail(fit)))
    shading = float(np.log(lamp).std()) / 2  # of the amplitude
    return shading / ratio / 2 if ratio > (0 if is_stated else HOLDING) else 0.0


def unseen_lamp_error(fit: SmoothFit) -> float:
    """Under a stated δ/β, a lamp that does not stand out becomes a tilt and a bowl of phase."""
    slowest = nearest_parabola(fit.polar.unwrapped[fit.problem.optics.view])
    return min(float(to_numpy(slowest).std()) / 2, 2 * _UNEVEN / abs(fit.polar.absorption))


def with_tied_absorption(fit: SmoothFit, free: Sequence[Parameter]) -> SmoothFit:
    """As a tendency of the prior, if the detail of the two parts is alike; else the same `fit`."""
    problem = fit.problem
    if problem.is_real or problem.material or problem.is_undetermined or problem.empty is not None:
        return fit
    if not _LEAST_RATIO < abs(ratio := _ratio_of_detail(fit)) < _MOST_RATIO:
        return fit
    logarithm, unwrapped = _log_amplitude(fit), to_numpy(fit.polar.unwrapped)
    tied = problem.changed(material=Material(ratio, is_rough=True))
    # From where the amplitude has it, since the frames hardly move the slow phase.
    polar = fit.polar.less_phase(blur(unwrapped - logarithm / ratio, _BAND[1] / 2))
    start = SmoothFit.resuming(tied, Polar(polar.coefficients, ratio).at(polar.field))
    rival = finished(converged(start, TRIAL_ROUNDS, free))
    return rival if beats(rival, fit) else fit


def _ratio_of_detail(fit: SmoothFit) -> float:
    """Of absorption to delay; 0 if the two are not alike."""
    amplitude, phase = (
        (blur(one, _BAND[0]) - blur(one, _BAND[1]))[fit.problem.optics.view].ravel()
        for one in (_log_amplitude(fit), to_numpy(fit.polar.unwrapped))
    )
    (own, shared), (_, other) = np.cov(phase, amplitude) + 1e-20 * np.eye(2)
    return float(shared / own) if shared**2 > _LEAST_CORRELATION**2 * own * other else 0.0


def _log_amplitude(fit: SmoothFit) -> np.ndarray:
    brightness = power(fit.polar.field)
    return np.asarray(np.log(to_numpy(brightness / brightness.mean()).clip(min=0.01)) / 2)
