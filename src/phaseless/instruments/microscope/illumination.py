"""A condenser is never quite centred, and the tilt of its light passes for one of the phase."""

from math import pi

import numpy as np

from phaseless.backend import dct2, power, to_numpy
from phaseless.stacks.empty_beam import find_empty_beam, pin_empty_beam
from phaseless.stacks.geometry import outer_eighth
from phaseless.stacks.planes import DRIFT, with_tilt_as_drift
from phaseless.survey.contest import Contest

from .field_stop import lit_weights
from .optics import microscope

_CENTRED = 0.005  # of the condenser's aperture, each way; no better can be set by eye


def settle_slow_phase(contest: Contest, *, may_tilt: bool) -> None:
    """By the empty beam if there is any. Else the tilt goes to whichever is likelier to have it."""
    if (empty := find_empty_beam(contest.fit)) is not None:
        before = contest.fit
        if may_tilt:
            contest.fit = with_tilt_as_drift(before, *before.polar.levelled(to_numpy(empty)))
        pin_empty_beam(contest, empty)
        if contest.fit.problem.empty is None:
            contest.fit = before
    fit, optics = contest.fit, microscope(contest.fit.problem.model)
    if fit.problem.is_real:
        return
    is_lit = lit_weights(to_numpy(power(fit.polar.field))) > 0.1
    is_lit &= to_numpy(fit.problem.exposure) > 0.5
    slopes, levelled = fit.polar.levelled(is_lit)
    # These are variances of the phase over the frame.
    of_object = _slow_variance(to_numpy(levelled.unwrapped)[optics.view], is_lit[optics.view])
    if fit.problem.empty is not None:
        is_open = ~to_numpy(fit.problem.empty)[optics.view]
        contest.errors["tilt"] = is_open[outer_eighth(is_open.shape)].mean() * of_object**0.5 / 2
        return
    spreads = np.argwhere(is_lit).var(axis=0)
    of_light = (2 * pi * _CENTRED * optics.lens.condenser) ** 2 * spreads.sum()
    seen = slopes**2 @ spreads
    is_off_centre = DRIFT in contest.free or seen > 4 * (of_object + of_light)
    share = 1.0 if is_off_centre else float(of_light / (of_light + of_object))
    # Both variances are rough, so half of what is taken out may have been the object's.
    doubtful = 0 if is_off_centre else share**2 * seen / 4
    contest.errors["tilt"] = (share * of_object + doubtful) ** 0.5
    if may_tilt and not fit.polar.absorption:
        between = fit.polar.coefficients + share * (levelled.coefficients - fit.polar.coefficients)
        contest.fit = with_tilt_as_drift(fit, share * slopes, fit.polar.with_coefficients(between))


def _slow_variance(phase: np.ndarray, is_lit: np.ndarray) -> float:
    """Of the slowest cosines beside the tilt. In a 1/f² spectrum, the tilt has about as much."""
    cosines = dct2((phase - phase[is_lit].mean()) * is_lit)[:4, :4]
    return float(np.sum(cosines**2) / is_lit.sum()) + 1e-12
