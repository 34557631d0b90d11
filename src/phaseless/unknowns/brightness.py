"""An illumination that changes from frame to frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from phaseless.backend import Array, like
from phaseless.likelihood import OWN_LIGHT, frame_sums
from phaseless.model import Model, State
from phaseless.problem import Problem

from .by_frame import FrameUnknown, Linearisation
from .pupil import fourier
from .unknown import Unknown, Variables

EMPTY = 0.05
"""A frame with less than this share of its due light holds nothing of use."""
_FAINT = 0.01  # of the mean light
_COMMON = 1.3  # the mean of a dozen LEDs that each differ by 30% stays within this factor
_PARTLY_BRIGHT = 0.1  # of the brightest frame's light


class Brightness(FrameUnknown):
    """Each frame's share of light, relative to the median frame's."""

    least: ClassVar[float] = 0.03

    def applies(self, problem: Problem) -> bool:
        """Only if some frame's total is not its due. Else it would stand in for other errors."""
        if len(problem.optics.frames_shape) != 3:
            return False
        if problem.optics.bright_frames is not None:  # a dark field has no due
            return True
        problem = problem.with_all_pixels  # one bright pixel held out would change a total
        counts = frame_sums(problem.valid)
        light = frame_sums(problem.intensities * problem.valid) / np.where(counts, counts, np.nan)
        due = problem.optics.due_light(light)
        shares = (light / np.where(due > 0, due, np.nan))[(counts > 0) & (due > 0)]
        return shares.size > 1 and bool(
            (abs(shares - np.median(shares)) > self.least * abs(np.median(shares))).any()
        )

    def responses(self, problem: Problem, state: State) -> list[Array]:
        if problem.optics.bright_frames is None:
            return [state.light]
        return [state.light * like(self._known(problem)[:, None, None], state.light)]

    def _known(self, problem: Problem) -> np.ndarray:
        return _has_direct_beam(problem)

    def basis(self, problem: Problem) -> Any:
        return sparse.eye_array(problem.optics.frames_shape[0], format="csr")

    def variables(self, problem: Problem, state: State) -> Variables:
        return _Relative(problem, state, self)

    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        brightness = np.maximum((1 + sizes[0]) * _of(model), EMPTY / 2)
        is_used = frame_sums(problem.valid) > 0
        bright = problem.optics.bright_frames  # these alone set the field's scale
        typical = np.median(brightness[is_used if bright is None else is_used & bright])
        brightness = np.where(is_used, brightness / typical, 1.0)
        return replace(model, detector=replace(model.detector, brightness=brightness))

    def change(self, stated: Model, found: Model) -> float:
        return float(np.max(abs(_of(found) - _of(stated))))

    def guesses(self, problem: Problem, state: State | None) -> Iterator[Model]:
        """Pictures each hold about the whole beam. Left to the field, a lens would explain them."""
        if problem.optics.is_bright_field:
            due = frame_sums(problem.state(problem.empty_beam).light * problem.valid)
            light = frame_sums(problem.intensities * problem.valid) / np.maximum(due, 1e-30)
            yield self.moved(problem, problem.model, light[None] - 1)


class AllLeds(Brightness):
    """That of the dark-field frames too, which trades with the contrast of fine detail."""

    def applies(self, problem: Problem) -> bool:
        return problem.optics.bright_frames is not None

    def explains(self, before: Problem, after: Problem) -> bool:
        """LEDs differ one by one. A factor common to the dark field is some other error's."""
        light = _mean_light(after) * (self._known(after) & ~_has_direct_beam(after))
        return abs(float(np.sum(light * np.log(_of(after.model))))) < np.log(_COMMON) * light.sum()

    def added_to(self, free: Sequence[Unknown]) -> list[Unknown]:
        return [*(one for one in free if not isinstance(one, Brightness)), self]

    def _known(self, problem: Problem) -> np.ndarray:
        """A prior dims the faintest frames' light, and no LED is to blame for that."""
        light = _mean_light(problem)
        return np.asarray(light > _FAINT * light.mean())


class _Relative(Linearisation):
    """Their mean stays, or the field's prior would have them all rise."""

    def __init__(self, problem: Problem, state: State, unknown: Brightness) -> None:
        super().__init__(problem, state, unknown)
        self.responses = [OWN_LIGHT]

    def sizes(self, moves: np.ndarray) -> Sequence[np.ndarray]:
        return super().sizes(self._without_mean(moves))

    def by_moves(self, by_sizes: np.ndarray) -> np.ndarray:
        return self._without_mean(super().by_moves(by_sizes))

    def _without_mean(self, moves: np.ndarray) -> np.ndarray:
        common = 1 / np.where(self.errors > 0, self.errors, np.inf).ravel()
        return np.asarray(moves - common * (common @ moves) / (common @ common + 1e-300))


def _has_direct_beam(problem: Problem) -> np.ndarray:
    """The frames of an LED array that it lights, at least in part."""
    light = _mean_light(problem)
    return np.asarray(light > _PARTLY_BRIGHT * light[problem.optics.bright_frames].max())


def _mean_light(problem: Problem) -> np.ndarray:
    """Of each frame of an LED array, as it was read and before any weights."""
    light = frame_sums(problem.data.readings * problem.valid) / frame_sums(problem.valid).clip(
        min=1
    )
    exposures = fourier(problem.model).exposures
    return np.asarray(light if exposures is None else light / exposures)


def _of(model: Model) -> Any:
    return 1.0 if model.detector.brightness is None else model.detector.brightness
