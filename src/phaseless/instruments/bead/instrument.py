"""The survey of a bead's stack: the bead's place, its focus, and the lens's aberrations."""

from dataclasses import replace
from math import pi
from typing import Any

import numpy as np
from scipy import fft
from scipy.optimize import minimize

from phaseless.backend import like, phasor, single, to_numpy
from phaseless.errors import FramesError
from phaseless.model.background import BACKGROUND
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.optics.pupils import aberration_note, aberrations
from phaseless.optics.zero_frequency import mean_slopes
from phaseless.solvers.search import converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest, either_kind, tried
from phaseless.survey.instrument import Instrument, Report
from phaseless.survey.rule import beats

from .background import without_common_glow, without_own_glows
from .finding import above_background, best_bead, sharpest
from .optics import BeadStack, bead_stack

_MOST = 0.999  # of the mean reading, so that some light is left for the pupil
_BLUR_ROUNDS = 2
_MOST_UNEVEN = 0.25  # simulated phase masks gave up to 0.16, and pairs of beads from 0.28
_LEAST_FILLED = 0.87  # of the radius; a measured bead, whose size dims the rim, gave 0.96
_WITHIN = 0.8  # of the light; the rest may be a background that the fit has taken for light
_FRINGED = (
    "The pupil's amplitude is far from even. That is how two beads side by side look, or one that "
    "moved. Choose another, or save a stack that holds only one."
)


class Bead(Instrument[BeadStack]):
    _corner: np.ndarray
    """Of the window in the frames."""

    def can_follow(self, last: Optics, frames: np.ndarray, valid: np.ndarray) -> bool:
        """Each stack has its own bead, and the pupil is the object."""
        return False

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> BeadStack:
        stated, side = self.stated, self.stated.side
        light = above_background(frames, valid)
        if (centre := best_bead(light, side, 1 / stated.radius)) is None:
            raise FramesError("No bead stands out of the noise in these frames.")
        centre = centre if stated.centre is None else np.array(stated.centre)
        self._corner = np.ceil(centre - 0.5).astype(int) - side // 2
        distances = stated.distances
        if self._finds_focus:
            distances = distances - sharpest(self.reframed(light), distances)
        self.unlit = ~stated.aperture
        row, column = (centre - self._corner).tolist()
        return replace(
            stated, distances=distances, shape=(side, side), centre=(row, column), window=side
        )

    def reframed(self, frames: np.ndarray) -> np.ndarray:
        side = self.stated.side
        top, left = np.clip(self._corner, -side, frames.shape[1:]) + side
        padded = np.pad(frames, [(0, 0), (side, side), (side, side)])
        return padded[:, top : top + side, left : left + side].copy()

    def started(self, problem: Problem) -> Problem:
        """Less the background, which the pupil would take for light that it scatters."""
        is_outside = to_numpy(problem.valid) & ~bead_stack(problem.model).spots
        if not is_outside.any():
            return problem
        problem = without_common_glow(problem, is_outside)
        frames = to_numpy(problem.data.readings)
        level = min(
            frames.mean(where=is_outside), _MOST * frames.mean(where=to_numpy(problem.valid))
        )
        model = problem.model.with_value("background", np.array(max(level, 0)))
        problem = problem.changed(model=model)
        return problem if problem.start_is_given else problem.changed(start=problem.empty_beam)

    def searched(self, problem: Problem) -> Contest:
        fit, ties = either_kind(problem)
        contest = Contest(problem, fit, self.choices(problem), free=[BACKGROUND], ties=ties)
        contest.search()
        # No small step leads to a vortex, and a symmetric start has no reason to leave its axis.
        down, across = np.ix_(*[bead_stack(problem.model).frequencies] * 2)
        for charge in (1, -1) if contest.fit.problem.has_misfit else ():
            vortex = like(single(phasor(charge * np.arctan2(down, across))), problem.valid)
            start = contest.fit.problem.changed(start=contest.fit.problem.empty_beam * vortex)
            if beats(rival := tried(start, contest.free, contest.fit), contest.fit):
                contest.fit = rival
                contest.refine()
        if (problem := without_own_glows(fit := contest.fit)) is not fit.problem:
            contest.fit = SmoothFit.resuming(problem, fit.polar, fit.laws).advanced(contest.free)
        _try_blur(contest)
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        """The pupil's tilt is the bead's place, and its defocus may be the stack's."""
        fit, optics = contest.fit, bead_stack(contest.fit.problem.model)
        pupil = to_numpy(fit.polar.field) * optics.aperture
        slopes = mean_slopes(pupil) * (self.stated.centre is None)
        depth = 0.0
        if self._finds_focus:
            defocus = _terms(pupil, optics)["defocus"]
            depth = defocus / _terms(phasor(optics.lag * optics.wavelength), optics)["defocus"]
            depth *= optics.wavelength
        centre = optics.centre - slopes * optics.side / (2 * pi)
        moved = replace(optics, distances=optics.distances - depth, centre=tuple(centre.tolist()))
        phase = np.tensordot(slopes, np.indices(pupil.shape), 1) + depth * optics.lag
        contest.fit = replace(
            fit, problem=fit.problem.under(moved), polar=fit.polar.less_phase(phase)
        )
        doubts = [_FRINGED] * (_unevenness(pupil, optics) > _MOST_UNEVEN)
        if (filled := _filled_share(pupil, optics)) < _LEAST_FILLED:
            aperture = filled * optics.numerical_aperture
            doubts.append(
                f"The light fills an aperture of only about {aperture:.2f}, and Zernike's terms "
                "over the stated one mean little. State that aperture."
            )
        return doubts

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        found = bead_stack(problem.model)
        row, column = (self._corner + found.centre).tolist()
        optics = replace(found, shape=self.stated.shape, centre=(row, column))
        notes = [f"Found the bead at row {row:.1f}, column {column:.1f}."] * (
            self.stated.centre is None
        )
        if self._finds_focus:
            focus = self.stated.distances[0] - found.distances[0]
            notes.append(
                f"The bead is in focus at the stated distance {focus * 1e6:.2f} µm. The "
                "result's optics counts them from there."
            )
        pupil = to_numpy(problem.start) * found.aperture
        terms, strehl = _terms(pupil, found), strehl_ratio(pupil, found)
        notes.append(f"The lens has a Strehl ratio of {strehl:.2f}. {aberration_note(terms)}")
        return Report({"optics": optics, "aberrations": terms, "strehl": strehl}, notes)

    @property
    def _finds_focus(self) -> bool:
        return self.refine and not self.stated.spans_focus


