"""One plane close behind an object of a stated material, as in most X-ray imaging.

Each pixel has one unknown and one reading, so an offset, a blur or a free border would all fit as
well, and no reading can be held out to tell. None of them is tried. The fit starts from Paganin's
formula and has its border, and mends what the formula misses of the fringes.
"""

from dataclasses import replace
from math import ceil, pi

import numpy as np

from phaseless.backend import blur, like, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.model.residuals import pooled
from phaseless.noise import PoissonGaussian
from phaseless.priors.noise_level import difference_noise
from phaseless.solvers.border import framed
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.stack import Stack
from phaseless.survey.contest import Contest

from .baselines import Paganin
from .mirrored_border import MirroredBorder
from .optics import near_field

UNCHECKED = "One close plane cannot check δ/β, and the slow phase is in proportion to it."
_WIDEST_FRINGE = 3.5  # pixels; wider ones show enough of an isolated object for the whole survey
_ON_RIM = 0.3  # of the phase's deviation
_ROUNDS = 3
# Radians a pixel. The formula blurs an edge, which is then too steep for the pixels to hold, and
# a fit would get its height wrong. Fringes narrower than a pixel hide more of its slope.
_STEEP = 1.3
_EDGE = 1.5  # pixels
# In simulations the error was about these multiples of its two measures.
_OF_RIM, _OF_EDGES = 1.4, 1.0


def is_near_contact(problem: Problem) -> bool:
    return _has_formula(problem) and near_field(problem.model).fringe < _WIDEST_FRINGE


def leaves_the_frame(problem: Problem) -> bool:
    """Whether the object does, by the formula. A free border would then set its slow phase free."""
    if not _has_formula(problem):
        return False
    phase = to_numpy(_direct_fit(framed(problem)).polar.unwrapped)
    rim = np.concatenate([phase[0], phase[-1], phase[:, 0], phase[:, -1]])
    return bool(rim.std() > _ON_RIM * phase.std())


def _has_formula(problem: Problem) -> bool:
    optics, material = near_field(problem.model), problem.material
    if material is None or material.is_rough or optics.masks is not None or problem.has_images:
        return False
    first, *others = optics.value("distances")
    return not others and bool(first * material.absorption > 0)


def _direct_fit(problem: Problem) -> SmoothFit:
    field = Paganin().field(Stack.of(problem), problem)
    return SmoothFit.starting(problem, like(single(field, 1j), problem.valid))


def as_in_formula(problem: Problem) -> Problem:
    """With a mirrored border, all pixels to fit, and the noise of the frame's finest detail."""
    problem = framed(problem).with_all_pixels.under(MirroredBorder(near_field(problem.model)))
    model = replace(problem.model, detector=replace(problem.model.detector, effects=()))
    if model.detector.has_offset and not model.noise_is_stated:
        frame = Stack.of(problem).frames[0]
        # A scintillator spreads each photon over neighbouring pixels.
        variance = max(difference_noise(pooled(frame, side)) / side for side in (1, 2)) ** 2
        gain = variance / problem.level * model.detector.repeats
        model = replace(model, noise=PoissonGaussian(gain, 0.0))
    return problem.changed(model=replace(model, scatter=model.noise_floor, noise_is_stated=True))


def from_formula(problem: Problem) -> Contest:
    """For a problem that is `as_in_formula`."""
    direct = _direct_fit(problem)
    fit, phase = finished(converged(direct, _ROUNDS)), to_numpy(direct.polar.unwrapped)
    if np.hypot(*np.gradient(phase)).max() > _STEEP * min(near_field(problem.model).fringe ** 2, 1):
        polar = fit.polar.less_phase(blur(to_numpy(fit.polar.unwrapped) - phase, _EDGE))
        fit = SmoothFit.resuming(problem.changed(keeps_slow_phase=True), polar)
    errors = {
        "border": _OF_RIM * _rise_at_rim(problem, phase),
        "edges": _OF_EDGES * float(np.std(phase - blur(phase, _EDGE))),
    }
    return Contest(problem, fit, [], errors=errors)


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
