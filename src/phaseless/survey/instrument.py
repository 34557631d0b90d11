"""What an instrument tells a run beyond its optics, and the one survey that they all go through."""

from collections.abc import Callable
from copy import copy
from functools import partial
from math import hypot
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from phaseless.backend import Array
from phaseless.model.problem import RANDOM_PHASE, Problem
from phaseless.model.terms import regressed
from phaseless.optics import Optics

from .ambiguity import contrast_doubts, hidden_error
from .by_messages import surveyed_by_messages
from .calibration import Calibration
from .choices import Choice, detector_choices
from .contest import Contest, either_kind
from .effects import effect_doubts, effect_terms, try_effects

Stated = TypeVar("Stated", bound=Optics)


class Reduction(NamedTuple):
    """A smaller problem that shows the same instrument, and the way back from its contest."""

    problem: Problem
    enlarged: Callable[[Contest], Contest]
    has_larger_pixels: bool = False


class Report(NamedTuple):
    """What was found of an instrument, as attributes of `Findings` and as sentences."""

    values: dict[str, Any]
    notes: list[str]


class Instrument(Generic[Stated]):
    """The defaults serve optics with no parameters of their own, such as matrices or a user's."""

    def __init__(self, stated: Stated, *, refine: bool) -> None:
        self.stated, self.refine = stated, refine
        self.doubts: list[str] = []
        """Those of the direct estimate."""
        self.unlit: np.ndarray | None = None
        """The result's pixels that lie behind a field stop, and so have no phase."""
        self.has_flat = False
        """Whether the frames were divided by a measured beam."""
        self.lamp: np.ndarray | None = None
        """Smooth light that is probably the beam's. It stays in the result's amplitude."""
        self.is_rough = False
        """Whether that estimate is too rough to use, even for a preview, until it is surveyed."""
        self.known: Calibration | None = None
        """From an earlier item of a series."""

    def for_next_item(self, known: Calibration) -> Self:
        """A copy, with all that its survey has chosen."""
        twin = copy(self)
        twin.known, twin.doubts, twin.unlit, twin.lamp = known, [], None, None
        return twin

    def can_follow(self, last: Optics, frames: np.ndarray, valid: np.ndarray) -> bool:
        """Whether the calibration of an item that was `completed` to `last` may serve these."""
        return True

    def followed(self, problem: Problem, known: Calibration) -> Contest:
        """In place of `started` and `contest`, for a problem that has the `known` model."""
        return self.contest(self.started(problem))

    def unusable(self, frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, str] | None:
        """Any pixels of which the optics has no model, and a note on them."""
        return None

    def found_lamp(self, frames: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
        """Any uneven light that would mislead the fit."""
        return None

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> Optics:
        """The stated optics, with a direct estimate of any part that was left out."""
        return self.stated

    def reframed(self, frames: np.ndarray) -> np.ndarray:
        """The user's frames, or their valid pixels, on the grid of the `completed` optics."""
        return frames

    def started(self, problem: Problem) -> Problem:
        """The problem with whatever the frames show directly."""
        return problem

    def by_messages(self, problem: Problem) -> Problem:
        """The whole survey, for optics that scramble the light."""
        terms = effect_terms(problem)
        return surveyed_by_messages(problem, partial(regressed, terms=terms, stated=problem.model))

    def contest(self, problem: Problem) -> Contest:
        """With all choices made, from the `started` problem."""
        return _from_the_smallest(self, problem, has_pixels=True)

    def smaller(self, problem: Problem) -> Reduction | None:
        """None if the problem is small enough to search."""
        return None

    def choices(self, problem: Problem) -> list[Choice]:
        return detector_choices(problem)

    def searched(self, problem: Problem) -> Contest:
        """The contest of the smallest problem, with all its choices made."""
        fit, ties = either_kind(problem)
        contest = Contest(problem, fit, self.choices(problem), ties=ties)
        contest.search()
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        """Settle by convention what the frames leave open. Returns any doubts of the instrument."""
        return []

    def field_doubts(self, problem: Problem, field: Array) -> list[str]:
        """Of the `field` that a method has made of the surveyed problem."""
        return []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        """From the raw frames and the final `problem`, whose `start` is the judged field.

        Its intensity 1 is the user's `unit`.
        """
        return Report({}, [])


class Survey(NamedTuple):
    problem: Problem
    """With all that was found."""
    doubts: list[str]
    calibration: Calibration
    light: Array = None
    """That of the problem's `start`, if it is at hand."""


def surveyed(instrument: Instrument[Any], problem: Problem) -> Survey:
    if problem.optics.scrambles:
        problem = instrument.by_messages(problem)
        if problem.optics.scrambles:  # as corrected, it may not
            return Survey(problem, effect_doubts(problem), Calibration(problem.model))
    if instrument.known is None:
        contest = instrument.contest(instrument.started(problem))
    else:
        contest = instrument.followed(problem, instrument.known)
    of_instrument = instrument.concluded(contest)
    fit, smooth = contest.fit, contest.smooth or contest.fit
    doubts = [*contest.doubts, *contrast_doubts(smooth)]
    ambiguity = hypot(hidden_error(smooth, contest.ties), *contest.errors.values())
    problem = fit.problem.changed(
        start=fit.problem.confine(fit.polar.field),
        ambiguity=RANDOM_PHASE if doubts else ambiguity,
        free=tuple(one for one in contest.free if one.follows_the_prior),
        curvature=fit.measured and fit.measured._replace(drift=0.0),
    )
    doubts += of_instrument + effect_doubts(problem)
    return Survey(problem, doubts, Calibration.of(contest), fit.state.light)


def _from_the_smallest(
    instrument: Instrument[Any], problem: Problem, *, has_pixels: bool
) -> Contest:
    """The detector is tried in the smallest problem that `has_pixels` as it read them."""
    if (reduction := instrument.smaller(problem)) is None:
        contest, is_last = instrument.searched(problem), True
    else:
        is_last = reduction.has_larger_pixels
        smaller = _from_the_smallest(
            instrument, reduction.problem, has_pixels=has_pixels and not is_last
        )
        contest = reduction.enlarged(smaller)
    if has_pixels and is_last and instrument.known is None:
        try_effects(contest)
    return contest
