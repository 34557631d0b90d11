"""The survey of pictures: their focus, their border, their empty beam and their material."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from phaseless.backend import power
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model.background import offset_in_noise
from phaseless.model.blur import source_blur_of
from phaseless.model.brightness import BRIGHTNESS, guessed_brightness, shows_flicker
from phaseless.model.parameters import Parameter
from phaseless.model.prediction import CLEARLY
from phaseless.model.problem import Problem
from phaseless.model.scatter import sample_step
from phaseless.priors import Material
from phaseless.solvers.border import padded, widened
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.search import TRIAL_ROUNDS, converged, escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.close_planes import by_transport
from phaseless.stacks.contrast import restore_contrast
from phaseless.stacks.drift import FOR_DRIFT
from phaseless.stacks.empty_beam import find_empty_beam
from phaseless.stacks.pairs import without_holes
from phaseless.stacks.planes import DISTANCES, DRIFT, anchor_drift
from phaseless.stacks.tilt import settle_slow_phase, share_tilt
from phaseless.survey.ambiguity import contrast_doubts, error_from_ties
from phaseless.survey.choices import FOR_BACKGROUND, Choice, detector_choices
from phaseless.survey.contest import Contest, cleared_of_outliers, either_kind, tried
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.rule import beats, has_more_evidence

from .direct_start import direct_field
from .focus import ENOUGH_RINGS, LEAST_RINGS, in_focus, refocus
from .ladder import doubled_fit, halved, is_smallest, loses_light, under_model_of
from .material import has_level_rim, likeliest_material, rules_out
from .optics import NearField, near_field
from .order import FOR_ORDER
from .report import plane_report
from .sparse_rival import LEAST_FRINGE, doubled_sparse_fit, try_total_variation

# Their scale trades with the strength of the phase, so a fit that leaves only noise keeps them.
_FOR_DISTANCES = Choice(DISTANCES, is_plausible=lambda before, _: before.has_misfit)
# At each size above that of the search, rounds go on while they leave under this share of the
# scatter, or move the field by well over its error.
_DETAIL_ROUNDS, _DETAIL_STEPS, _FALLING = 3, 8, 0.75
_SLIGHT = 0.001  # of the light; in a small frame, a tenth of a radian
_RATIO_ERROR = 0.15  # of a material that was found, whose rungs are that far apart
_MENDABLE = 10.0  # times the noise: the misfit that a false minimum of one frame may leave
# What lies beyond the frame is seen only in part. Of the error that a free border mended in
# simulations, up to so many radians, it left about these shares: with several frames, and with one.
_LEFT_BY_BORDER, _MOST_MENDED = (0.09, 0.4), (0.5, 1.5)


class Holography(Instrument[NearField]):
    def completed(self, frames: np.ndarray, valid: np.ndarray) -> NearField:
        if self.stated.is_complete:
            return self.stated
        focused, rings = in_focus(self.stated, frames[0], valid[0])
        self.is_rough = rings < ENOUGH_RINGS
        if rings < LEAST_RINGS:
            self.doubts.append(
                "The frame's spectrum has too few rings to show the focus. State the distance."
            )
        return focused

    def started(self, problem: Problem) -> Problem:
        if self.stated.masks is not None:
            return problem
        variance = problem.model.noise_floor.variance(problem.level)
        noise = float(variance / prod(problem.optics.frames_shape[1:])) ** 0.5 / problem.level
        if shows_flicker(problem, max(_SLIGHT, CLEARLY * noise)):  # else it would pass for a lens
            problem = problem.changed(model=next(guessed_brightness(problem)))
        return without_holes(problem)

    def choices(self, problem: Problem) -> list[Choice]:
        planes = self._plane_choices(problem)
        return [*[FOR_ORDER] * bool(planes), *detector_choices(problem), *planes]

    def smaller(self, problem: Problem) -> Reduction | None:
        if self.is_rough or (coarse := halved(problem)) is None:
            return None

        def enlarged(contest: Contest) -> Contest:
            if is_smallest(coarse) and loses_light(contest.fit.problem):
                return self.searched(problem)
            return _enlarged(problem, self._plane_choices(problem), contest)

        return Reduction(coarse, enlarged, has_larger_pixels=True)

    def searched(self, problem: Problem) -> Contest:
        """With what is stated of the object, and then without those parts that may mislead."""
        if self.stated.masks is None and (direct := by_transport(problem)):
            return direct
        contest = self._searched_as_stated(problem, is_focused=not self.is_rough)
        if problem.empty is not None and contest.fit.problem.has_misfit:
            self._try_without_empty_beam(contest)
        if problem.material is not None:
            self._try_without_material(contest)
        elif problem.is_undetermined and self.stated.masks is None:
            contest = self._or_of_one_material(contest, problem)
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        if not contest.fit.problem.keeps_slow_phase:
            if DRIFT in contest.free:
                contest.fit = anchor_drift(contest.fit)
            # One frame has readings to spare only once its empty beam is held.
            is_one = contest.fit.problem.is_undetermined
            if not is_one:
                self._restore_contrast(contest)
            settle_slow_phase(contest, may_drift=self.stated.frames_shape[0] > 1)
            if is_one:
                self._restore_contrast(contest)
            # A free field fits one frame at any distance, but only at the right one is it matter.
            if self.is_rough and contest.fit.problem.material is None and contest.fit.amplifies:
                contest.doubts.append(
                    "At the distance that was found, the field is brighter than the beam. State "
                    "the distance."
                )
            try_total_variation(contest)
        return []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return plane_report(self.stated, problem.model)

    def _restore_contrast(self, contest: Contest) -> None:
        model = contest.fit.problem.model
        effects, distances = model.detector.effects, model.value("distances")
        if effects and np.ptp(abs(distances)):
            effects += (source_blur_of(distances),)
            model = replace(model, detector=replace(model.detector, effects=effects))
            contest.fit = replace(contest.fit, problem=contest.fit.problem.changed(model=model))
        restore_contrast(contest, ["background", *(one.parameter.name for one in effects)])

    def _plane_choices(self, problem: Problem) -> list[Choice]:
        """Some field fits two planes at any distance, so the distances take three."""
        count = len(np.unique(problem.model.value("distances")))
        is_open = self.refine and self.stated.masks is None
        if problem.optics.frames_shape != self.stated.frames_shape:
            count = min(count, 2)  # the scattered light that large pixels lose would bias them
        return [FOR_DRIFT, _FOR_DISTANCES][: count - 1] if is_open else []

    def _searched_as_stated(self, problem: Problem, *, is_focused: bool = True) -> Contest:
        free = [BRIGHTNESS] * (problem.model.detector.brightness is not None)
        fit, ties = self._first_fit(problem)
        choices = self.choices(problem)
        # Two planes fit as well in either order. Only the prior tells, once all else is right.
        is_order_last = FOR_ORDER in choices and problem.optics.frames_shape[0] == 2
        contest = Contest(problem, fit, choices[is_order_last:], free=free, ties=ties)
        if not is_focused:
            refocus(contest, self.stated.focus_range)
        first = contest.fit
        contest.search()
        # Under a level border, an object that crosses it can pass for drift and the like. So a
        # free border is tried with the model as stated first.
        levels = [(first, free), *[(contest.fit, contest.free)] * (contest.free != free)]
        level = next((fit for fit, own in levels if _widen(contest, fit, own)), None)
        if level is not None:
            # Guesses are read from the fit, which may only now be sound.
            for choice in (FOR_DRIFT, FOR_ORDER, FOR_BACKGROUND):
                is_open = choice.is_discrete or choice.parameter not in contest.free
                if choice in contest.choices and is_open:
                    contest.guess(choice)
            contest.fit = finished(escaped(contest.fit, restart=False))
            contest.refine()
            _start_afresh(contest)
            contest.errors["border"] = _left_by_border(contest.fit, level)
        return self._in_either_order(contest) if is_order_last else contest

    def _in_either_order(self, contest: Contest) -> Contest:
        """A wide source blurs the farther of two planes, which can then pass for the nearer."""
        other = replace(contest, errors=dict(contest.errors))
        if not other.guess(FOR_ORDER):
            return contest
        other.settle()
        rivals = [replace(one, errors={}) for one in (other, contest)]
        for one in rivals:
            self._restore_contrast(one)
            one.settle()
        return other if beats(*(one.fit for one in rivals)) else contest

    def _first_fit(self, problem: Problem) -> tuple[SmoothFit, list[SmoothFit]]:
        """From an empty beam and, if that leaves more than noise, from the direct method."""
        fit, ties = either_kind(problem)
        if fit.problem.has_misfit and self.stated.masks is None and not problem.is_real:
            rival = tried(problem.changed(start=direct_field(problem)), [], fit)
            fit = rival if beats(rival, fit) else fit
        return fit, ties

    def _try_without_empty_beam(self, contest: Contest) -> None:
        """Held even, the empty beam can trap a thick object's vortices."""
        other = self._searched_as_stated(contest.stated.changed(empty=None))
        problem = other.fit.problem
        problem = problem.changed(empty=padded(contest.stated.empty, problem.optics))
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, contest.fit):
            contest.fit, contest.free = rival, other.free

    def _try_without_material(self, contest: Contest) -> None:
        """The object may be of another: one frame fits any material, and more leave a misfit."""
        problem = contest.stated.changed(material=None)
        if problem.is_undetermined or misfit_of(contest.fit.problem):
            other = Holography(self.stated, refine=self.refine).searched(problem)
            if not (contrast_doubts(other.fit) or has_more_evidence(contest.fit, other.fit)):
                contest.ties.append(other.fit)
                for name, error in other.errors.items():  # what that leaves open stays open
                    contest.errors[name] = max(error, contest.errors.get(name, 0))

    def _or_of_one_material(self, mixed: Contest, problem: Problem) -> Contest:
        """The likelier of `mixed` and a search under one material, which is then set free."""
        is_isolated = not mixed.fit.problem.optics.has_free_border
        if not is_isolated and misfit_of(mixed.fit.problem) > _MENDABLE:
            return mixed
        if problem.empty is None and (empty := find_empty_beam(mixed.fit)) is not None:
            # One material fits any frame, unless the slow phase is held.
            problem = problem.changed(
                empty=padded(empty[mixed.fit.problem.optics.view], problem.optics)
            )
            is_isolated = True
        pure = problem.changed(material=Material())
        contests = [self._searched_as_stated(pure, is_focused=not self.is_rough)]
        focused = min(mixed, *contests, key=lambda one: one.fit.negative_log_evidence)
        if is_isolated and (material := likeliest_material(focused.stated)).absorption:
            # What mostly absorbs has been focused as such; a thick delay has misled the focus.
            is_focused = not self.is_rough or abs(material.absorption) > 1
            stated = focused.stated.changed(material=material)
            contests.append(self._searched_as_stated(stated, is_focused=is_focused))
            contests[-1].doubts += focused.doubts
        tied = min(contests, key=lambda one: one.fit.negative_log_evidence)
        if rules_out(mixed.fit, tied.fit):
            return mixed
        if not has_level_rim(tied.fit):
            # It is off by its own slow phase, and the other by no more than the object holds.
            field = mixed.fit.polar.field[mixed.fit.problem.optics.view]
            contrast = float(power(field / field.mean() - 1).mean()) ** 0.5
            tie = error_from_ties(mixed.fit, [tied.fit])
            mixed.errors["material"] = tie if problem.empty is None else min(tie, contrast)
            return mixed
        for other in (mixed, *contests):
            if other is not tied and not (other.fit.amplifies or rules_out(tied.fit, other.fit)):
                tied.ties += [other.fit, *other.ties]
        if tied.fit.polar.absorption:
            field = tied.fit.polar.field[tied.fit.problem.optics.view]
            tied.errors["material"] = _RATIO_ERROR * phase_difference(field, 1 + 0 * field)
        tied.fit = tied.fit.with_free_amplitude().advanced().advanced()
        return tied


