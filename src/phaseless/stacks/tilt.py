"""A tilt of the phase makes the same frames as planes that move sideways in proportion to z.

The stage may not run along the beam, and a condenser is never quite centred. A tenth of a pixel can
be worth radians, so the frames measure the object's tilt only as well as those are known.
"""

from dataclasses import replace
from math import inf

import numpy as np
from scipy.spatial import ConvexHull

from phaseless.backend import dct2, power, to_numpy
from phaseless.optics import Optics
from phaseless.priors.parabola import nearest_parabola
from phaseless.solvers.polar import Polar
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest

from .drift import FOR_DRIFT, try_drift_beside_empty_beam
from .empty_beam import find_empty_beam, pin_empty_beam
from .field_stop import lit_weights
from .geometry import wavelength_of
from .halos import pin_halos
from .planes import DRIFT

_SEEN_SHIFT = 0.06  # pixels
# Radians RMS. Priors shrink the slow phase by which a tilt is judged, and few objects have less.
_LEAST_WEDGE = 0.06


def hold_empty_beam(contest: Contest, *, may_drift: bool, beam_slope: float = 0.0) -> None:
    """If there is any, and as far as the halos reach.

    The beam's own slope is expected to be `beam_slope` each way, in radians a pixel.
    """
    if (empty := find_empty_beam(before := contest.fit)) is not None:
        # Two planes fit any drift with a tilt, and only the empty beam tells the two apart.
        is_open = FOR_DRIFT in contest.choices and before.problem.optics.has_free_border
        if may_drift and (beam_slope or is_open or DRIFT in contest.free):
            contest.fit = _with_tilt_as_drift(before, *before.polar.levelled(to_numpy(empty)))
        pin_empty_beam(contest, empty)
        contest.fit = before if contest.fit.problem.empty is None else contest.fit
    try_drift_beside_empty_beam(contest)
    pin_halos(contest)


def share_tilt(contest: Contest, *, may_drift: bool, beam_slope: float = 0.0) -> None:
    """Between the object and the beam, by the variances that each is expected to give."""
    fit, view = contest.fit, contest.fit.problem.optics.view
    problem, polar = fit.problem, fit.polar
    if problem.is_real or polar.absorption:
        return
    if not problem.optics.has_free_border:
        # A level border holds the phase only along the rim. Within it, a drift can hide a tilt.
        if DRIFT in contest.free and problem.empty is None:
            tilt = polar.unwrapped - polar.levelled(view)[1].unwrapped
            contest.errors["tilt"] = float(to_numpy(tilt).std())
        return
    is_lit = lit_weights(to_numpy(power(polar.field))) > 0.1
    is_lit &= to_numpy(problem.exposure) > 0.5
    if not is_lit[view].any():  # most of the view is dark
        is_lit = to_numpy(problem.exposure) > 0.5
    slopes, levelled = polar.levelled(is_lit)
    of_object = slow_variance(to_numpy(levelled.unwrapped)[view], is_lit[view])
    if problem.empty is not None:  # it holds the phase only between its places
        error = _extrapolation(to_numpy(problem.empty)[view]) * of_object**0.5
        # Planes that need no drift beside that beam confirm its tilt.
        drift = float(abs(problem.optics.value("drift")).max())
        confirmed = least_seen_by_shifts(problem.optics) * (1 + drift / _SEEN_SHIFT)
        contest.errors["tilt"] = min(error, confirmed)
        return
    of_object += contest.errors.get("beyond", 0.0) ** 2
    spreads = np.argwhere(is_lit).var(axis=0)
    of_beam, seen = beam_slope**2 * spreads.sum(), slopes**2 @ spreads
    whole = float(np.var(to_numpy(levelled.unwrapped)[is_lit]))
    is_askew = DRIFT in contest.free or seen > 4 * (of_beam + (of_object if beam_slope else whole))
    if not (share := 1.0 if is_askew else float(of_beam / (of_beam + of_object))):
        # Two planes cannot tell drift from tilt, so tilt beyond twice the usual counts as error.
        if may_drift and problem.optics.frames_shape[0] == 2:
            earlier = contest.errors.get("tilt", 0.0)  # of a tilt that has been taken for drift
            contest.errors["tilt"] = float(max(seen - 4 * of_object, earlier**2)) ** 0.5
        return
    # Both variances are rough, so the tilt that is seen counts as much as they do for their scale.
    scale = 1 if is_askew else (1 + seen / (of_beam + of_object)) / 2
    least = min(_LEAST_WEDGE**2, whole) * share
    contest.errors["tilt"] = float(max(scale * share * of_object, least)) ** 0.5
    if may_drift:
        between = polar.coefficients + share * (levelled.coefficients - polar.coefficients)
        contest.fit = _with_tilt_as_drift(fit, share * slopes, polar.with_coefficients(between))


def bowl_error(fit: SmoothFit) -> float:
    """Sources whose light slopes across the view make the same frames as a bowl of phase.

    What it has beyond twice the rest of the slow phase is as likely theirs as the object's.
    """
    view = fit.problem.optics.view
    phase, is_lit = (
        to_numpy(fit.polar.levelled(view)[1].unwrapped)[view],
        to_numpy(fit.problem.exposure)[view] > 0.5,
    )
    bowl = nearest_parabola(phase)
    excess = float(np.var(bowl[is_lit])) - 4 * slow_variance(phase - bowl, is_lit)
    return (max(excess, 0) / 2) ** 0.5


def least_seen_by_shifts(optics: Optics) -> float:
    """A slow phase φ over n pixels shifts the detail by about φ·λ·Δz/n between the planes."""
    span = wavelength_of(optics) * float(np.ptp(optics.value("distances")))
    return _SEEN_SHIFT * max(optics.frames_shape[1:]) / span if span else inf


def _extrapolation(empty: np.ndarray) -> float:
    """How far the pixels lie outside the hull of the `empty` ones: RMS, over a tilt's own lever."""
    rows = np.flatnonzero(empty.any(axis=1))
    ends = empty[rows].argmax(axis=1), empty.shape[1] - empty[rows, ::-1].argmax(axis=1)
    corners = np.hstack([(rows + step, end) for step in (0, 1) for end in ends]).T
    faces = ConvexHull(corners / empty.shape).equations
    places = (np.argwhere(np.ones((32, 32))) + 0.5) / 32
    outside = (places @ faces[:, :2].T + faces[:, 2]).max(axis=1).clip(min=0)
    return float(np.mean(outside**2) ** 0.5 / places[:, 0].std())


def _with_tilt_as_drift(fit: SmoothFit, slopes: np.ndarray, levelled: Polar) -> SmoothFit:
    """The `levelled` field, in planes that have moved as the `slopes` of its phase moved them."""
    optics = fit.problem.optics
    angles = slopes * wavelength_of(optics) / (2 * np.pi)
    drift = optics.value("drift") + np.outer(optics.value("distances"), angles)
    return replace(
        fit, problem=fit.problem.under(optics.with_value("drift", drift)), polar=levelled
    )


def slow_variance(phase: np.ndarray, is_lit: np.ndarray) -> float:
    """Of the slowest cosines beside the tilt. In a 1/f² spectrum, the tilt has about as much."""
    cosines = dct2((phase - phase[is_lit].mean()) * is_lit)[:4, :4]
    return float(np.sum(cosines**2) / is_lit.sum()) + 1e-12
