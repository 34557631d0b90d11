"""Planes close behind an object of a stated material, as in most X-ray imaging.

In one plane each pixel has one unknown and one reading, so an offset, a blur or a free border
would all fit as well, and no reading can be held out to tell. None of them is tried. The fit starts
from Paganin's formula and has its border, and mends what the formula misses of the fringes.
"""

from dataclasses import replace
from math import ceil, hypot, pi

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, blur, dct2, like, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.model.residuals import pooled
from phaseless.noise import PoissonGaussian
from phaseless.priors.noise_level import difference_noise
from phaseless.solvers.border import framed, padded
from phaseless.solvers.polar import Polar
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.stack import Stack, used_frames
from phaseless.survey.contest import Contest

from .baselines import Paganin
from .mirrored_border import MirroredBorder
from .optics import near_field

NARROW_FRINGE = 3.5  # pixels; wider ones show enough of an isolated object for the whole survey
_ON_RIM = 0.3  # of the phase's deviation
_ROUNDS = 3
_OVER_FINEST = 3.0  # the noise of slower detail, over that of the finest
# Radians a pixel. The formula blurs an edge, which is then too steep for the pixels to hold, and
# a fit would get its height wrong. Fringes narrower than a pixel hide more of its slope.
_STEEP = 1.3
_EDGE = 1.5  # pixels
_ALLOWED = 1.5  # times the formula's own error
_BESIDE = 4  # pixels
_OF_GAPS = 1.5  # in simulations of gaps along an object's edge
_FAR = 0.5  # of the survey's phase
_OF_RIM = 1.4  # times the rise there, in simulations


def is_near_contact(problem: Problem) -> bool:
    """Whether the fringes of all planes are so narrow that the formula nearly holds."""
    return _has_formula(problem) and near_field(problem.model).fringe < NARROW_FRINGE


def leaves_the_frame(problem: Problem) -> bool:
    """Whether the object does, by the formula. A free border would then set its slow phase free."""
    if not _has_formula(problem):
        return False
    phase = to_numpy(_direct(problem).unwrapped)
    rim = np.concatenate([phase[0], phase[-1], phase[:, 0], phase[:, -1]])
    return bool(rim.std() > _ON_RIM * phase.std())


def _has_formula(problem: Problem) -> bool:
    optics, material = near_field(problem.model), problem.material
    is_other = optics.masks is not None or problem.start_is_given or problem.support_is_given
    if is_other or material is None or material.is_rough:
        return False
    return bool((optics.value("distances") * material.absorption > 0).all())


def _direct(problem: Problem) -> Polar:
    """The formula's field, the size of a frame."""
    problem = framed(problem).with_all_pixels
    field = Paganin().field(Stack.of(problem), problem)
    return Polar.unwrapping(problem, like(single(field, 1j), problem.valid))


def as_in_formula(problem: Problem) -> Problem:
    """With a mirrored border, all pixels to fit, and the noise of the frame's finest detail."""
    problem = framed(problem).with_all_pixels.under(MirroredBorder(near_field(problem.model)))
    model = replace(problem.model, detector=replace(problem.model.detector, effects=()))
    if model.detector.has_offset and not model.noise_is_stated:
        variance = _noise_variance(Stack.of(problem).frames[0])
        gain = variance / problem.level * model.detector.repeats
        model = replace(model, noise=PoissonGaussian(gain, 0.0))
    return problem.changed(model=replace(model, scatter=model.noise_floor, noise_is_stated=True))


