"""The survey of Fourier ptychography: the array's place, the lens, and each LED's light.

Each view is first fitted to the inner LEDs, whose few frames hold the slow phase and show the array
and the lens, and then to all. A wide view is surveyed after its middle.
"""

from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from phaseless.checks.misfit import misfit_of
from phaseless.errors import FramesError
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.optics.scanning import in_smaller_pixels
from phaseless.solvers.border import framed, with_free_border
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import STEPS, SmoothFit
from phaseless.survey.calibration import Calibration
from phaseless.survey.contest import Contest, cleared_of_outliers
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.rule import beats
from phaseless.survey.trials import Trial

from .doubts import aperture_doubts, overlap_doubts, stray_light_doubts
from .frame_weights import evenly_noisy, exposed
from .half_lit import half_lit
from .illumination import bowl_error, with_stated_array, without_curvature, without_tilt
from .led_array import change_between, displaced
from .led_width import LED_WIDTH, has_wide_leds, shows_wide_leds, with_wide_leds
from .margin import with_double_margin
from .middle import middle_of, under_model_of
from .opaque import try_slow_phase_alone
from .optics import FourierPtychography, fourier
from .parameters import (
    APERTURE,
    BRIGHT_LEDS,
    DARK_LEDS,
    LED_ARRAY,
    PUPIL,
    STRAY_LIGHT,
    WIDEST_RADIUS,
)
from .placement import (
    SWEEPS,
    bright_field,
    has_unequal_leds,
    in_large_pixels,
    of_frames,
    placements,
)
from .report import fourier_report

_ROUNDS = 3
_WHOLE_STEPS = 8  # in a round for the inner LEDs, once the middle has shown the lens
_FIRST_GAIN = 1e-4  # as if bright frames had ten thousand photons a pixel
_INNER = 1.25  # apertures; the frames within show the slow phase
_TOO_NARROW = 0.5  # times the noise; first fits under the right aperture mostly left less
_WIDER, _FAR_OFF = 1.25, 0.04  # times the aperture, and of it
_NEAR = 3  # times what does no harm


class _Attempt(NamedTuple):
    start: Problem
    fit: SmoothFit
    free: list[Parameter]


