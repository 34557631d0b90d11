"""The survey of Fourier ptychography: the array's place, the lens, and each frame's noise."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from scipy import ndimage

from phaseless.backend import dct2, like, single, to_numpy
from phaseless.checks.diversity import aperture_doubts, overlap_doubts, stray_light_doubts
from phaseless.checks.misfit import misfit_of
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

_SWEEPS, _ROUNDS, _WHOLE_ROUNDS = 6, 4, 2
_MIDDLE, _MIDDLE_WIDTHS = 56, 16  # the least pixels, and widths of the point-spread function
_FIRST_GAIN = 1e-4  # as if bright frames had ten thousand photons a pixel
_NEAR = 3  # times what does no harm
_INNER = 1.6  # apertures; the frames within that decide which way round the array lies
_LOWEST = 0.03  # metres from an LED array to the object
_STANDS_OUT = 3  # times the rest of the slow phase
_DARK = 0.25  # of the bright frames' light
# A misfit does not average out, so it counts as this many times as much noise. With less, the
# inner dark frames outweighed the bright ones, and results changed with the dose.
_MISFIT_WEIGHT = 100
_UNEVEN = 2.0  # the least ratio to the bright frames' scatter that is taken for a real one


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
        if (middle := _middle(problem)) is not None:
            first = FourierSurvey(middle, unknowns, refine=refine)
            problem = _under_model_of(first.fit.problem, first.free, problem)
            self._start(problem, unknowns, first.free)
            exposures = fourier(first.fit.problem.model).exposures
            self.fit = self.fit if exposures is None else _exposed(self.fit, exposures)
            self.fit, self._rounds = self.fit.advanced(self.free), _WHOLE_ROUNDS
            self.fit = _without_curvature(self.fit) if may_curve else self.fit
            self._settle()
        else:
            problem = _placed(problem, self._is_bright, self._is_used) if refine else problem
            # A wrong pupil and a wrong array hide each other, so both are free from the start.
            self._start(problem, unknowns, [one for one in unknowns if one.is_routine])
            self._find_model(refine=refine)
        if any(one.part == "directions" for one in self.free):
            self.fit = _without_tilt(self.fit)
        if may_curve:
            self.fit = _without_curvature(self.fit)

    def _start(self, problem: Problem, unknowns: Sequence[Unknown], free: list[Unknown]) -> None:
        problem = with_free_border(problem) or problem
        super().__init__(problem, unknowns)
        if not problem.start_is_given:
            flat = problem.changed(start=problem.empty_beam)
            problem = Trial(flat, with_probe=False).advanced(_SWEEPS).problem
        self.fit = SmoothFit.starting(problem, problem.start)
        self.free, self._rounds = free, _ROUNDS

    def _find_model(self, *, refine: bool) -> None:
        for _ in range(2):
            self.fit = _evenly_noisy(self.fit).advanced(self.free)
            self.fit = _without_tilt(self.fit) if refine else self.fit
        problem, state = self.fit.problem, self.fit.state
        # No two LEDs are alike, so where a misfit outweighs the noise it takes no race to see that.
        if misfit_of(problem) > 1:
            others = [one for one in self._unknowns if one not in self.free]
            self.free += [one for one in others if one.is_called_for(problem, state)]
        self._refine()
        for unknown in [one for one in self.free if one.is_routine]:
            self._keep_if_needed(unknown)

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


def _evenly_noisy(fit: SmoothFit) -> SmoothFit:
    """With each frame scaled so that all scatter alike, as before their exposures were merged."""
    problem, light, optics = fit.problem, fit.state.light, fourier(fit.problem.model)
    used, last = problem.valid | problem.data.validation, optics.exposures
    last = np.ones(len(light)) if last is None else last
    residuals = (problem.intensities - light) * used / problem.deviance.variance(light) ** 0.5
    counts, chequer = frame_sums(used), residuals[:, 1:] - residuals[:, :-1]
    chequer = (chequer[..., 1:] - chequer[..., :-1]) / 2
    total, white = (
        frame_sums(one * one) / counts.clip(min=1) / last for one in (residuals, chequer)
    )
    typical = np.median(total[optics.bright_frames])
    # Only noise costs a frame its weight. Those with most misfit, at the aperture's edge, also tell
    # most of the slow phase.
    exposures = typical / white.clip(min=typical)
    if problem.model.detector.has_offset and not problem.model.noise_is_stated:
        # A frame gains weight only if its noise is not known, and if it has little misfit too.
        scatter = white + _MISFIT_WEIGHT * (total - white).clip(min=0)
        exposures *= typical / scatter.clip(1e-6 * typical, typical)
    exposures[(abs(np.log(exposures)) < np.log(_UNEVEN)) | (counts == 0)] = 1
    return fit if np.array_equal(exposures, last) else _exposed(fit, exposures)


def _exposed(fit: SmoothFit, exposures: np.ndarray) -> SmoothFit:
    problem, optics = fit.problem, fourier(fit.problem.model)
    factors = exposures / (1 if optics.exposures is None else optics.exposures)
    readings = problem.data.readings * like(single(factors[:, None, None]), problem.valid)
    problem = problem.changed(data=replace(problem.data, readings=readings))
    return SmoothFit.resuming(
        problem.under(optics.changed(exposures=exposures)), fit.polar, fit.laws
    )


def _middle(problem: Problem) -> Problem | None:
    """A part of a wide view, which has the same lens and array. None if it would save little."""
    optics, shape = fourier(problem.model), problem.optics.frames_shape[1:]
    side = max(_MIDDLE, ceil(_MIDDLE_WIDTHS / optics.radius))
    if min(shape) < 1.5 * side or problem.has_images:
        return None
    top, left = ((length - side) // 2 for length in shape)
    window = np.s_[:, top : top + side, left : left + side]
    part = replace(problem, data=problem.data.part(window)).under(optics.with_shape((side, side)))
    return part.changed(start=part.empty_beam)


def _under_model_of(part: Problem, free: list[Unknown], problem: Problem) -> Problem:
    """The whole `problem` with what was found in its `_middle`."""
    found = fourier(part.model).changed(exposures=None)  # which would throw the sweeps off
    found = found.framed().with_shape(problem.optics.frames_shape[1:])
    if not any(one.part == "pupil" for one in free):  # as stated, to the last bit
        stated = fourier(problem.model)
        found = found.changed(pupil=stated.pupil, probe_modes=stated.probe_modes)
    return problem.changed(model=replace(part.model, optics=found.moved(problem.valid)))


def _without_tilt(fit: SmoothFit) -> SmoothFit:
    """With the tilt of the phase turned into a shift of the array, which is far likelier."""
    optics = fourier(fit.problem.model)
    slopes, polar = fit.polar.levelled(optics.view)
    shift = slopes / (2 * np.pi) * optics.wavelength / optics.field_pixel
    optics = optics.changed(directions=optics.directions + shift)
    return replace(fit, problem=fit.problem.under(optics), polar=polar)


def _without_curvature(fit: SmoothFit) -> SmoothFit:
    """With a bowl of phase given to the LEDs' waves, if it could be theirs and stands out."""
    optics, view = fourier(fit.problem.model), fit.problem.optics.view
    phase, sphere = to_numpy(dct2(fit.polar.phase, inverse=True))[view], optics.spherical_phase
    basis = np.stack([sphere[view], *np.indices(phase.shape), np.ones(phase.shape)], axis=-1)
    sizes = np.linalg.lstsq(basis.reshape(-1, 4), phase.ravel(), rcond=None)[0]
    slow = ndimage.uniform_filter(phase - basis @ sizes, min(phase.shape) // 4)
    curvature = (optics.curvature or 0) + float(sizes[0])
    if not (
        0 < curvature < 1 / _LOWEST and curvature * sphere[view].std() > _STANDS_OUT * slow.std()
    ):
        return fit
    optics, polar = optics.changed(curvature=curvature), fit.polar.less_phase(sizes[0] * sphere)
    return SmoothFit.resuming(fit.problem.under(optics), polar)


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
