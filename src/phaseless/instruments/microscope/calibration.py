"""The focus, the condenser's aperture and the spherical aberration, by their evidence.

Fitted together with the object, they would be biased towards the optics that passes most, under
which the faintest object will do. The weak object's model lets the object be integrated out. What
that model leaves out is taken from the present fit, which keeps a thick object's bias small.

The unknowns are the focus in depths of focus, the condenser's aperture over the objective's, the
spherical aberration, and the ratio by which the object's ln amplitude follows its phase.
"""

import numpy as np

from phaseless.model.prediction import CLEARLY
from phaseless.solvers.smooth_fit import SmoothFit

from .evidence import Evidence, tied
from .optics import Microscope, microscope

HARMLESS = np.array([0.05, 0.02, 0.015, 0.0])
"""Errors of the unknowns that change no filter by more than a few percent."""
_WIDTHS = np.array([3.0, 0.2, 0.15, 0.5])  # of their priors
_LONGEST = np.array([0.5, 0.1, 0.06, 0.4])  # steps, over which the filters are about linear
_SMALL = 0.1 * _LONGEST  # steps, for the derivatives
_MOST_STEPS = 6
_CONDENSERS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95)
_MISSTATED = (0.75, 1.3)  # times the stated condenser; small steps reach what is nearer
_MISFOCUSED = (-0.25, 0.25)  # depths of focus; an eye sees no blur in less
_MOST_FOCUSES = 25


def first_guess(stated: Microscope, frames: np.ndarray, *, finds_focus: bool) -> Microscope:
    """With any condenser that was left out, and perhaps the focus, as the raw frames suggest."""
    half = stated.numerical_aperture / 2
    optics = stated if stated.is_complete else stated.changed(condenser_aperture=half)
    evidence = Evidence.of_frames(optics, frames)
    if finds_focus:
        optics = min([optics, *_focuses(optics)], key=evidence.cost)
    if not stated.is_complete:
        apertures = (one * stated.numerical_aperture for one in _CONDENSERS)
        optics = min(
            (optics.changed(condenser_aperture=one) for one in apertures), key=evidence.cost
        )
    return optics


def rough_rivals(stated: Microscope, frames: np.ndarray, drift: np.ndarray) -> list[Microscope]:
    """The optics to presume and then, if that is another, the one that the raw frames prefer.

    It may have any focus and condenser that are beyond the reach of small steps, and the `drift`.
    """
    evidence, planes = Evidence.of_frames(stated, frames), stated.distances
    placed = [stated, *[stated.with_value("drift", drift)] * bool(drift.any())]
    best = min((other for one in placed for other in (one, *_focuses(one))), key=evidence.cost)
    if len(set(planes)) > 3:  # fewer tell too little of the condenser
        apertures = (min(one * best.condenser, best.refractive_index) for one in _MISSTATED)
        others = (best.changed(condenser_aperture=one) for one in apertures)
        best = min(best, *others, key=evidence.cost)
    is_plausible = stated.spans_focus or not departures(best, stated)[0]
    presumed = stated if is_plausible else stated.changed(distances=planes - np.median(planes))
    is_same = (
        np.array_equal(best.value("drift"), presumed.value("drift"))
        and (abs(departures(best, presumed)) <= HARMLESS).all()
    )
    return [presumed] if is_same else [presumed, best]


def neighbours(optics: Microscope, is_open: np.ndarray) -> list[Microscope]:
    """With a focus or a condenser that is as far off as those that are set by eye."""
    ratio = optics.condenser / optics.numerical_aperture
    changes = [[one, 0, 0] for one in _MISFOCUSED if is_open[0]]
    changes += [[0, (one - 1) * ratio, 0] for one in _MISSTATED if is_open[1]]
    return [adjusted(optics, np.array(one)) for one in changes]


def calibrated(fit: SmoothFit, stated: Microscope, is_open: np.ndarray) -> Microscope:
    """With the likeliest values of those three that are open. Each stays unless clearly off."""
    optics, evidence = microscope(fit.problem.model), Evidence.of_fit(fit)
    is_open, present = np.append(is_open, True), departures(optics, stated)
    found, errors = present.copy(), np.zeros(4)
    sizes, precision = _SMALL[is_open], _WIDTHS[is_open] ** -2

    def transfer(unknowns: np.ndarray) -> np.ndarray:
        return tied(evidence.transfer(adjusted(optics, unknowns - present)), unknowns[3])

    for _ in range(_MOST_STEPS):
        own = transfer(found)
        changes = [transfer(found + step) - own for step in np.diag(_SMALL)[is_open]]
        slopes, information = evidence.derivatives(own, changes)
        covariance = np.linalg.inv(information / np.outer(sizes, sizes) + np.diag(precision))
        move = -covariance @ (slopes / sizes + precision * found[is_open])
        found[is_open] += move / max(abs(move / _LONGEST[is_open]).max(), 1)
        errors[is_open] = abs(np.diag(covariance)) ** 0.5
        if (abs(move) < sizes / 2).all():
            break
    found *= abs(found) > np.maximum(CLEARLY * errors, HARMLESS / 2)
    return adjusted(optics, found - present)


def adjusted(optics: Microscope, changes: np.ndarray) -> Microscope:
    if not changes[:3].any():
        return optics
    condenser = abs(optics.condenser + changes[1] * optics.numerical_aperture)
    return optics.changed(
        distances=optics.distances + changes[0] * optics.depth_of_focus,
        condenser_aperture=min(float(condenser), optics.refractive_index),
        spherical_aberration=optics.spherical_aberration + float(changes[2]),
    )


def departures(optics: Microscope, stated: Microscope) -> np.ndarray:
    """The changes that make the `optics` of the `stated` one."""
    focus = (optics.distances - stated.distances)[0] / optics.depth_of_focus
    condenser = (optics.condenser - stated.condenser) / optics.numerical_aperture
    spherical = optics.spherical_aberration - stated.spherical_aberration
    return np.array([focus, condenser, spherical, 0])


def _focuses(optics: Microscope) -> list[Microscope]:
    """All over the stack, where that is too far from the present focus for small steps."""
    planes = optics.distances / optics.depth_of_focus
    count = min(int(np.ptp(planes)) + 2, _MOST_FOCUSES) | 1  # so that the middle is one
    focuses = -np.linspace(planes.min(), planes.max(), count)
    return [adjusted(optics, np.array([one, 0, 0])) for one in focuses if abs(one) > 0.9]
