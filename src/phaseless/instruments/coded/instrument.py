"""The survey of coded diffraction: its modulator, and where its pattern lies on the camera."""

from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import Array, like, phasor, single, to_numpy
from phaseless.checks.verdict import needed_contrast
from phaseless.model.prediction import CLEARLY, Prediction, advantage
from phaseless.model.problem import Problem
from phaseless.optics.zero_frequency import mean_slopes, off_centre
from phaseless.solvers.first_guess import first_guess
from phaseless.survey.by_messages import surveyed_by_messages
from phaseless.survey.contest import Contest
from phaseless.survey.effects import effect_terms
from phaseless.survey.instrument import Instrument, Report

from .alignment import Alignment
from .calibration import (
    Calibration,
    from_minus_pi,
    knows_tilt,
    may_start_at_minus_pi,
    try_calibration,
)
from .camera import Camera
from .modulator import Modulator
from .optics import CodedDiffraction, coded
from .report import camera_notes, modulator_notes
from .window import Window

_AXES = (-2, -1)


class CodedMasks(Instrument[CodedDiffraction]):
    _window: Window | None = None

    def completed(self, frames: np.ndarray, valid: np.ndarray) -> CodedDiffraction:
        stated, camera = self.stated, self.stated.camera
        is_open = self.refine and stated.modulator is None and stated.centered is not None
        is_open = is_open and stated.scrambles  # small steps find what blurs weaker masks
        if not stated.is_raw:
            if not is_open:
                return stated
            if not stated.centered:
                frames, valid = (np.fft.fftshift(one, _AXES) for one in (frames, valid))
            modulator = Alignment(stated, frames, valid).with_crosstalk().modulator
            return replace(stated, modulator=modulator) if modulator else stated
        whole = Window.on_frames(stated)
        if camera is None:
            alignment = Alignment(whole.optics(Camera()), whole.cut(frames), whole.cut(valid))
            alignment = alignment.with_crosstalk() if is_open else alignment
            camera = alignment.zero_order()
            camera = alignment.refined(camera, may_shift=True) if self.refine else camera
            camera = whole.on_stated_frames(camera)
            whole = whole._replace(stated=replace(stated, modulator=alignment.modulator))
        self._window = whole.on_order(camera)
        return self._window.optics(camera)

    def reframed(self, frames: np.ndarray) -> np.ndarray:
        return frames if self._window is None else self._window.cut(frames)

    def by_messages(self, problem: Problem) -> Problem:
        if not self.refine:
            found = super().by_messages(problem)
        else:  # small steps follow an instrument that is known
            found = self._calibrated(problem) if self.known is None else self._surveyed(problem)
        if coded(found.model).modulator != coded(problem.model).modulator:
            found = found.under(coded(found.model).reassessed())
        if (tilt := self._tilt_of_camera(found, found.start)) is None:
            return found
        start = found.start * like(phasor(single(-tilt[1])), found.start)
        return tilt[0].changed(start=start)

    def searched(self, problem: Problem) -> Contest:
        contest = super().searched(problem)
        if self.refine and not problem.is_undetermined:
            try_calibration(contest, Calibration(problem, self.stated, effect_terms(problem)))
        return contest

    def concluded(self, contest: Contest) -> list[str]:
        fit = contest.fit
        if (tilt := self._tilt_of_camera(fit.problem, fit.polar.field)) is not None:
            contest.fit = replace(fit, problem=tilt[0], polar=fit.polar.less_phase(tilt[1]))
        return []

    def report(self, problem: Problem, unit: float, frames: Any) -> Report:
        stated, found = self.stated, coded(problem.model)
        camera = found.camera
        if self._window is not None and camera is not None:
            camera = self._window.on_stated_frames(camera)
        notes = [
            *modulator_notes(stated.modulator or Modulator(), found.modulator or Modulator()),
            *camera_notes(stated.camera or Camera(), camera or Camera()),
        ]
        values: dict[str, Any] = {
            "optics": replace(stated, modulator=found.modulator, camera=camera)
        }
        shift = np.array((camera or Camera()).shift)
        if not problem.is_real:
            lit = problem.start * problem.normal.coverage**0.5
            shift += off_centre(lit, stated.order)
        if shift.any():
            middle = np.array(stated.frames_shape[1:]) // 2 * bool(stated.centered)
            values["beam_centre"] = middle + shift
        return Report(values, notes)

    def _calibrated(self, problem: Problem) -> Problem:
        """From the stated optics, and from any rival start that the result calls for."""
        found = self._surveyed(problem)
        if self._window is None and (aligned := _realigned(problem, found)) is not None:
            rival = self._surveyed(aligned)
            if _lead(rival, found) > CLEARLY:
                problem, found = aligned, rival
        if self.stated.modulator is None and may_start_at_minus_pi(found):
            rival = self._surveyed(from_minus_pi(problem))
            found = rival if _lead(rival, found) > 1 else found
        return found

    def _surveyed(self, problem: Problem) -> Problem:
        calibration = Calibration(problem, self.stated, effect_terms(problem))
        return surveyed_by_messages(problem, calibration)

    def _tilt_of_camera(self, problem: Problem, field: Array) -> tuple[Problem, np.ndarray] | None:
        """The problem with the field's mean tilt as a shift of the camera, and that tilt's phase.

        None unless the zero order was left to be found, and nothing else has told the two apart.
        """
        if self._window is None or self.stated.camera is not None or knows_tilt(problem):
            return None
        optics = coded(problem.model)
        camera, slopes = optics.camera, mean_slopes(field * problem.normal.coverage**0.5)
        assert camera is not None
        shift = camera.shift + slopes / (2 * np.pi) @ np.linalg.inv(camera.matrix(optics.order))
        moved = problem.under(optics.changed(camera=replace(camera, shift=tuple(shift))))
        return moved, np.tensordot(slopes, np.indices(field.shape), 1)


def _realigned(problem: Problem, found: Problem) -> Problem | None:
    """The problem with the camera that the speckle shows, if what was `found` is in doubt."""
    prediction = Prediction.of(found, found.state(found.start), found.data.validation)
    share, error = prediction.contrast_explained(found)
    # A real object can make up for a part of a shift, so a small one may be a large one.
    if share + 2 * error > needed_contrast(found) and not any(
        (coded(found.model).camera or Camera()).shift
    ):
        return None
    optics = coded(problem.model)
    frames, valid = (
        np.fft.fftshift(to_numpy(one), _AXES) for one in (found.intensities, found.valid)
    )
    stated = optics.camera or Camera()
    camera = Alignment(optics, frames, valid).refined(stated, may_shift=knows_tilt(problem))
    if camera == stated:
        return None
    problem = problem.under(optics.changed(camera=camera))
    given = problem if problem.start_is_given else problem.changed(start=None)
    start, variance = first_guess(given, either=False)
    return problem.changed(start=start, start_variance=variance)


def _lead(rival: Problem, leader: Problem) -> float:
    return advantage(leader, rival.state(rival.start), leader.state(leader.start))
