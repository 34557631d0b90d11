"""The survey of Fourier ptychography: the array's place, the lens, and each frame's noise."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from phaseless.model.likelihood import frame_sums
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.optics.orientation import AXES
from phaseless.solvers.border import with_free_border
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.rule import Rule
from phaseless.survey.trials import Trial, best_of

from .doubts import aperture_doubts, overlap_doubts, stray_light_doubts
from .frame_weights import evenly_noisy, exposed
from .illumination import without_curvature, without_tilt
from .led_array import moved
from .middle import middle_of, under_model_of, with_slow_phase
from .optics import FourierPtychography, fourier
from .parameters import BRIGHT_LEDS, FOR_DARK_LEDS, LED_ARRAY, PUPIL, STRAY_LIGHT
from .report import fourier_report

_RULE = Rule(least_lead=2.0)  # the evidence is rough where most pixels are dark
_SWEEPS, _ROUNDS, _WHOLE_ROUNDS = 6, 4, 2
_FIRST_GAIN = 1e-4  # as if bright frames had ten thousand photons a pixel
_NEAR = 3  # times what does no harm
_INNER = 1.6  # apertures; the frames within that decide which way round the array lies
_DARK = 0.25  # of the bright frames' light


class LedMicroscope(Instrument[FourierPtychography]):
    def started(self, problem: Problem) -> Problem:
        scatter = problem.model.noise_floor
        if not scatter.variance(problem.level):
            scatter = PoissonGaussian(_FIRST_GAIN * problem.power, 0.0)
        self._bright_field = _bright_field(problem)
        return problem.changed(model=replace(problem.model, scatter=scatter))

    def choices(self, problem: Problem) -> list[Choice]:
        of_lens = [Choice(one, test=lambda *_: True) for one in (LED_ARRAY, PUPIL) * self.refine]
        return [Choice(STRAY_LIGHT), Choice(BRIGHT_LEDS), FOR_DARK_LEDS, *of_lens]

    def smaller(self, problem: Problem) -> Reduction | None:
        middle = middle_of(problem)
        return None if middle is None else Reduction(middle, partial(self._enlarged, problem))

    def searched(self, problem: Problem) -> Contest:
        problem = _placed(problem, *_bright_field(problem)[:2]) if self.refine else problem
        if not problem.start_is_given:
            problem = problem.changed(start=problem.empty_beam)
        problem = with_free_border(problem) or problem
        # A wrong pupil and a wrong array hide each other, so both are free from the start.
        free, fit = [LED_ARRAY, PUPIL] * self.refine, _swept(problem)
        # The array settles first: once dark frames have gained weight, it hardly moves.
        for _ in range(2):
            fit = self._untilted(fit.advanced(free))
        # Then anew, since the weights come from what sweeps leave unexplained of the stated noise.
        fit = _swept(problem.under(fit.problem.optics))
        for _ in range(2):
            fit = self._untilted(evenly_noisy(fit).advanced(free))
        # Every dark field has stray light, and no two LEDs are alike. But the dark frames'
        # brightness could make up for what the prior has dimmed, so that has to win a race.
        free += [
            one for one in (STRAY_LIGHT, BRIGHT_LEDS) if one.is_called_for(fit.problem, fit.state)
        ]
        contest = Contest(problem, fit, self.choices(problem), _RULE, free, _ROUNDS)
        contest.refine()
        for parameter in (LED_ARRAY, PUPIL) * self.refine:
            _keep_if_needed(contest, parameter)
        self._standardise(contest)
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        optics, (is_bright, is_used, least) = fourier(contest.fit.problem.model), self._bright_field
        doubts = overlap_doubts(optics) + aperture_doubts(optics, is_bright, is_used)
        return doubts + stray_light_doubts(optics, least)

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return fourier_report(self.stated, fourier(problem.model), unit, frames)

    def _enlarged(self, whole: Problem, middle: Contest) -> Contest:
        has_pupil, may_curve = PUPIL in middle.free, self._may_curve(whole)
        problem = under_model_of(middle.fit.problem, whole, has_pupil=has_pupil)
        problem = with_slow_phase(with_free_border(problem) or problem, may_curve=may_curve)
        fit, exposures = _swept(problem), fourier(middle.fit.problem.model).exposures
        fit = (fit if exposures is None else exposed(fit, exposures)).advanced(middle.free)
        fit = without_curvature(fit) if may_curve else fit
        # A middle that has shown the lens has settled the dark frames' brightness too.
        choices = [one for one in middle.choices if not (has_pupil and one is FOR_DARK_LEDS)]
        contest = Contest(problem, fit, choices, _RULE, middle.free, _WHOLE_ROUNDS)
        contest.refine()  # an empty middle shows nothing of the lens
        self._standardise(contest)
        return contest

    def _untilted(self, fit: SmoothFit) -> SmoothFit:
        return without_tilt(fit) if self.refine else fit

    def _may_curve(self, problem: Problem) -> bool:
        return self.refine and self.stated.curvature is None and not problem.has_images

    def _standardise(self, contest: Contest) -> None:
        if LED_ARRAY in contest.free:
            contest.fit = without_tilt(contest.fit)
        if self._may_curve(contest.stated):
            contest.fit = without_curvature(contest.fit)


def _swept(problem: Problem) -> SmoothFit:
    if not problem.start_is_given:
        problem = Trial(problem, with_probe=False).advanced(_SWEEPS).problem
    return SmoothFit.starting(problem, problem.start)


def _keep_if_needed(contest: Contest, parameter: Parameter) -> None:
    """Go back to what was stated, if that is near and the change is not clearly better."""
    refined, free, stated = contest.fit, contest.free, fourier(contest.stated.model)
    if parameter.change(contest.stated.model, refined.problem.model) > _NEAR * parameter.least:
        return
    names = ("pupil", "probe_modes") if parameter is PUPIL else ("directions",)
    optics = fourier(refined.problem.model).changed(**{n: getattr(stated, n) for n in names})
    contest.fit = replace(refined, problem=refined.problem.under(optics))
    contest.free = [one for one in free if one is not parameter]
    contest.settle()
    if contest.is_won_by(refined, Choice(parameter)):
        contest.fit, contest.free = refined, free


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
        np.hypot(*candidates[0].directions.T) < _INNER * optics.numerical_aperture
    )
    best = best_of(problem, candidates, inner, with_probe=True)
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
    return optics.changed(directions=moved(optics.directions, change))
