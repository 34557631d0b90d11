"""The survey of Fourier ptychography: the array's place, the lens, and each frame's noise."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from phaseless.checks.diversity import aperture_doubts, overlap_doubts, stray_light_doubts
from phaseless.likelihood import frame_sums
from phaseless.noise import PoissonGaussian
from phaseless.optics import FourierPtychography
from phaseless.optics.led_array import moved
from phaseless.optics.orientation import AXES
from phaseless.problem import Problem
from phaseless.solvers.border import with_free_border
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.unknowns import Unknown
from phaseless.unknowns.brightness import AllLeds, Brightness
from phaseless.unknowns.pupil import fourier

from .frame_weights import evenly_noisy, exposed
from .led_waves import without_curvature, without_tilt
from .middle import middle_of, under_model_of, with_slow_phase
from .rivals import Rivals
from .trials import Trial, best_of

_SWEEPS, _ROUNDS, _WHOLE_ROUNDS = 6, 4, 2
_FIRST_GAIN = 1e-4  # as if bright frames had ten thousand photons a pixel
_NEAR = 3  # times what does no harm
_INNER = 1.6  # apertures; the frames within that decide which way round the array lies
_DARK = 0.25  # of the bright frames' light


class FourierSurvey(Rivals):
    _least_lead = 2.0  # the evidence is rough where most pixels are dark

    def __init__(self, problem: Problem, unknowns: Sequence[Unknown], *, refine: bool) -> None:
        scatter = problem.model.noise_floor
        if not scatter.variance(problem.level):
            scatter = PoissonGaussian(_FIRST_GAIN * problem.power, 0.0)
        problem = problem.changed(model=replace(problem.model, scatter=scatter))
        light, self._is_used = _light_and_used(problem)
        self._least_bright = _DARK * np.median(np.sort(light)[-3:])
        self._is_bright = light > self._least_bright
        may_curve = refine and fourier(problem.model).curvature is None and not problem.has_images
        if (middle := middle_of(problem)) is not None:
            first = FourierSurvey(middle, unknowns, refine=refine)
            problem = under_model_of(first.fit.problem, first.free, problem)
            # A middle that has shown the lens has settled the dark frames' brightness too.
            is_settled = any(one.part == "pupil" for one in first.free)
            left = [one for one in unknowns if not (is_settled and isinstance(one, AllLeds))]
            problem = with_slow_phase(with_free_border(problem) or problem, may_curve=may_curve)
            self._start(problem, left, first.free)
            exposures = fourier(first.fit.problem.model).exposures
            self.fit = self.fit if exposures is None else exposed(self.fit, exposures)
            self.fit, self._rounds = self.fit.advanced(self.free), _WHOLE_ROUNDS
            self.fit = without_curvature(self.fit) if may_curve else self.fit
            self._refine()  # an empty middle shows nothing of the lens
        else:
            problem = _placed(problem, self._is_bright, self._is_used) if refine else problem
            if not problem.start_is_given:
                problem = problem.changed(start=problem.empty_beam)
            # A wrong pupil and a wrong array hide each other, so both are free from the start.
            self._start(problem, unknowns, [one for one in unknowns if one.is_routine])
            self._find_model(refine=refine)
        if any(one.part == "directions" for one in self.free):
            self.fit = without_tilt(self.fit)
        if may_curve:
            self.fit = without_curvature(self.fit)

    def _start(self, problem: Problem, unknowns: Sequence[Unknown], free: list[Unknown]) -> None:
        problem = with_free_border(problem) or problem
        super().__init__(problem, unknowns)
        self.free, self._rounds = free, _ROUNDS
        self._sweep(problem)

    def _sweep(self, problem: Problem) -> None:
        if not problem.start_is_given:
            problem = Trial(problem, with_probe=False).advanced(_SWEEPS).problem
        self.fit = SmoothFit.starting(problem, problem.start)

    def _find_model(self, *, refine: bool) -> None:
        # The array settles first: once dark frames have gained weight, it hardly moves.
        for _ in range(2):
            self.fit = self.fit.advanced(self.free)
            self.fit = without_tilt(self.fit) if refine else self.fit
        # Then anew, since the weights come from what sweeps leave unexplained of the stated noise.
        self._sweep(self.stated.under(self.fit.problem.optics))
        for _ in range(2):
            self.fit = evenly_noisy(self.fit).advanced(self.free)
            self.fit = without_tilt(self.fit) if refine else self.fit
        problem, state = self.fit.problem, self.fit.state
        # Every dark field has stray light, and no two LEDs are alike. But the dark frames'
        # brightness could make up for what the prior has dimmed, so that has to win a race.
        for unknown in self._unknowns:
            is_believed = not isinstance(unknown, AllLeds)
            if is_believed and unknown not in self.free and unknown.is_called_for(problem, state):
                self.free = unknown.added_to(self.free)
        self._refine()
        for unknown in [one for one in self.free if one.is_routine]:
            self._keep_if_needed(unknown)

    def _in_turn(self) -> Iterable[Unknown]:
        """All LEDs' brightness includes the bright frames'."""
        has_all = any(isinstance(one, AllLeds) for one in self.free)
        return [one for one in self._unknowns if not (has_all and isinstance(one, Brightness))]

    def _keep_if_needed(self, unknown: Unknown) -> None:
        """Go back to what was stated, if that is near and the change is not clearly better."""
        refined, free, stated = self.fit, self.free, fourier(self.stated.model)
        if unknown.change(self.stated.model, refined.problem.model) > _NEAR * unknown.least:
            return
        names = ("pupil", "probe_modes") if unknown.part == "pupil" else ("directions",)
        optics = fourier(refined.problem.model).changed(**{n: getattr(stated, n) for n in names})
        self.fit = replace(refined, problem=refined.problem.under(optics))
        self.free = [one for one in free if one is not unknown]
        self._settle()
        if self._is_won_by(refined, unknown):
            self.fit, self.free = refined, free

    def outcome(self) -> tuple[Problem, list[str]]:
        problem, doubts = super().outcome()
        free = tuple(one for one in self.free if one.part == "pupil")
        optics = fourier(problem.model)
        doubts += overlap_doubts(optics) + aperture_doubts(optics, self._is_bright, self._is_used)
        doubts += stray_light_doubts(optics, self._least_bright)
        return problem.changed(free=free), doubts


def _light_and_used(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's mean light, and whether it has any pixel to fit."""
    counts = frame_sums(problem.valid)
    light = frame_sums(problem.intensities * problem.valid) / np.maximum(counts, 1)
    return light, counts > 0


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
