"""The survey of Fourier ptychography: the array's place, the lens, and each LED's light.

Each view is first fitted to the inner LEDs, whose few frames hold the slow phase and show the array
and the lens, and then to all. A wide view is surveyed after its middle.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from phaseless.backend import like
from phaseless.model.likelihood import frame_sums
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.optics.orientation import AXES
from phaseless.solvers.border import with_free_border
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import STEPS, SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.outliers import without_outliers
from phaseless.survey.rule import beats
from phaseless.survey.trials import Trial, best_of

from .doubts import aperture_doubts, overlap_doubts, stray_light_doubts
from .frame_weights import evenly_noisy, exposed
from .illumination import with_stated_array, without_curvature, without_tilt
from .led_array import change_between, displaced
from .middle import middle_of, under_model_of
from .optics import FourierPtychography, fourier
from .parameters import BRIGHT_LEDS, DARK_LEDS, LED_ARRAY, PUPIL, STRAY_LIGHT
from .report import fourier_report

_SWEEPS, _ROUNDS = 4, 3
_WHOLE_STEPS = 8  # in a round for the inner LEDs, once the middle has shown the lens
_FIRST_GAIN = 1e-4  # as if bright frames had ten thousand photons a pixel
# In apertures: the frames that show the slow phase, and which way round the array lies.
_INNER, _TELLING = 1.25, 1.6
_NEAR = 3  # times what does no harm
_DARK = 0.25  # of the bright frames' light


class LedMicroscope(Instrument[FourierPtychography]):
    def started(self, problem: Problem) -> Problem:
        scatter = problem.model.noise_floor
        if not scatter.variance(problem.level):
            scatter = PoissonGaussian(_FIRST_GAIN * problem.power, 0.0)
        self._bright_field = _bright_field(problem)
        return problem.changed(model=replace(problem.model, scatter=scatter))

    def smaller(self, problem: Problem) -> Reduction | None:
        middle = middle_of(problem)
        return None if middle is None else Reduction(middle, partial(self._enlarged, problem))

    def searched(self, problem: Problem) -> Contest:
        placed = _placed(problem, *_bright_field(problem)[:2]) if self.refine else problem
        # A wrong pupil and a wrong array hide each other, so both are free from the start.
        free = [LED_ARRAY, PUPIL] * self.refine
        fit = _swept(self._from_inner_leds(placed, free, may_curve=False))
        # A dark frame's brightness cannot be told until its stray light is known.
        for offered in ([STRAY_LIGHT, BRIGHT_LEDS], [STRAY_LIGHT, BRIGHT_LEDS, DARK_LEDS]):
            closed = (one for one in offered if one not in free)
            free = free + [one for one in closed if one.is_called_for(fit.problem, fit.state)]
            fit = evenly_noisy(self._untilted(fit.advanced(free)))
        contest = _contest(problem, fit.advanced(free), free)
        if problem.optics.frames_shape == self.stated.frames_shape:  # no larger view follows
            contest.settle()
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        if self._may_curve(contest.fit.problem):
            contest.fit = without_curvature(contest.fit)
        if self.refine:
            contest.fit = without_tilt(contest.fit)
            self._return_to_stated(contest)
        optics, (is_bright, is_used, least) = fourier(contest.fit.problem.model), self._bright_field
        doubts = overlap_doubts(optics) + aperture_doubts(optics, is_bright, is_used)
        return doubts + stray_light_doubts(optics, least)

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return fourier_report(self.stated, fourier(problem.model), unit, frames)

    def _return_to_stated(self, contest: Contest) -> None:
        """The array and the pupil, if they were found near that and fit no worse there."""
        found, stated = contest.fit, contest.stated.model
        fit = with_stated_array(found, self.stated.directions)
        held = [LED_ARRAY] * (fit is not found)
        if PUPIL.change(stated, fit.problem.model) < _NEAR * PUPIL.least:
            lens = {name: getattr(stated.optics, name) for name in ("pupil", "probe_modes")}
            optics, held = fourier(fit.problem.model).changed(**lens), [*held, PUPIL]
            fit = replace(fit, problem=fit.problem.under(optics))
        if held:
            free = [one for one in contest.free if one not in held]
            fit = finished(converged(fit, _ROUNDS, free))
            if not beats(found, fit):
                contest.fit, contest.free = fit, free

    def _enlarged(self, whole: Problem, middle: Contest) -> Contest:
        problem = under_model_of(middle.fit.problem, whole, has_pupil=self.refine)
        free, may_curve = [LED_ARRAY] * self.refine, self._may_curve(problem)
        fit = _swept(self._from_inner_leds(problem, free, may_curve=may_curve))
        if (exposures := fourier(middle.fit.problem.model).exposures) is not None:
            fit = exposed(fit, exposures)
        return _contest(whole, fit.advanced(middle.free), middle.free)

    def _from_inner_leds(
        self, problem: Problem, free: Sequence[Parameter], *, may_curve: bool
    ) -> Problem:
        """The problem with a free border, and with the start and the optics that they give."""
        problem = problem if problem.start_is_given else problem.changed(start=problem.empty_beam)
        problem = with_free_border(problem) or problem
        optics = fourier(problem.model)
        frames = np.flatnonzero(np.hypot(*optics.directions.T) < _INNER * optics.numerical_aperture)
        fit = _swept(_of_frames(problem, frames))
        for _ in range(_ROUNDS):
            fit = self._untilted(fit.advanced(free, STEPS if PUPIL in free else _WHOLE_STEPS))
            fit = without_curvature(fit) if may_curve else fit
        found = fourier(fit.problem.model)
        change = change_between(optics.directions[frames], found.directions)
        directions = displaced(optics.directions, change) if free else optics.directions
        found = found.changed(directions=directions, stray_light=optics.stray_light)
        start = problem.start if problem.start_is_given else fit.polar.field
        return problem.under(found).changed(start=start)

    def _untilted(self, fit: SmoothFit) -> SmoothFit:
        return without_tilt(fit) if self.refine else fit

    def _may_curve(self, problem: Problem) -> bool:
        return self.refine and self.stated.curvature is None and not problem.has_images


def _contest(stated: Problem, fit: SmoothFit, free: list[Parameter]) -> Contest:
    fit = replace(fit, problem=without_outliers(fit.problem, fit.state))
    return Contest(with_free_border(stated) or stated, fit, [], free=free, rounds=_ROUNDS)


def _of_frames(problem: Problem, frames: np.ndarray) -> Problem:
    detector = problem.model.detector
    if detector.brightness is not None:
        detector = replace(detector, brightness=detector.brightness[frames])
    model = replace(problem.model, optics=fourier(problem.model).select(frames), detector=detector)
    return replace(problem, model=model, data=problem.data.part(like(frames, problem.valid)))


def _swept(problem: Problem) -> SmoothFit:
    if not problem.start_is_given:
        problem = Trial(problem, with_probe=False).advanced(_SWEEPS).problem
    return SmoothFit.starting(problem, problem.start)


def _bright_field(problem: Problem) -> tuple[np.ndarray, np.ndarray, float]:
    """Which frames are bright, which have any pixel to fit, and the least light of a bright one."""
    counts = frame_sums(problem.valid)
    light = frame_sums(problem.intensities * problem.valid) / np.maximum(counts, 1)
    least = _DARK * float(np.median(np.sort(light)[-3:]))
    return light > least, counts > 0, least


def _placed(problem: Problem, is_bright: np.ndarray, is_used: np.ndarray) -> Problem:
    """With the array the right way round, and shifted so that the bright frames are its own."""
    optics = fourier(problem.model)
    # Negated directions fit as well, so half of the turns are all that differ.
    turned = (optics.changed(directions=optics.directions @ turn.T) for turn in AXES[[0, 4, 5, 1]])
    candidates = [_shifted(one, is_bright, is_used) for one in turned]
    inner = np.flatnonzero(
        np.hypot(*candidates[0].directions.T) < _TELLING * optics.numerical_aperture
    )
    best = best_of(problem, candidates, inner, with_probe=False)
    return problem.under(optics.changed(directions=best.directions))


def _shifted(
    optics: FourierPtychography, is_bright: np.ndarray, is_used: np.ndarray
) -> FourierPtychography:
    """By the mean of the shifts that put most LEDs on their side of the aperture's edge."""
    aperture = optics.numerical_aperture
    shifts = (np.argwhere(np.ones((41, 41))) - 20) * aperture / 40
    is_inside = np.linalg.norm(optics.directions + shifts[:, None], axis=-1) < aperture
    wrong = ((is_inside != is_bright) & is_used).sum(axis=1)
    if wrong[len(shifts) // 2] == wrong.min():
        return optics
    change = np.append(shifts[wrong == wrong.min()].mean(axis=0), [0, 0])
    return optics.changed(directions=displaced(optics.directions, change))
