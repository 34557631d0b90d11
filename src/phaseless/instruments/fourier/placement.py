"""Which way round the LED array lies, and roughly how far off the axis."""

from dataclasses import replace

import numpy as np

from phaseless.backend import like
from phaseless.model.likelihood import frame_means, frame_sums
from phaseless.model.problem import Problem
from phaseless.optics.orientation import AXES
from phaseless.solvers.border import with_free_border
from phaseless.survey.trials import Trial

from .led_array import displaced
from .optics import FourierPtychography, fourier

SWEEPS = 4
_DARK = 0.25  # of the bright frames' light
_UNEQUAL = 0.05  # of their mean
_WIDER = 1.03 ** np.arange(10)  # times the stated aperture
# In apertures. Frames up to the first show the way round. Those within the second of the rim are
# partly lit, by an amount that a rough array cannot predict.
_TELLING, _RIM = 2.2, 0.15


def bright_field(problem: Problem) -> tuple[np.ndarray, np.ndarray, float]:
    """Which frames are bright, which have any pixel to fit, and the least light of a bright one."""
    light = frame_means(problem, problem.intensities)
    least = _DARK * float(np.median(np.sort(light)[-3:]))
    return light > least, frame_sums(problem.valid) > 0, least


def has_unequal_leds(problem: Problem) -> bool:
    """Among those well within the aperture, whose frames hold nearly all their light."""
    optics, light = fourier(problem.model), frame_means(problem, problem.intensities)
    is_within = np.hypot(*optics.directions.T) < (1 - _RIM) * optics.numerical_aperture
    light = light[is_within & (light > 0)]
    return len(light) > 1 and bool(light.std() > _UNEQUAL * light.mean())


def placements(problem: Problem) -> list[Problem]:
    """The array as stated, and then its turns, unless a few sweeps clearly prefer the first.

    Each is shifted so that the bright frames are its own.
    """
    optics, (is_bright, is_used, _) = fourier(problem.model), bright_field(problem)
    # Negated directions fit as well, so half of the turns are all that differ.
    turned = (optics.changed(directions=optics.directions @ turn.T) for turn in AXES[[0, 4, 5, 1]])
    stated, *_ = placed = [_shifted(one, is_bright, is_used) for one in turned]
    reach = np.hypot(*stated.directions.T) / stated.numerical_aperture
    frames = np.flatnonzero((reach < _TELLING) & (abs(reach - 1) > _RIM))
    # Unequal LEDs would outweigh the contrast by which the turns differ.
    light = frame_means(problem, problem.intensities)
    brightness = np.where(is_bright, light / np.median(light[is_bright]), 1)
    detector = replace(problem.model.detector, brightness=brightness)
    even = replace(problem, model=replace(problem.model, detector=detector))
    own, *others = (_trial(of_frames(even.under(one), frames)) for one in placed)
    return [problem.under(one) for one in ([stated] if all(map(own.beats, others)) else placed)]


def of_frames(problem: Problem, frames: np.ndarray) -> Problem:
    detector = problem.model.detector
    if detector.brightness is not None:
        detector = replace(detector, brightness=detector.brightness[frames])
    model = replace(problem.model, optics=fourier(problem.model).select(frames), detector=detector)
    return replace(problem, model=model, data=problem.data.part(like(frames, problem.valid)))


def in_large_pixels(problem: Problem) -> Problem:
    """With a free border and an empty beam, on the least grid that holds what the frames see."""
    problem = replace(problem, start=None, support=None, empty=None)
    problem = problem.under(fourier(problem.model).compact())
    problem = with_free_border(problem) or problem
    return problem.changed(start=problem.empty_beam)


def _trial(problem: Problem) -> Trial:
    return Trial(in_large_pixels(problem), with_probe=False).advanced(SWEEPS)


def _shifted(
    optics: FourierPtychography, is_bright: np.ndarray, is_used: np.ndarray
) -> FourierPtychography:
    """By the mean of the shifts that put most LEDs on their side of the aperture's edge.

    The aperture widens too if that puts several more there. No small step finds a bright frame.
    """
    aperture = optics.numerical_aperture
    shifts = (np.argwhere(np.ones((41, 41))) - 20) * aperture / 40
    sines = np.linalg.norm(optics.directions + shifts[:, None], axis=-1)
    apertures = aperture * _WIDER[_WIDER * optics.radius < 0.5 + 1e-9]
    counts = np.array([(((sines < one) != is_bright) & is_used).sum(axis=1) for one in apertures])
    least = counts.min(axis=1)
    chosen = int(least.argmin()) if least.min() < least[0] - 1 else 0
    optics, wrong = optics.changed(numerical_aperture=float(apertures[chosen])), counts[chosen]
    if wrong[len(shifts) // 2] == wrong.min():
        return optics
    change = np.append(shifts[wrong == wrong.min()].mean(axis=0), [0, 0])
    return optics.changed(directions=displaced(optics.directions, change))