def _enlarged(whole: Problem, planes: list[Choice], contest: Contest) -> Contest:
    """The contest of the `halved` problem, carried on to the `whole` one."""
    coarse = contest.fit.problem
    # A known noise lets the full size tell whether the fit is sound. Else the trial is due anyway.
    is_due = whole.is_undetermined or not whole.model.noise_floor.variance(whole.level)
    if contest.smooth is None:
        share_tilt(contest, may_drift=whole.optics.frames_shape[0] > 1)
        if is_due and near_field(coarse.model).fringe >= LEAST_FRINGE:
            try_total_variation(contest)
    if contest.smooth is not None:
        contest.fit = doubled_sparse_fit(contest.fit, under_model_of(contest.fit.problem, whole))
        return contest
    fit = contest.fit
    contest.errors["ties"] = max(error_from_ties(fit, contest.ties), contest.errors.get("ties", 0))
    contest.stated, contest.ties, contest.choices = whole, [], planes
    contest.rounds = _DETAIL_ROUNDS
    fit = doubled_fit(fit, under_model_of(fit.problem, whole)).advanced(contest.free, _DETAIL_STEPS)
    if fit.problem.has_misfit:
        _add_detail(contest, fit)
    else:
        contest.fit = fit
        contest.refine()  # finer fringes show smaller errors of the planes
    # An offset shows in the noise, of which a small problem has few samples. Stray light shows in
    # the darkest fringes, which large pixels fill in.
    is_open = sample_step(coarse) == 1 and not (
        coarse.model.detector.background or whole.is_undetermined
    )
    problem = contest.fit.problem
    is_shown = is_open and (problem.has_misfit or offset_in_noise(problem, contest.fit.state))
    if is_shown and contest.guess(FOR_BACKGROUND):
        contest.settle()
    return contest


