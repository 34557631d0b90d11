"""The survey of a ptychographic scan: its orientation, its probe and its positions."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from phaseless.backend import like, to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.model.background import BACKGROUND
from phaseless.model.brightness import BRIGHTNESS
from phaseless.model.likelihood import frame_sums
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem
from phaseless.solvers.border import with_free_border
from phaseless.solvers.gradient import is_large
from phaseless.solvers.polar import Polar
from phaseless.solvers.search import TRIAL_ROUNDS, roughly_converged
from phaseless.solvers.smooth_fit import STEPS, SmoothFit
from phaseless.survey.calibration import Calibration
from phaseless.survey.choices import Choice, detector_choices
from phaseless.survey.contest import Contest, cleared_of_outliers, either_kind
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.rule import Rule

from .cropping import Crop
from .doubts import diversity_doubts, link_doubts, position_doubts
from .fading import try_fading
from .gauge import aligned_with, in_standard_form, orthogonal
from .haze import HAZE, with_first_haze
from .lattice import less_affine
from .middle import fits_as_well, middle_frames, part_of, under_model_of, within_reach
from .modes import add_modes
from .optics import Ptychography, ptychography
from .pointing import (
    POINTING,
    descan_error,
    may_have_descan,
    pattern_centres,
    pointing_error,
    with_descan,
)
from .positions import (
    DISTORTION,
    GEOMETRY,
    ROTATION,
    distortion_error,
    has_drifted,
    is_jitter,
    is_stretched,
    jitter,
    rotated,
)
from .probe import FOR_PROBE, PROBE
from .report import scan_report
from .specks import try_sweeps
from .start import started, swept
from .thickness import is_too_thick
from .twin import sign_of_matter, twin_note, twin_of

_SWEEPS = 10
_FIRST_STEPS = 6  # of a round without the probe, which an even field says nothing of
_MIDDLE = 49  # frames, at least
# The evidence is rough where most pixels are dark. And under a misfit any freedom helps a little:
# on measured scans, needless parameters took up to 15% off it.
_LEAST_SHARE = 0.2
RULE = Rule(least_lead=1.0, least_share=_LEAST_SHARE)
_FOR_HAZE = Choice(HAZE)
_TOO_THICK = "The sample is thicker than the depth of focus. Give its `thickness=...`."


class PtychographicScan(Instrument[Ptychography]):
    _is_stretched = False
    _twin_note: str | None = None
    """How the twin was settled, if the positions were free to turn with it."""

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> Ptychography:
        return self.stated.with_first_probe(frames, valid)

    def started(self, problem: Problem) -> Problem:
        if self.refine:  # a stated haze is that of another dose
            problem = problem.under(ptychography(problem.model).changed(stray_light=None))
        if self.refine and may_have_descan(self.stated):
            frames, valid = map(to_numpy, (problem.intensities, problem.with_all_pixels.valid))
            centres = pattern_centres(frames, valid)
            problem = problem.under(with_descan(ptychography(problem.model), centres))
        problem = started(problem, is_blind=self.stated.is_blind, may_turn=self.refine)
        found = problem.model.value("places")
        before, after = (np.hypot(*(one - one[0]).T) for one in (self.stated.positions, found))
        self._is_stretched = not np.allclose(before, after, atol=1e-3)
        return within_reach(with_free_border(problem) or problem)

    def followed(self, problem: Problem, known: Calibration) -> Contest:
        """Each scan has a jitter and a pointing of its own."""
        optics, stated = ptychography(problem.model), self.stated.positions
        optics = optics.with_places(optics.positions - less_affine(optics.positions, stated))
        pointing = optics.value("pointing")
        optics = optics.with_value("pointing", pointing - less_affine(pointing, stated))
        problem = within_reach(problem.under(optics))
        problem = problem if problem.start_is_given else problem.changed(start=problem.empty_beam)
        contest = self._with_known_probe(problem, problem, [*known.free], TRIAL_ROUNDS)
        contest.errors = dict(known.errors)
        return contest

    def _with_known_probe(
        self,
        whole: Problem,
        problem: Problem,
        free: list[Parameter],
        rounds: int,
        *,
        absorbing: bool = False,
    ) -> Contest:
        field = swept(problem, _SWEEPS // 2, with_probe=False).start
        start = SmoothFit.starting(problem, field, absorbing=absorbing)
        choices = self.choices(whole)
        # The jitter has a number for each frame, so that of other frames does not serve.
        own = [one.parameter for one in choices if is_jitter(one.parameter)]
        free = [own[0] if is_jitter(one) else one for one in free]
        fit = roughly_converged(start.advanced(steps=_FIRST_STEPS), rounds, free)
        return Contest(whole, cleared_of_outliers(fit), choices, RULE, free, rounds)

    def choices(self, problem: Problem) -> list[Choice]:
        if not self.refine:
            return detector_choices(problem)
        return [
            *detector_choices(problem),
            Choice(self._geometry, test=is_stretched),
            Choice(jitter(problem.model.value("places"))),
            *[Choice(POINTING)]
            * (problem.optics.is_scanned and not problem.optics.is_bright_field),
            FOR_PROBE,
            *[_FOR_HAZE] * problem.optics.is_scanned,
        ]

    def smaller(self, problem: Problem) -> Reduction | None:
        if problem.has_images:
            return None
        may_crop = self.stated.is_blind and not self.stated.is_bright_field
        is_whole = problem.optics.frames_shape == self.stated.frames_shape
        if may_crop and is_whole and (crop := Crop.around_light(problem)):
            return Reduction(crop.problem(), partial(_uncropped, crop))
        frames = middle_frames(problem, _MIDDLE, self.stated.frames_shape[1:])
        if problem.optics.frames_shape[0] < 2 * len(frames):
            return None
        return Reduction(part_of(problem, frames), partial(self._enlarged, problem, frames))

    def searched(self, problem: Problem) -> Contest:
        if self.stated.is_blind:
            contest = self._with_probe_found(problem)
        else:
            fit, ties = either_kind(problem)
            contest = Contest(problem, fit, self.choices(problem), RULE, ties=ties)
            try_sweeps(contest)
            contest.search()
        self._free_geometry(contest)
        self._free_rotation(contest)
        may_add_modes = (self.refine or self.stated.is_blind) and problem.optics.is_scanned
        if self.stated.modes or may_add_modes:
            add_modes(contest, self.stated.modes)
            self._free_geometry(contest)
        if (
            self.refine
            and problem.optics.is_scanned
            and not (self.stated.is_thick or problem.is_real or problem.material)
        ):
            self.doubts += [_TOO_THICK] * is_too_thick(contest.fit, contest.free)
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        is_thin = contest.fit.polar.field.ndim == 2
        if is_thin:
            self._free_drift(contest)
        if is_thin and self.refine and not self.stated.is_blind:  # or the tilt is open anyway
            try_fading(contest)
        if is_thin and PROBE in contest.free:
            contest.fit = self._standardised(contest)
        fit, problem = contest.fit, contest.fit.problem
        optics, stated = ptychography(problem.model), contest.stated.model.value("places")
        if POINTING in contest.free:
            contest.errors["pointing"] = pointing_error(optics)
        if is_thin and may_have_descan(optics):
            phase = to_numpy(fit.polar.unwrapped)
            contest.errors["descan"] = descan_error(self.stated, optics, phase)
        if PROBE in contest.free and any(map(is_jitter, contest.free)):
            field = to_numpy(fit.field)
            contest.errors["positions"] = distortion_error(stated, optics, field)
        doubts = position_doubts(stated, optics.positions)
        if not problem.is_real:
            used = optics.select(frame_sums(problem.valid) > 0)
            doubts += link_doubts(used, to_numpy(problem.confine(fit.field)))
        if PROBE in contest.free:
            doubts += diversity_doubts(optics, stated, to_numpy(fit.state.light))
        return doubts

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        twin = self._twin_note or twin_note(self.stated.radiation, None)
        return scan_report(self.stated, problem, unit, twin, names_haze=self.refine)

    def _with_probe_found(self, stated: Problem) -> Contest:
        problem, choices, free = (
            swept(stated, _SWEEPS, with_probe=True),
            self.choices(stated),
            [PROBE],
        )
        if _FOR_HAZE in choices:
            problem, free = with_first_haze(problem), [*free, HAZE]
        free += [BACKGROUND] * bool(problem.model.detector.background)
        free += [self._geometry] * self._is_stretched  # the shadows have measured that only roughly
        fit = SmoothFit.starting(problem, problem.start).advanced(steps=_FIRST_STEPS)
        contest = Contest(stated, fit, choices, RULE, free, TRIAL_ROUNDS)
        if len(stated.valid) < len(self.stated.positions):  # all frames will go on with it
            contest.fit = cleared_of_outliers(roughly_converged(fit, TRIAL_ROUNDS, free))
            brief = replace(contest, rounds=1)
            race(brief, choices)
            return replace(brief, rounds=TRIAL_ROUNDS)
        contest.settle()
        has_haze = ptychography(contest.fit.problem.model).stray_light is not None
        if not race(contest, choices) and (has_haze or not contest.fit.has_converged):
            # Haze and probe trade along a narrow valley, which L-BFGS follows only in a long run.
            contest.fit = contest.fit.advanced(contest.free, 3 * STEPS)
            contest.settle()
        return contest

    def _enlarged(self, whole: Problem, frames: np.ndarray, middle: Contest) -> Contest:
        """With the model and the free parameters of the `middle`, which has those `frames`."""
        problem = under_model_of(middle.fit.problem, middle.stated, frames, whole)
        absorbing = middle.fit.mostly_absorbs
        contest = self._with_known_probe(
            whole, problem, middle.free, middle.rounds, absorbing=absorbing
        )
        contest.errors, choices = middle.errors, contest.choices
        if not fits_as_well(contest.fit, frames):
            race(contest, choices)
        elif not contest.fit.problem.has_misfit:
            # The rest have lost in the middle. But in low light a dimmer frame hides in the noise.
            race(contest, [one for one in choices if one.parameter is BRIGHTNESS])
        is_worse = contest.fit.problem.has_misfit and not middle.fit.problem.has_misfit
        if is_worse and not self.stated.is_blind:
            contest.choices = choices
            try_sweeps(contest)
            contest.search()
        self._free_geometry(contest)
        return contest

    @property
    def _geometry(self) -> Parameter:
        return DISTORTION if self.stated.is_blind and self.stated.is_bright_field else GEOMETRY

    def _free_geometry(self, contest: Contest) -> None:
        """Positions that are each off have a wrong scale and rotation too.

        Model error would bias those, so they stay fixed while any remains.
        """
        is_due = any(map(is_jitter, contest.free)) and self._geometry not in contest.free
        if is_due and not misfit_of(contest.fit.problem):
            contest.free.append(self._geometry)
            contest.settle()

    def _free_rotation(self, contest: Contest) -> None:
        """If a nearly sound fit shows one. It mends too little of the scatter for the rule."""
        problem = contest.fit.problem
        is_open = self.refine and problem.optics.is_scanned and self._geometry not in contest.free
        if is_open and not misfit_of(problem) and (rival := rotated(contest.fit, contest.free)):
            contest.fit, contest.free = rival, [*contest.free, ROTATION]
            contest.settle()

    def _free_drift(self, contest: Contest) -> None:
        """The same for a slight, smooth drift. It would triple a large scan's time."""
        problem, is_free = contest.fit.problem, any(map(is_jitter, contest.free))
        is_open = self.refine and problem.optics.is_scanned and not (is_free or is_large(problem))
        if is_open and not misfit_of(problem) and has_drifted(problem, contest.fit.state):
            contest.free.append(jitter(contest.stated.model.value("places")))
            contest.fit = contest.fit.advanced(contest.free, 3 * STEPS)
            contest.settle()

    def _is_twin(self, optics: Ptychography, field: np.ndarray) -> bool:
        sign = sign_of_matter(optics, field)
        self._twin_note = twin_note(optics.radiation, sign)
        return sign == -1

    def _standardised(self, contest: Contest) -> SmoothFit:
        """Settle what a free probe leaves open: the mix of its modes, its scale, tilt and place."""
        problem, field = contest.fit.problem, contest.fit.polar.field
        optics, moved = ptychography(problem.model), to_numpy(field)
        optics = optics.with_probe(orthogonal(optics.probe_modes))
        # Images that the user gave fix the object's place, and a real object has no tilt.
        is_free = not (problem.support_is_given or problem.empty is not None or problem.is_real)
        is_twin = False
        if is_free and self.stated.is_blind:
            optics, moved = in_standard_form(optics, moved)
            if self.refine and not problem.has_images and not optics.is_bright_field:
                is_twin = self._is_twin(optics, moved)
                optics, moved = twin_of(optics, moved) if is_twin else (optics, moved)
        elif is_free:
            optics, moved = aligned_with(ptychography(contest.stated.model), optics, moved)
        problem = problem.under(optics)
        problem = within_reach(problem) if is_twin else problem
        return replace(
            contest.fit, problem=problem, polar=Polar.unwrapping(problem, like(moved, field))
        )


def _uncropped(crop: Crop, cropped: Contest) -> Contest:
    """The method's own rounds add what little the smaller pixels hold."""
    problem = crop.uncropped(cropped.fit.problem.model, cropped.fit.polar.field)
    fit = cleared_of_outliers(SmoothFit.starting(problem, problem.start))
    return replace(cropped, stated=crop.whole, fit=fit, ties=[])


def race(contest: Contest, choices: list[Choice]) -> bool:
    """Whether any of the `choices` was taken."""
    contest.choices = [one for one in choices if _could_win(contest.fit, one.parameter)]
    return contest.race_choices()


def _could_win(fit: SmoothFit, parameter: Parameter) -> bool:
    """Whether a Newton step in the parameter removes half the share of misfit that the rule asks.

    Where only noise is left, unseen pixels exceed their due χ² by the count of fitted numbers.
    """
    problem = fit.problem
    if misfit_of(problem) or parameter.name not in ("places", "pointing", "brightness"):
        return True
    basis = parameter.basis(problem, fit.state)
    gain = basis.newton @ basis.newton - basis.freedom
    return bool(gain > _LEAST_SHARE / 2 * (fit.freedom + problem.model.freedom))
