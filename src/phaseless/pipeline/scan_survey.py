"""The survey of a ptychographic scan: its orientation, its probe and the probe's modes."""

from collections.abc import Iterable
from dataclasses import replace
from math import hypot
from typing import Self, cast

import numpy as np

from phaseless.backend import Array, like, to_numpy
from phaseless.checks.diversity import diversity_doubts, link_doubts, position_doubts
from phaseless.checks.misfit import misfit_of
from phaseless.likelihood import frame_sums
from phaseless.model import Model
from phaseless.optics import Optics, Ptychography
from phaseless.optics.gauge import aligned_with, in_standard_form, mode_shares, orthogonal
from phaseless.optics.ptychography import MOST_MODES
from phaseless.optics.zero_frequency import mean_slopes
from phaseless.prediction import CLEARLY, advantage
from phaseless.problem import Problem
from phaseless.solvers.border import with_free_border
from phaseless.solvers.polar import Polar, phase_difference
from phaseless.solvers.search import TRIAL_ROUNDS, beats, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.unknowns import BACKGROUND, Haze, Probe, ScanGeometry, Unknown, unknowns_of
from phaseless.unknowns.brightness import Brightness
from phaseless.unknowns.modes import AnotherMode, with_another_mode
from phaseless.unknowns.probe import ptychography

from .rivals import Rivals, either_kind
from .scan_middle import fits_as_well, middle_frames, part_of, under_model_of, within_reach
from .scan_start import started, swept
from .trials import Trial

_SWEEPS, _SWEEPS_TO_FIT = 10, 60
_MIDDLE = 64  # frames, at least
_FAIR_SHARE = 0.2  # of the misfit; on measured scans, needless unknowns took up to 15% off it
_CLOSER = 0.9  # of the fitted pixels' squared errors; chance took up to 3% off them
_WORTH_ANOTHER = 0.85  # of the scatter; a mode that leaves more is the last to be tried,
_STRONG_MODE = 0.1  # unless it holds this much light: a source's width gives one for each axis


def scan_survey(problem: Problem, stated: Optics, *, refine: bool) -> "ScanSurvey":
    """Of a long scan, rival models compete in the middle alone."""
    given = ptychography(problem.model).positions
    if refine:  # a stated haze is that of another dose
        problem = problem.under(ptychography(problem.model).changed(stray_light=None))
    problem = started(problem, is_blind=stated.is_blind, may_turn=refine)
    problem = within_reach(with_free_border(problem) or problem)
    survey, frames = ScanSurvey(problem, stated, refine=refine), middle_frames(problem, _MIDDLE)
    is_stretched = _is_stretched(given, problem)
    if problem.has_images or len(given) < 2 * len(frames):
        survey.search(is_stretched=is_stretched)
    else:
        middle = ScanSurvey(part_of(problem, frames), stated, refine=refine)
        middle.search(is_stretched=is_stretched)
        survey.go_on_from(middle, frames)
    survey.standardise()
    return survey


