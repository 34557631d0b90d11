"""The survey of pictures whose material is stated. It starts from Paganin's formula if it can."""

from math import inf
from typing import Any

from phaseless.backend import Array
from phaseless.checks.misfit import misfit_of
from phaseless.model.problem import Problem
from phaseless.solvers.border import framed
from phaseless.stacks.absorption import lamp_error, unseen_lamp_error
from phaseless.stacks.planes import DISTANCES
from phaseless.survey.ambiguity import contrast_doubts
from phaseless.survey.choices import FOR_BACKGROUND, Choice
from phaseless.survey.contest import Contest
from phaseless.survey.instrument import Report
from phaseless.survey.rule import has_more_evidence

from .instrument import Holography
from .material_rival import Search
from .mirrored_border import MirroredBorder
from .near_contact import (
    as_in_formula,
    compare_with_formula,
    from_formula,
    is_near_contact,
    leaves_the_frame,
    slow_phase_doubts,
)
from .slow_contrast import absorption_doubts

_DELAYS = "The frames fit an object that delays light far better. Leave out `material=...`."
_UNCHECKED = "This one frame cannot check δ/β, and the slow phase is in proportion to it."
_OTHER_SIGN = "δ/β and the distances have opposite signs. For X-rays both are positive."
_ADVANCES = (
    "This δ/β advances the phase. Cells and other matter that delays light need a negative δ/β."
)
_UNCHECKED_SIGN = f"{_ADVANCES} This one frame cannot check the sign."
_X_RAYS = (1e-11, 1e-8)  # metres
_AT_AN_EDGE = 0.1  # β/δ; δ is negative only at an absorption edge, where β is about as large


class StatedMaterial(Holography):
    def started(self, problem: Problem) -> Problem:
        absorption = problem.material.absorption if problem.material else 0.0
        is_x_rays = (
            _X_RAYS[0] < self.stated.wavelength < _X_RAYS[1] and abs(absorption) <= _AT_AN_EDGE
        )
        if is_x_rays and (_signs(problem) < 0).all():
            self.doubts.append(_OTHER_SIGN)
        return as_in_formula(problem) if self._is_one_close(problem) else super().started(problem)

    def contest(self, problem: Problem) -> Contest:
        if self._is_one_close(problem):
            return from_formula(problem)
        if not (self._is_one_plane and leaves_the_frame(problem)):
            return super().contest(problem)
        contest = from_formula(as_in_formula(problem))
        self._try_without_material(contest, framed(problem))
        return contest

    def choices(self, problem: Problem) -> list[Choice]:
        """Near contact, an offset would only scale the phase."""
        choices = super().choices(problem)
        return [one for one in choices if one is not FOR_BACKGROUND or not is_near_contact(problem)]

    def concluded(self, contest: Contest) -> list[str]:
        if isinstance(contest.fit.problem.optics, MirroredBorder):
            return []
        doubts = super().concluded(contest)
        if self.lamp is not None:
            contest.errors["lamp"] = lamp_error(contest.fit, self.lamp, is_stated=True)
        elif contest.fit.polar.absorption < 0 and not self.has_flat:  # X-rays always have a flat
            contest.errors["beam"] = unseen_lamp_error(contest.fit)
        if not self._is_one_plane and is_near_contact(contest.fit.problem):
            compare_with_formula(contest)
        return doubts

    def field_doubts(self, problem: Problem, field: Array) -> list[str]:
        is_by_formula = isinstance(problem.optics, MirroredBorder)
        doubts = slow_phase_doubts(problem, field) if is_by_formula else []
        material = problem.material
        if material is not None and self._is_one_plane and self.stated.masks is None:
            doubts += absorption_doubts(
                problem, inf if material.is_absorbing else material.absorption
            )
        return doubts + [_UNCHECKED_SIGN] * (is_by_formula and self._advances_light(problem))

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        values, notes = super().report(problem, unit, frames)
        if isinstance(problem.optics, MirroredBorder):
            return Report(values, [*notes, _UNCHECKED])
        return Report(values, notes + [_ADVANCES] * self._advances_light(problem))

    def _advances_light(self, problem: Problem) -> bool:
        """In visible light only bubbles and metals do, so this sign is more likely a mistake."""
        absorption = problem.material.absorption if problem.material else 0.0
        return self.stated.wavelength > _X_RAYS[1] and absorption > 0

    @property
    def _is_one_plane(self) -> bool:
        """At a stated distance."""
        return self.stated.is_complete and self.stated.frames_shape[0] == 1

    def _is_one_close(self, problem: Problem) -> bool:
        return self._is_one_plane and is_near_contact(problem)

    def _plane_choices(self, problem: Problem) -> list[Choice]:
        """Near contact, the distances would only scale the phase."""
        choices = super()._plane_choices(problem)
        is_close = is_near_contact(problem)
        return [one for one in choices if not (is_close and one.parameter is DISTANCES)]

    def _restore_contrast(self, contest: Contest) -> None:
        if not is_near_contact(contest.fit.problem):
            super()._restore_contrast(contest)

    def _with_material_checked(self, contest: Contest, problem: Problem, search: Search) -> Contest:
        self._try_without_material(contest, contest.stated)
        return contest

    def _try_without_material(self, contest: Contest, stated: Problem) -> None:
        """The object may be of another: one frame fits any material, and more leave a misfit."""
        problem = stated.changed(material=None)
        if not (problem.is_undetermined or misfit_of(contest.fit.problem)):
            return
        other = Holography(self.stated, refine=self.refine).contest(problem)
        if contrast_doubts(other.fit) or has_more_evidence(contest.fit, other.fit):
            return
        contest.ties.append(other.fit)
        is_delay = not other.fit.mostly_absorbs and has_more_evidence(other.fit, contest.fit)
        contest.doubts += [_DELAYS] * (stated.is_real and is_delay)
        for name, error in other.errors.items():  # what that leaves open stays open
            contest.errors[name] = max(error, contest.errors.get(name, 0))


def _signs(problem: Problem) -> Array:
    """Of each plane: positive for matter that advances the phase, as it does that of X-rays."""
    absorption = problem.material.absorption if problem.material else 0.0
    return absorption * problem.model.value("distances")