def _noise_variance(frame: np.ndarray) -> float:
    """Too much would erase fine detail, while too little only leaves what the formula leaves."""
    # A scintillator spreads each photon over neighbouring pixels.
    variance = max(difference_noise(pooled(frame, side)) / side for side in (1, 2)) ** 2
    down, across = (max(n // 8, 2) for n in frame.shape)
    finest = float(np.mean(dct2(frame)[-down:, -across:] ** 2))  # what an object reaches least
    return min(variance, _OVER_FINEST * finest)


def from_formula(problem: Problem) -> Contest:
    """For a problem that is `as_in_formula`."""
    direct = _direct(problem)
    phase = to_numpy(direct.unwrapped)
    if _is_steep(problem, phase):
        fit = _kept(problem, direct)
    else:
        fit = finished(converged(SmoothFit.resuming(problem, direct), _ROUNDS))
    return Contest(problem, fit, [], errors=_errors(problem, phase))


def compare_with_formula(contest: Contest) -> None:
    """A fit of several planes may depart from it by little more than the formula can be off."""
    fit, problem = contest.fit, contest.fit.problem
    direct = _direct(problem)
    phase = to_numpy(direct.unwrapped)
    errors = _errors(problem, phase)
    departure = float(np.std(to_numpy(fit.polar.unwrapped)[problem.optics.view] - phase))
    allowed = _ALLOWED * hypot(*errors.values(), fit.variances[1] ** 0.5)
    is_looser = hypot(*contest.errors.values()) > allowed  # as under a free border
    if departure > allowed or is_looser or _is_steep(problem, phase):
        contest.fit, contest.errors, contest.ties = _kept(problem, direct), errors, []
    else:
        contest.errors["formula"] = max(departure, errors["border"]) / 2


def slow_phase_doubts(problem: Problem, field: Array) -> list[str]:
    """Whether the edge or the method has lost the slow phase. No pixel is held out to tell."""
    start, found = (
        to_numpy(Polar.unwrapping(problem, one).unwrapped) for one in (problem.start, field)
    )
    # Narrow fringes leave the detail sound, while wide ones carry the edge's error into it.
    if problem.ambiguity > (_OF_RIM if is_near_contact(problem) else 1) * start.std():
        return [
            "The object crosses the frame's edge, so the expected error exceeds the phase "
            "itself. Check `material=...` or leave it out, or record a wider view."
        ]
    if (departure := np.std(found - start)) <= _FAR * start.std():
        return []
    return [
        f"The phase is {departure:.2g} rad from that which Paganin's formula leads to. Try the "
        "default method."
    ]


def _is_steep(problem: Problem, phase: np.ndarray) -> bool:
    steepest = _STEEP * min(near_field(problem.model).fringe ** 2, 1)
    return bool(np.hypot(*np.gradient(phase)).max() > steepest)


def _kept(problem: Problem, direct: Polar) -> SmoothFit:
    """With the slow phase of the `direct` field, of which only the detail is then refined."""
    field = padded(direct.field, problem.optics)
    return SmoothFit.starting(problem.changed(keeps_slow_phase=True), field)


def _errors(problem: Problem, direct: np.ndarray) -> dict[str, float]:
    return {
        "border": _OF_RIM * _rise_at_rim(problem, direct),
        "edges": float(np.std(direct - blur(direct, _EDGE))),
        "gaps": _hidden_by_gaps(problem),
    }


def _hidden_by_gaps(problem: Problem) -> float:
    """The phase that fringes in the pixels left out would make, if like those beside them."""
    problem = framed(problem).with_all_pixels
    gaps = ndimage.binary_opening(~to_numpy(problem.valid), np.ones((1, 2, 2)))
    if not (gaps := gaps[used_frames(problem)]).any():
        return 0.0
    assert problem.material is not None
    stack = Stack.of(problem)
    contrast = abs(blur(stack.frames, 1.0) - blur(stack.frames, _BESIDE))
    hidden = gaps * ndimage.maximum_filter(contrast, 2 * _BESIDE + 1, axes=(1, 2))
    own, other = (
        Paganin().field(replace(stack, frames=one), problem)
        for one in (stack.frames, stack.frames + hidden)
    )
    return _OF_GAPS * float(np.log(abs(other / own)).std() / abs(problem.material.absorption))


def _rise_at_rim(problem: Problem, phase: np.ndarray) -> float:
    """Light does cross the rim where the object slopes there. This is an RMS over the frame."""
    assert problem.material is not None
    absorption = problem.material.absorption
    reach = near_field(problem.model).fringe / (4 * pi * abs(absorption)) ** 0.5  # of the filter
    sides = [np.rot90(phase, turns) * np.sign(absorption) for turns in range(4)]
    empty, variance = np.quantile(np.concatenate([one[0] for one in sides]), 0.8), 0.0
    for side in sides:
        depth = ceil(min(reach, len(side) / 4))
        rise = np.minimum(abs(side[depth] - side[0]), (empty - side[0]).clip(min=0))
        variance += np.mean(rise**2) * depth / len(side)
    return float(variance) ** 0.5