class ScanSurvey(Rivals):
    _least_lead = 2.0  # the evidence is rough where most pixels are dark

    def __init__(self, problem: Problem, stated: Optics, *, refine: bool) -> None:
        self._is_blind, self._modes = stated.is_blind, cast(Ptychography, stated).modes
        self._may_add_modes = (refine or self._is_blind) and problem.optics.is_scanned
        self._mode_error = 0.0
        self._middle: np.ndarray | None = None
        """The frames in which the unknowns have competed already."""
        unknowns = unknowns_of(problem, refine=refine)
        super().__init__(problem, [u for u in unknowns if not self._is_blind or u.part != "probe"])

    def search(self, *, is_stretched: bool) -> None:
        if self._is_blind:
            self._find_probe(self.stated, is_stretched=is_stretched)
        else:
            self.fit, self.rivals = either_kind(self.stated)
            self._try_sweeps()
            self._find_minimum_and_model()
        if self._modes or self._may_add_modes:
            self._add_modes(self._modes)

    def go_on_from(self, middle: Self, frames: np.ndarray) -> None:
        """With the model and the free unknowns of the `middle`, which has those `frames`."""
        problem = under_model_of(middle.fit.problem, middle.stated, frames, self.stated)
        own = {type(one): one for one in self._unknowns}
        self.free = [own.get(type(one), one) for one in middle.free]
        self._middle, self._mode_error, self._rounds = frames, middle._mode_error, middle._rounds
        start = swept(problem, _SWEEPS // 2, with_probe=False).start
        absorbing = middle.fit.mostly_absorbs
        self.fit = SmoothFit.starting(problem, start, absorbing=absorbing).advanced()
        self._refine()
        if not self._is_blind and self.fit.problem.has_misfit and not middle.fit.problem.has_misfit:
            self._try_sweeps()
            self._find_minimum_and_model()

    def outcome(self) -> tuple[Problem, list[str]]:
        problem, doubts = super().outcome()
        optics, stated = (ptychography(one.model) for one in (problem, self.stated))
        doubts += position_doubts(stated.positions, optics.positions)
        if not problem.is_real:
            used = optics.select(frame_sums(problem.valid) > 0)
            doubts += link_doubts(used, to_numpy(problem.start))
        if not self._has_free_probe:
            return problem, doubts
        doubts += diversity_doubts(optics, stated.positions, to_numpy(self.fit.state.light))
        ambiguity = hypot(problem.ambiguity, self._mode_error)
        return problem.changed(free=(Probe(),), ambiguity=ambiguity), doubts

    @property
    def _has_free_probe(self) -> bool:
        return any(unknown.part == "probe" for unknown in self.free)

    def _in_turn(self) -> Iterable[Unknown]:
        """A wrong probe and wrong positions can stand in for each other, so the better leads."""
        unknowns, has_misfit = self._unknowns, self.fit.problem.has_misfit
        if self._middle is not None and fits_as_well(self.fit, self._middle):
            # The rest have lost there. But in low light a dimmer frame hides in the noise.
            return [one for one in unknowns if isinstance(one, Brightness) and not has_misfit]
        if self._has_free_probe or not has_misfit:
            return unknowns
        return sorted(unknowns, key=lambda one: self.fit.advanced(one.added_to(self.free)).surprise)

    def _differs(self, rival: SmoothFit, unknown: Unknown) -> bool:
        """Under a misfit any freedom helps a little, so it has to mend a fair share."""
        return super()._differs(rival, unknown) and self._mends(rival, _FAIR_SHARE)

    def _is_won_by(self, rival: SmoothFit, unknown: Unknown) -> bool:
        """A small scan has few validation pixels. Half the lead will do if all others agree."""
        if super()._is_won_by(rival, unknown):
            return True
        before, after = (_squared_errors(fit, fit.problem.valid) for fit in (self.fit, rival))
        is_closer = after < _CLOSER * before and self._differs(rival, unknown)
        return is_closer and beats(rival, self.fit, self._least_lead / 2)

    def _is_promising(self, rival: SmoothFit) -> bool:
        return self._mends(rival, _FAIR_SHARE / 2)

    def _mends(self, rival: SmoothFit, share: float) -> bool:
        """Whether `rival` removes that `share` of the misfit."""
        before = _misfit(self.fit)
        return before - _misfit(rival) >= share * before

    def _settle(self) -> None:
        """Positions that are each off have a geometry that is off too. A misfit would bend it."""
        super()._settle()
        if any(one.part == "positions" for one in self.free) and not misfit_of(self.fit.problem):
            count = len(self.free)
            self._free_geometry()
            if len(self.free) > count:
                super()._settle()

    def _free_geometry(self) -> None:
        for unknown in self._unknowns:
            if isinstance(unknown, ScanGeometry):
                self.free = unknown.added_to(self.free)

    def _try_sweeps(self) -> None:
        """A smooth fit misses an object of isolated specks, and would blame the optics for it."""
        if not (problem := self.fit.problem).has_misfit:
            return
        trial = Trial(problem.changed(start=problem.empty_beam), with_probe=False)
        start = SmoothFit.starting(problem, trial.advanced(_SWEEPS_TO_FIT).problem.start)
        rival = finished(converged(start, TRIAL_ROUNDS))
        if advantage(problem, rival.state, self.fit.state) > CLEARLY:
            self.fit = rival

    def _find_probe(self, problem: Problem, *, is_stretched: bool) -> None:
        problem = swept(problem, _SWEEPS, with_probe=True)
        hazes = [one for one in self._unknowns if isinstance(one, Haze)]
        for haze in hazes:
            problem = problem.changed(model=haze.first_guess(problem))
        # The first round is without the probe, which an even field says nothing of.
        self.fit = SmoothFit.starting(problem, problem.start).advanced(steps=6)
        self.free = [Probe(), *hazes]
        if problem.model.detector.background:
            self.free += [one for one in self._unknowns if one is BACKGROUND]
        if is_stretched:  # the shadows have measured that only roughly
            self._free_geometry()
        self._rounds = TRIAL_ROUNDS
        self._refine()

    def _add_modes(self, wanted: int | None) -> None:
        """As many as are `wanted`, or else as long as each is clearly better."""
        another = AnotherMode()
        self._least_lead = 0.0  # a needless mode fades by itself
        for _ in range(len(ptychography(self.fit.problem.model).probe_modes), wanted or MOST_MODES):
            last, free = self.fit, self.free
            before, field = last.problem, last.polar.field
            model, deviations = with_another_mode(before, self.fit.state)
            # A probe that was fitted has taken up what another mode would explain.
            if not (wanted or self._has_free_probe or deviations > CLEARLY):
                return
            if wanted:
                self.fit, self.free = self._under(model), another.added_to(self.free)
                self._settle()
            elif not self._race(self._under(model), another):
                return
            elif self.fit.surprise > last.surprise:  # its lead did not last
                self.fit, self.free = last, free
                return
            else:  # the modes that are too faint to be found would move the field further
                self._mode_error = _lit_difference(before, field, self.fit.polar.field) / 2
            now, earlier = (one.scatter.variance(one.level) for one in (self.fit.problem, before))
            weakest = mode_shares(ptychography(self.fit.problem.model).probe_modes)[-1]
            if not wanted and now > _WORTH_ANOTHER * earlier and weakest < _STRONG_MODE:
                return

    def _under(self, model: Model) -> SmoothFit:
        return replace(self.fit, problem=self.fit.problem.changed(model=model))

    def standardise(self) -> None:
        """Settle what a free probe leaves open: the mix of its modes, its scale, tilt and place."""
        if not self._has_free_probe:
            return
        problem, field = self.fit.problem, self.fit.polar.field
        optics, moved = ptychography(problem.model), to_numpy(field)
        optics = optics.with_probe(orthogonal(optics.probe_modes))
        # Images that the user gave fix the object's place, and a real object has no tilt.
        is_free = not (problem.support_is_given or problem.empty is not None or problem.is_real)
        if is_free and self._is_blind:
            optics, moved = in_standard_form(optics, moved)
        elif is_free:
            optics, moved = aligned_with(ptychography(self.stated.model), optics, moved)
        fit = self._under(replace(problem.model, optics=optics.moved(field)))
        self.fit = replace(fit, polar=Polar.unwrapping(fit.problem, like(moved, field)))


def _is_stretched(given: np.ndarray, problem: Problem) -> bool:
    """Whether the problem's positions are more than a rotation or a reflection of those `given`."""
    found = ptychography(problem.model).positions
    before, after = (np.hypot(*(one - one[0]).T) for one in (given, found))
    return not np.allclose(before, after, atol=1e-3)


def _lit_difference(problem: Problem, first: Array, second: Array) -> float:
    """Of the phase where the probe has been, less a tilt."""
    first, second = (problem.optics.where_lit(to_numpy(one)) for one in (first, second))
    ramp = np.tensordot(mean_slopes(first * second.conj()), np.indices(first.shape), 1)
    return phase_difference(first, second * np.exp(1j * ramp))


def _squared_errors(fit: SmoothFit, pixels: Array) -> float:
    """Their sum, in which dark pixels count little."""
    problem, light = fit.problem, fit.state.light[pixels]
    return float(((problem.intensities[pixels] - light) ** 2 / (light + problem.level)).sum())


def _misfit(fit: SmoothFit) -> float:
    """The validation pixels' `_squared_errors` beyond their noise."""
    problem, pixels = fit.problem, fit.problem.data.validation
    light = fit.state.light[pixels]
    noise = problem.model.noise_floor.variance(light) / (light + problem.level)
    return _squared_errors(fit, pixels) - float(noise.sum())