def _add_detail(contest: Contest, fit: SmoothFit) -> None:
    """Go on from a `fit` that has just been enlarged, and leaves more than noise."""
    whole = contest.stated
    contest.free = fit.called_for((one.parameter for one in contest.choices), contest.free)
    after = fit.problem.scatter.variance(whole.level)
    if not whole.is_undetermined:  # an edge that was too steep for the large pixels has to turn
        fit = fit.without_priors(1, _DETAIL_STEPS)
    for _ in range(_DETAIL_ROUNDS):
        fit = fit.advanced(contest.free, _DETAIL_STEPS)
        before, after = after, fit.problem.scatter.variance(whole.level)
        if after > _FALLING * before and fit.has_roughly_converged:
            break
    contest.fit = cleared_of_outliers(fit)
    # Under a large misfit, more rounds would only fit the model's errors. One frame cannot tell it.
    judged = contest.fit.problem
    if not whole.is_undetermined:
        judged = with_detector_noise(judged, fit.state.light)
    if misfit_of(judged) < 1:
        contest.settle()


def _widen(contest: Contest, level: SmoothFit, free: list[Parameter]) -> bool:
    """Whether the fit under a `level` border takes the lead once that border is free."""
    if (wide := widened(level)) is None:
        return False
    rival = finished(converged(wide, min(contest.rounds, 2 * TRIAL_ROUNDS), free))
    if wins := beats(rival, contest.fit):
        contest.fit, contest.free = rival, list(free)
    return wins


def _start_afresh(contest: Contest) -> None:
    """What stood in for a drift or for the object beyond the rim stays, and the prior learns it."""
    if contest.fit.problem.optics.frames_shape[0] == 1:  # it would take an uneven beam for phase
        return
    share_tilt(contest, may_drift=True)
    leader = contest.fit
    fresh = tried(leader.problem, contest.free, leader, absorbing=leader.mostly_absorbs)
    if not beats(leader, fresh):
        contest.fit = fresh
        contest.settle()


def _left_by_border(fit: SmoothFit, level: SmoothFit) -> float:
    mended = phase_difference(fit.polar.field[fit.problem.optics.view], level.polar.field)
    is_one = fit.problem.is_undetermined
    return min(mended, _MOST_MENDED[is_one]) * _LEFT_BY_BORDER[is_one]
