"""The survey of pictures: their focus, their border, their empty beam and their material."""

from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from phaseless.backend import blur, inner
from phaseless.checks.misfit import misfit_of
from phaseless.model.background import offset_in_noise
from phaseless.model.blur import source_blur_of
from phaseless.model.brightness import BRIGHTNESS, guessed_brightness, shows_flicker
from phaseless.model.parameters import Parameter
from phaseless.model.prediction import CLEARLY
from phaseless.model.problem import Problem
from phaseless.model.scatter import is_camera
from phaseless.optics import Optics
from phaseless.solvers.border import framed, padded
from phaseless.solvers.search import converged, escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.solvers.uncertainty import DETAIL
from phaseless.stacks.absorption import lamp_error, try_tied_absorption
from phaseless.stacks.close_planes import by_transport
from phaseless.stacks.contrast import restore_contrast, restore_contrast_by
from phaseless.stacks.drift import FOR_DRIFT, try_drift_beside_blur
from phaseless.stacks.field_stop import seen_light, stop_note, stop_without_fringes
from phaseless.stacks.lamp import lamp_of
from phaseless.stacks.pairs import are_close, without_holes
from phaseless.stacks.planes import DISTANCES, DRIFT, anchor_drift
from phaseless.stacks.tilt import hold_empty_beam, share_tilt
from phaseless.stacks.transport import CLOSE
from phaseless.survey.calibration import Calibration
from phaseless.survey.choices import FOR_BACKGROUND, Choice, detector_choices
from phaseless.survey.contest import Contest, either_kind, tried
from phaseless.survey.instrument import Instrument, Reduction, Report
from phaseless.survey.rule import beats

from .amplification import add_amplification_error
from .blind_ring import blind_ring_error
from .border_rival import freed_at_once, left_by_border, try_free_border, widen
from .direct_start import direct_field
from .enlarging import enlarged_contest
from .focus import ENOUGH_RINGS, LEAST_RINGS, focus_doubts, in_focus, refocus
from .hidden_delay import try_one_material
from .ladder import halved, is_smallest, loses_light
from .material_rival import Search, or_of_one_material, renew_material_error
from .near_contact import NARROW_FRINGE
from .optics import NearField, near_field
from .order import FOR_ORDER, in_either_direction, in_order_of, may_be_reversed
from .outline import body_error
from .part import part_of, part_of_fit
from .report import plane_report
from .slow_contrast import absorption_doubts
from .slow_rival import add_rim_error, add_slow_error
from .sparse_rival import may_be_sparse, try_total_variation

# Their scale trades with the strength of the phase, so a fit that leaves only noise keeps them.
_FOR_DISTANCES = Choice(
    DISTANCES,
    test=lambda problem, state: problem.has_misfit and DISTANCES.is_called_for(problem, state),
    is_plausible=lambda before, _: before.has_misfit,
)
_BORDER_ROUNDS = 2  # in a series; a free border that is needed shows that at once
_OTHER_KIND, _LITTLE = 2.0, 0.02  # times the first item's `_absorbed_share`, and beyond that
_SLIGHT = 0.001  # of the light; in a small frame, a tenth of a radian
_FLAT = 0.1  # of the direct method's phase; a prior that has shrunk so far is sure of nothing


class _Found(NamedTuple):
    """What the search of the smallest problem chose."""

    absorbed_share: float
    has_free_border: bool
    free: list[Parameter]
    errors: dict[str, float]