def _try_blur(contest: Contest) -> None:
    """The bead's size and the polarisation of steep rays blur the spot.

    Left out, that blur makes the aberrations come out too small. The rounds are few, since under a
    blur a rough pupil slowly imitates any glow that is left.
    """
    for effect in contest.fit.problem.model.detector.effects:
        free = [*contest.free, effect.parameter]
        rival = finished(converged(contest.fit, _BLUR_ROUNDS, free))
        if contest.is_won_by(rival, Choice(effect.parameter)):
            contest.fit, contest.free = rival, free


def strehl_ratio(pupil: np.ndarray, optics: BeadStack) -> float:
    """The brightest point in or out of focus, over that of the same pupil with no phase."""
    places = np.stack([*np.indices(pupil.shape) / len(pupil), optics.lag / optics.lag.max()])

    def darkness(moves: np.ndarray) -> float:
        peak = np.sum(pupil * phasor(np.tensordot(moves, places, 1))) / (abs(pupil).sum() + 1e-30)
        return -(float(abs(peak)) ** 2)

    side, starts = 4 * len(pupil), []
    for depth in np.linspace(-4 * pi, 4 * pi, 17):
        spot = abs(fft.fft2(pupil * phasor(depth * places[2]), (side, side)))
        peak = np.array(np.unravel_index(spot.argmax(), spot.shape))
        starts.append(np.append(-2 * pi * peak * len(pupil) / side, depth))
    return -float(minimize(darkness, min(starts, key=darkness)).fun)


def _unevenness(pupil: np.ndarray, optics: BeadStack) -> float:
    """The share of the amplitude's RMS that does not depend on the radius alone."""
    rings = np.rint(np.hypot(*np.ix_(*[optics.frequencies * optics.side] * 2))).astype(int)
    rings, amplitude = rings[optics.aperture], abs(pupil)[optics.aperture]
    profile = np.bincount(rings, amplitude) / np.bincount(rings).clip(min=1)
    return float(np.linalg.norm(amplitude - profile[rings]) / (np.linalg.norm(amplitude) + 1e-30))


def _filled_share(pupil: np.ndarray, optics: BeadStack) -> float:
    """The radius of an even pupil whose light reaches as far out, over the stated one."""
    radii = np.hypot(*np.ix_(*[optics.frequencies] * 2))[optics.aperture] / optics.radius
    weights = abs(pupil[optics.aperture]) ** 2 + 1e-30
    return float(np.quantile(radii, _WITHIN, weights=weights, method="inverted_cdf") / _WITHIN**0.5)


def _terms(pupil: np.ndarray, optics: BeadStack) -> dict[str, float]:
    """Zernike's. A margin keeps opposite rims from being neighbours."""
    padded = np.fft.ifftshift(np.pad(pupil, 1))
    return aberrations(padded, optics.radius * optics.side / len(padded))