class LedMicroscope(Instrument[FourierPtychography]):
    def unusable(self, frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, str] | None:
        bright = self.stated.bright_frames
        if not frames[bright].any(where=valid[bright]):
            raise FramesError(
                "The frames of all LEDs within the aperture are empty. Check the order of the LEDs."
            )
        return half_lit(self.stated, frames, valid)

    def started(self, problem: Problem) -> Problem:
        scatter = problem.model.noise_floor
        if not scatter.variance(problem.level):
            scatter = PoissonGaussian(_FIRST_GAIN * problem.power, 0.0)
        self._bright_field = bright_field(problem)
        return problem.changed(model=replace(problem.model, scatter=scatter))

    def followed(self, problem: Problem, known: Calibration) -> Contest:
        problem = framed(problem)
        problem = problem.under(fourier(problem.model).changed(exposures=None))
        self._bright_field = bright_field(problem)
        contest = self._with_known_lens(problem, known)
        if middle_of(problem) is None:  # as it would on its own
            contest.is_brief = True
            contest.settle()
        return contest

    def smaller(self, problem: Problem) -> Reduction | None:
        middle = middle_of(problem)
        return None if middle is None else Reduction(middle, partial(self._enlarged, problem))

    def searched(self, problem: Problem) -> Contest:
        placed = placements(problem) if self.refine else [problem]
        unturned, *_ = attempts = [self._first_fit(one) for one in placed]
        best = reduce(_better, attempts)
        if len(placed) > 1:  # no placement fitted clearly, so the lens may be far off
            is_turned, best = best is not unturned, self._with_aperture_found(best)
            if is_turned and misfit_of(best.fit.problem):  # a wrong turn can hide a wrong lens
                best = _better(self._with_aperture_found(unturned), best)
        _, fit, free = best
        if self.refine and self.stated.led_width is None and shows_wide_leds(fit):
            fit, free = self._with_wide_leds(problem, fit) or (fit, free)
        # A dark frame's brightness cannot be told until its stray light is known.
        fit, free = self._with_those_called_for(
            evenly_noisy(fit), free, [STRAY_LIGHT, BRIGHT_LEDS, DARK_LEDS]
        )
        contest = _contest(problem, evenly_noisy(fit).advanced(free), free)
        is_last = problem.optics.frames_shape == self.stated.frames_shape  # no larger view follows
        if is_last:
            contest.settle()
        if 0 < APERTURE.change(problem.model, contest.fit.problem.model) < _NEAR * APERTURE.least:
            fit, stated = contest.fit, self.stated.numerical_aperture
            optics = fourier(fit.problem.model).changed(numerical_aperture=stated)
            contest.free = [one for one in free if one is not APERTURE]
            fit = replace(fit, problem=fit.problem.under(optics))
            contest.fit = fit.advanced(contest.free) if is_last else fit
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        try_slow_phase_alone(contest)
        if self._may_curve(contest.fit.problem):
            contest.fit = without_curvature(contest.fit)
            contest.errors["bowl"] = bowl_error(contest.fit)
        contest.fit = self._untilted(contest.fit)
        if self.refine and self.known is None:
            self._return_to_stated(contest)
        elif self.refine and LED_ARRAY not in contest.free:  # as for the first item
            contest.fit = with_stated_array(contest.fit, self.stated.directions, np.inf)
        if middle_of(framed(contest.fit.problem)) is None:
            contest.fit = with_double_margin(contest.fit)
            contest.settle()
            if LED_ARRAY in contest.free:  # the margin must follow the first, large removal
                contest.fit = without_tilt(without_tilt(contest.fit).advanced(contest.free))
        optics, (is_bright, is_used, least) = fourier(contest.fit.problem.model), self._bright_field
        doubts = overlap_doubts(optics) + aperture_doubts(optics, is_bright, is_used)
        return doubts + stray_light_doubts(optics, least)

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return fourier_report(self.stated, fourier(problem.model), unit, frames)

    def _first_fit(self, problem: Problem) -> _Attempt:
        # A wrong pupil and a wrong array hide each other, so both are free from the start.
        free = [LED_ARRAY, PUPIL, APERTURE] * self.refine
        fit = _swept(self._from_inner_leds(problem, free, may_curve=False))
        return _Attempt(
            problem, *self._with_those_called_for(fit, free, [STRAY_LIGHT, BRIGHT_LEDS])
        )

    def _with_aperture_found(self, best: _Attempt) -> _Attempt:
        """Small steps narrow an aperture but hardly widen it, and a wrong one bends the phase."""

        def afresh(radius: np.ndarray) -> _Attempt:
            model = best.start.model.with_value("radius", radius.clip(max=WIDEST_RADIUS))
            return self._first_fit(best.start.changed(model=model))

        # Frames that barely overlap fit any wider aperture better, for its freedom alone.
        if misfit_of(best.fit.problem) > _TOO_NARROW and not overlap_doubts(self.stated):
            best = _better(best, afresh(_WIDER * best.start.model.value("radius")))
        found = fourier(best.fit.problem.model)
        is_sound = not (overlap_doubts(found) or aperture_doubts(found, *self._bright_field[:2]))
        if is_sound and APERTURE.change(best.start.model, best.fit.problem.model) > _FAR_OFF:
            best = _better(afresh(best.fit.problem.model.value("radius")), best)
        return best

    def _with_wide_leds(
        self, problem: Problem, fit: SmoothFit
    ) -> tuple[SmoothFit, list[Parameter]] | None:
        """Afresh, since the slow phase and the lens have stood in for the width in the `fit`."""
        placed = fourier(problem.model).changed(directions=fourier(fit.problem.model).directions)
        _, rival, free = self._first_fit(with_wide_leds(problem.under(placed)))
        rival = rival.advanced(free := [*free, LED_WIDTH])
        return (rival, free) if has_wide_leds(rival) and not beats(fit, rival) else None

    def _with_those_called_for(
        self, fit: SmoothFit, free: list[Parameter], offered: list[Parameter]
    ) -> tuple[SmoothFit, list[Parameter]]:
        """After a round with the `free` parameters, and those `offered` that the residuals show."""
        free = fit.called_for(offered, free)
        return self._untilted(fit.advanced(free)), free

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
        return self._with_known_lens(problem, Calibration.of(middle), whole)

    def _with_known_lens(
        self, problem: Problem, known: Calibration, stated: Problem | None = None
    ) -> Contest:
        free, may_curve = [LED_ARRAY] * self.refine, self._may_curve(problem)
        fit = _swept(self._from_inner_leds(problem, free, may_curve=may_curve))
        if (exposures := fourier(known.model).exposures) is not None:
            fit = exposed(fit, exposures)
        # Where an object is dark, sweeps leave a random phase, which would widen its law.
        fit, free = replace(fit, laws=known.laws), [*known.free]
        return _contest(stated or problem, fit.advanced(free), free)

    def _from_inner_leds(
        self, problem: Problem, free: list[Parameter], *, may_curve: bool
    ) -> Problem:
        """The problem with a free border, and with the start and the optics that they give."""
        problem = problem if problem.start_is_given else problem.changed(start=problem.empty_beam)
        problem = with_free_border(problem) or problem
        optics = fourier(problem.model)
        frames = np.flatnonzero(np.hypot(*optics.directions.T) < _INNER * optics.numerical_aperture)
        inner = of_frames(problem, frames)
        inner = inner if problem.has_images else in_large_pixels(inner)
        # Coarse pixels barely show the phase's sign, and sweeps would settle it patch by patch.
        fit = _swept(inner) if optics.subpixels == 1 else SmoothFit.starting(inner, inner.start)
        # Unequal LEDs would outweigh a faint object's contrast, and push the array off its place.
        own = free + [BRIGHT_LEDS] * (PUPIL in free and has_unequal_leds(problem))
        for _ in range(_ROUNDS):
            fit = self._untilted(fit.advanced(own, STEPS if PUPIL in free else _WHOLE_STEPS))
            fit = without_curvature(fit) if may_curve else fit
        found = fourier(fit.problem.model)
        change = change_between(optics.directions[frames], found.directions)
        directions = displaced(optics.directions, change) if free else optics.directions
        scale = np.divide(found.field_shape, optics.field_shape)
        start = in_smaller_pixels(fit.polar.field, scale, optics.field_shape)
        found = found.changed(
            directions=directions, stray_light=optics.stray_light, upsampling=optics.upsampling
        )
        return problem.under(found).changed(
            start=problem.start if problem.start_is_given else start
        )

    def _untilted(self, fit: SmoothFit) -> SmoothFit:
        return without_tilt(fit) if self.refine else fit

    def _may_curve(self, problem: Problem) -> bool:
        known = self.stated if self.known is None else fourier(self.known.model)
        return self.refine and known.curvature is None and not problem.has_images


def _better(leader: _Attempt, rival: _Attempt) -> _Attempt:
    return rival if beats(rival.fit, leader.fit) else leader


def _contest(stated: Problem, fit: SmoothFit, free: list[Parameter]) -> Contest:
    margin = fourier(fit.problem.model).margin  # models are compared on one grid
    stated = stated.under(fourier(stated.model).with_margin(margin))
    return Contest(stated, cleared_of_outliers(fit), [], free=free, rounds=_ROUNDS)


def _swept(problem: Problem) -> SmoothFit:
    if not problem.start_is_given:
        problem = Trial(problem, with_probe=False).advanced(SWEEPS).problem
    return SmoothFit.starting(problem, problem.start)