class Holography(Instrument[NearField]):
    _found: _Found | None = None

    def unusable(self, frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, str] | None:
        """In the direct formulas for narrow fringes, a stop is the boundary that they need.

        Between planes, what crosses an edge with narrow fringes would pass for a tilt.
        """
        if not self.refine or self.stated.masks is not None or _has_narrow_fringes(self.stated):
            return None
        stop = stop_without_fringes(seen_light(frames, valid), may_ring=len(frames) > 1)
        self.unlit = stop
        return None if stop is None else (stop, stop_note(stop))

    def found_lamp(self, frames: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
        return lamp_of(frames, valid) if self.stated.masks is None else None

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

    def can_follow(self, last: Optics, frames: np.ndarray, valid: np.ndarray) -> bool:
        """One frame fits at any distance, so no misfit would show that the focus has moved."""
        return self.stated.is_complete

    def started(self, problem: Problem) -> Problem:
        if self.stated.masks is not None:
            return problem
        variance = problem.model.noise_floor.variance(problem.level)
        noise = float(variance / prod(problem.optics.frames_shape[1:])) ** 0.5 / problem.level
        if shows_flicker(problem, max(_SLIGHT, CLEARLY * noise)):  # else it would pass for a lens
            problem = problem.changed(model=next(guessed_brightness(problem)))
        return without_holes(problem)

    def followed(self, problem: Problem, known: Calibration) -> Contest:
        """Flicker, and a border that only the last item needed, are not carried on."""
        problem = problem if self._found and self._found.has_free_border else framed(problem)
        detector = replace(problem.model.detector, brightness=None)
        return super().followed(
            problem.changed(model=replace(problem.model, detector=detector)), known
        )

    def choices(self, problem: Problem) -> list[Choice]:
        planes = self._plane_choices(problem)
        return [*[FOR_ORDER] * bool(planes), *detector_choices(problem), *planes]

    def smaller(self, problem: Problem) -> Reduction | None:
        if self.is_rough or (coarse := halved(problem)) is None:
            return None

        def enlarged(contest: Contest) -> Contest:
            if is_smallest(coarse) and loses_light(contest.fit.problem):
                return self.searched(problem)
            planes = self._plane_choices(problem)
            return enlarged_contest(problem, planes, contest, self.known)

        return Reduction(coarse, enlarged, has_larger_pixels=True)

    def searched(self, problem: Problem) -> Contest:
        """With what is stated of the object, and then without those parts that may mislead."""
        if self.stated.masks is None and (direct := by_transport(self, problem)):
            return direct
        found = self._found_in_part(problem) if self.known is None else self._found
        search: Search = self._searched_as_stated
        contest = None
        if found is not None:
            search = partial(self._searched_as_before, found)
            contest = search(problem, is_focused=True)
            # Planes in another order, or another kind of object, fit too. They absorb far more.
            if _absorbed_share(contest.fit) > _OTHER_KIND * found.absorbed_share + _LITTLE:
                search, contest = self._searched_as_stated, None
        is_anew = contest is None or self.known is None
        contest = contest or search(problem, is_focused=not self.is_rough)
        absorbed_share = _absorbed_share(contest.fit)
        if problem.empty is not None and contest.fit.problem.has_misfit:
            self._try_without_empty_beam(contest)
        contest = self._with_material_checked(contest, problem, search)
        if is_anew:
            is_wide, errors = contest.fit.problem.optics.has_free_border, contest.errors
            lasting = {name: errors[name] for name in ("border",) if name in errors}
            self._found = _Found(absorbed_share, is_wide, [*contest.free], lasting)
        return contest

    def _found_in_part(self, problem: Problem) -> _Found | None:
        """One wide frame has no planes to correct, and a part of it shows the object's kind."""
        if self.is_rough or self.stated.frames_shape[0] > 1 or (part := part_of(problem)) is None:
            return None
        fit, ties = either_kind(part)
        return None if ties else _Found(_absorbed_share(fit), False, [], {})

    def _searched_as_before(self, found: _Found, problem: Problem, *, is_focused: bool) -> Contest:
        """As an earlier item or a part has `found`. Only what the frames call for is tried."""
        free = [BRIGHTNESS] * (problem.model.detector.brightness is not None)
        free += [one for one in found.free if one is not BRIGHTNESS]
        fit = tried(problem, free, absorbing=found.absorbed_share > 0.5)
        choices, errors = self._plane_choices(problem), dict(found.errors)
        contest = Contest(problem, fit, choices, free=free, errors=errors)
        is_open = is_camera(fit.problem) and FOR_BACKGROUND in detector_choices(problem)
        if is_open and offset_in_noise(fit.problem, fit.state):
            contest.guess(FOR_BACKGROUND)
        if misfit_of(contest.fit.problem):  # a thick object has false minima
            contest.fit = finished(escaped(contest.fit))
        if not contest.fit.has_converged:
            contest.settle()
        trial, level = replace(contest, rounds=_BORDER_ROUNDS), contest.fit
        if widen(trial, level, contest.free):  # an object has reached the rim
            contest.fit = trial.fit
            contest.settle()
            contest.errors["border"] = left_by_border(contest.fit, level)
        # One frame's slow phase hangs on its material, and comes to rest slowly.
        contest.is_brief = not problem.changed(material=None).is_undetermined
        contest.refine()
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        if contest.fit.problem.keeps_slow_phase:
            return []
        if DRIFT in contest.free:
            contest.fit = anchor_drift(contest.fit)
        # One frame has readings to spare only once its empty beam is held.
        is_one = contest.fit.problem.is_undetermined
        if not is_one:
            if self.stated.masks is None:
                try_one_material(contest, self.stated.value("distances"))
            self._restore_contrast(contest)
        may_drift = self.stated.frames_shape[0] > 1
        hold_empty_beam(contest, may_drift=may_drift)
        try_tied_absorption(contest)
        add_slow_error(contest)
        share_tilt(contest, may_drift=may_drift)
        add_rim_error(contest)
        contest.errors["blind ring"] = blind_ring_error(contest.fit)
        if is_one:
            self._restore_contrast(contest)
            renew_material_error(contest)
            contest.errors["body"] = body_error(contest.fit)
        if self.lamp is not None:
            contest.errors["lamp"] = lamp_error(contest.smooth or contest.fit, self.lamp)
        if may_be_sparse(self.known):
            try_total_variation(contest)
        contest.doubts += focus_doubts(contest.fit) if self.is_rough else []
        if self.stated.masks is None:
            add_amplification_error(contest)
        return absorption_doubts(contest.fit.problem) if _may_be_delay(contest.fit) else []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        return plane_report(self.stated, problem.model)

    def _restore_contrast(self, contest: Contest) -> None:
        model = contest.fit.problem.model
        effects, distances = model.detector.effects, model.value("distances")
        if self.known is not None:  # the source stays as it was found, and so does its error
            _restore(contest, ["background", *["blur"] * bool(effects)])
            errors = (one.get("contrast", 0.0) for one in (contest.errors, self.known.errors))
            contest.errors["contrast"] = max(errors)
            return
        # A source's width would stand in for the error of a ratio that has been found.
        if effects and np.ptp(abs(distances)) and "ratio" not in contest.errors:
            effects += (source_blur_of(distances),)
            model = replace(model, detector=replace(model.detector, effects=effects))
            contest.fit = replace(contest.fit, problem=contest.fit.problem.changed(model=model))
        _restore(contest, ["background", *(one.parameter.name for one in effects)])

    def _plane_choices(self, problem: Problem) -> list[Choice]:
        """Some field fits two planes at any distance, so the distances take three."""
        count = len(np.unique(problem.model.value("distances")))
        is_open = self.refine and self.stated.masks is None
        if problem.optics.frames_shape != self.stated.frames_shape:
            count = min(count, 2)  # the scattered light that large pixels lose would bias them
        return [FOR_DRIFT, _FOR_DISTANCES][: count - 1] if is_open else []

    def _searched_as_stated(self, problem: Problem, *, is_focused: bool = True) -> Contest:
        contest = self._searched_in_order(problem, is_focused=is_focused)
        # A flicker or a blur that was found in the wrong order may have stood in for it.
        if (ordered := in_order_of(contest.fit, problem)) is not problem:
            contest = self._searched_in_order(ordered, is_focused=is_focused)
        if FOR_ORDER in self.choices(problem) and may_be_reversed(contest):
            return in_either_direction(contest, self._restore_contrast)
        return contest

    def _searched_in_order(self, problem: Problem, *, is_focused: bool) -> Contest:
        """From the stated order of the planes, which a guess may change unless there are two."""
        free = [BRIGHTNESS] * (problem.model.detector.brightness is not None)
        level, ties = either_kind(problem)
        wide = freed_at_once(level, free) if is_focused else None
        fit, ties = self._or_from_direct(problem, level, ties) if wide is None else (wide, [])
        is_pair = problem.optics.frames_shape[0] == 2
        choices = [one for one in self.choices(problem) if not (is_pair and one is FOR_ORDER)]
        contest = Contest(problem, fit, choices, free=free, ties=ties)
        if not is_focused:
            refocus(contest, self.stated.focus_range)
        first = contest.fit
        contest.search()
        try_drift_beside_blur(contest)
        if wide is None:
            try_free_border(contest, first, free)
        else:
            contest.errors["border"] = left_by_border(contest.fit, level)
        return contest

    def _or_from_direct(
        self, problem: Problem, fit: SmoothFit, ties: list[SmoothFit]
    ) -> tuple[SmoothFit, list[SmoothFit]]:
        """The direct method is a rival start under a misfit, and between close planes."""
        is_close = are_close(problem)  # a slow phase that is lost then leaves no misfit
        if (
            (is_close or fit.problem.has_misfit)
            and self.stated.masks is None
            and not problem.is_real
        ):
            rival = tried(problem.changed(start=direct_field(problem)), [], fit)
            if beats(rival, fit):
                return rival, ties
            own, direct = (float(one.polar.unwrapped.std()) for one in (fit, rival))
            ties += [rival] * (is_close and own < _FLAT * direct)
        return fit, ties

    def _try_without_empty_beam(self, contest: Contest) -> None:
        """Held even, the empty beam can trap a thick object's vortices."""
        other = self._searched_as_stated(contest.stated.changed(empty=None))
        problem = other.fit.problem
        problem = problem.changed(empty=padded(contest.stated.empty, problem.optics))
        rival = finished(converged(replace(other.fit, problem=problem), free=other.free))
        if beats(rival, contest.fit):
            contest.fit, contest.free = rival, other.free

    def _with_material_checked(self, contest: Contest, problem: Problem, search: Search) -> Contest:
        if not problem.is_undetermined or self.stated.masks is not None:
            return contest
        return or_of_one_material(contest, problem, search, is_focused=not self.is_rough)


def _has_narrow_fringes(optics: NearField) -> bool:
    if not optics.is_complete:
        return False
    span = optics.wavelength_in_pixels * float(np.ptp(optics.value("distances")))
    return span < CLOSE**2 if span else optics.fringe < NARROW_FRINGE


def _restore(contest: Contest, names: list[str]) -> None:
    problem = contest.fit.problem
    is_told = not problem.is_undetermined or problem.empty is not None
    if is_told and (part := part_of_fit(contest.fit)) is not None:
        restore_contrast_by(part, contest, names)
    else:
        restore_contrast(contest, names)


def _may_be_delay(fit: SmoothFit) -> bool:
    """Narrow fringes of a delay look like absorption. Wider ones tell the two apart."""
    optics = near_field(fit.problem.model)
    return optics.masks is None and optics.fringe < NARROW_FRINGE and fit.mostly_absorbs


def _absorbed_share(fit: SmoothFit) -> float:
    """Of the field's detail, the part that lies in its amplitude."""
    view = fit.problem.optics.view
    parts = abs(fit.polar.field) / fit.problem.power**0.5, fit.polar.unwrapped
    details = ((blur(one, 1.0) - blur(one, DETAIL))[view] for one in parts)
    amplitude, phase = (inner(one, one) for one in details)
    return amplitude / (amplitude + phase + 1e-30)
