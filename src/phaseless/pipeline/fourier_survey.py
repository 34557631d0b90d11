"""The survey of Fourier ptychography: the array's place, the lens, and each frame's noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseless.backend import like, single
from phaseless.checks.diversity import aperture_doubts, overlap_doubts
from phaseless.likelihood import frame_sums
from phaseless.noise import PoissonGaussian
from phaseless.optics import FourierPtychography
from phaseless.optics.led_array import moved
from phaseless.optics.orientation import AXES
from phaseless.problem import Problem
from phaseless.solvers.border import with_free_border
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.unknowns import Unknown
from phaseless.unknowns.pupil import fourier

from .rivals import Rivals
from .trials import Trial, best_of

_SWEEPS, _ROUNDS = 6, 3
_FIRST_GAIN = 1e-4  # as if bright frames had ten thousand photons a pixel
_NEAR = 3  # times what does no harm
_INNER = 1.6  # apertures; the frames within that decide which way round the array lies
_DARK = 0.25  # of the bright frames' light
_UNEVEN = 2.0  # the least ratio to the bright frames' scatter that is taken for a real one


class FourierSurvey(Rivals):
    _least_lead = 2.0  # the evidence is rough where most pixels are dark

    def __init__(self, problem: Problem, unknowns: Sequence[Unknown], *, refine: bool) -> None:
        scatter = problem.model.noise_floor
        if not scatter.variance(problem.level):
            scatter = PoissonGaussian(_FIRST_GAIN * problem.power, 0.0)
        problem = problem.changed(model=replace(problem.model, scatter=scatter))
        self._is_bright, self._is_used = _bright_and_used(problem)
        problem = _placed(problem, self._is_bright, self._is_used) if refine else problem
        problem = with_free_border(problem) or problem
        super().__init__(problem, unknowns)
        if not problem.start_is_given:
            flat = problem.changed(start=problem.empty_beam)
            problem = Trial(flat, with_probe=False).advanced(_SWEEPS).problem
        # A wrong pupil and a wrong array hide each other, so both are free from the start.
        self.free, self._rounds = [one for one in unknowns if one.is_routine], _ROUNDS
        self.fit = SmoothFit.starting(problem, problem.start)
        for _ in range(2):
            self.fit = _evenly_noisy(self.fit).advanced(self.free)
            self.fit = _without_tilt(self.fit) if refine else self.fit
        self._refine()
        for unknown in [one for one in self.free if one.is_routine]:
            self._keep_if_needed(unknown)
        if any(one.part == "directions" for one in self.free):
            self.fit = _without_tilt(self.fit)

    def _keep_if_needed(self, unknown: Unknown) -> None:
        """Go back to what was stated, if that is near and the change is not clearly better."""
        refined, free, stated = self.fit, self.free, fourier(self.stated.model)
        if unknown.change(self.stated.model, refined.problem.model) > _NEAR * unknown.least:
            return
        names = {"pupil": ("pupil", "probe_modes"), "directions": ("directions",)}[
            str(unknown.part)
        ]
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
        return problem.changed(free=free), doubts


def _evenly_noisy(fit: SmoothFit) -> SmoothFit:
    """With each frame scaled so that all scatter alike, as before their exposures were merged."""
    problem, light, optics = fit.problem, fit.state.light, fourier(fit.problem.model)
    used, last = problem.valid | problem.data.validation, optics.exposures
    last = np.ones(len(light)) if last is None else last
    expected = frame_sums(problem.deviance.variance(light) * used) / problem.deviance.gain
    gains = frame_sums((problem.intensities - light) ** 2 * used) / (expected + 1e-30) / last
    typical = np.median(gains[optics.bright_frames])
    exposures = typical / gains.clip(min=1e-6 * typical)
    # A frame gains weight only if its noise is not known, and by less, as much of it is misfit.
    is_known = problem.model.noise_is_stated or not problem.model.detector.has_offset
    exposures = np.where(exposures > 1, exposures ** (0 if is_known else 0.5), exposures)
    exposures[(abs(np.log(exposures)) < np.log(_UNEVEN)) | (expected == 0)] = 1
    if np.array_equal(exposures, last):
        return fit
    readings = problem.data.readings * like(single((exposures / last)[:, None, None]), light)
    problem = problem.changed(data=replace(problem.data, readings=readings))
    return SmoothFit.resuming(
        problem.under(optics.changed(exposures=exposures)), fit.polar, fit.laws
    )


def _without_tilt(fit: SmoothFit) -> SmoothFit:
    """With the tilt of the phase turned into a shift of the array, which is far likelier."""
    optics = fourier(fit.problem.model)
    slopes, polar = fit.polar.levelled(optics.view)
    shift = slopes / (2 * np.pi) * optics.wavelength / optics.field_pixel
    optics = optics.changed(directions=optics.directions + shift)
    return replace(fit, problem=fit.problem.under(optics), polar=polar)


def _bright_and_used(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Which frames are bright, and which have any pixel to fit."""
    counts = frame_sums(problem.valid)
    light = frame_sums(problem.intensities * problem.valid) / np.maximum(counts, 1)
    return light > _DARK * np.median(np.sort(light)[-3:]), counts > 0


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
