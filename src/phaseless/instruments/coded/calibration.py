"""The errors of a modulator and of a camera that the frames may correct."""

from dataclasses import replace
from math import pi

from phaseless.backend import to_numpy
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model import State
from phaseless.model.problem import Problem
from phaseless.model.terms import Step, Term, regressed
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats

from .camera import NUMBERS as CAMERA
from .camera import Camera
from .modulator import NUMBERS as MODULATOR
from .modulator import Modulator
from .optics import CodedDiffraction, coded

# The widths of the modulator's terms. The narrower yield where two explain the same.
_WIDTHS = dict(zip(MODULATOR, (0.2, 0.25, 0.1, 0.1, 0.15, 0.15, 0.1, 0.5), strict=True))
_POSITIVE = ("neighbour", "area")
_SYMMETRIC = ("real", *_POSITIVE)  # they leave real masks real
_MENDED = 0.75  # of the scatter; under a misfit, any freedom helps a little
_MOST_STEPS = 20
_NEAR, _SETTLED = 0.06, 0.003  # of the light, RMS
_BRIGHT = 5.0  # deviations of the mean of speckle
_SPECKLE = 0.5  # of a speckle's width, over which the light is about linear in a shift


class Calibration:
    """Steps in the optics' terms and in any `others`. Those not called for are as `stated`."""

    def __init__(self, problem: Problem, stated: CodedDiffraction, others: list[Term]) -> None:
        optics = coded(problem.model)
        camera = stated.camera or Camera()
        if stated.is_raw and optics.camera is not None:  # its frames are a window of the stated
            camera = replace(camera, shift=optics.camera.shift)
        self._stated = problem.model.under(
            optics.changed(camera=camera, modulator=stated.modulator)
        )
        self._terms = [*_modulator_terms(problem), *_camera_terms(problem), *others]
        self._is_near = False

    def __call__(self, problem: Problem, state: State) -> Step:
        """A zero order fits as well with any phase, so it counts only once all else is near."""
        used = problem if self._is_near else _without_zero_order(problem)
        step = regressed(used, state, self._terms, self._stated)
        self._is_near |= step.change < _NEAR
        return step


def try_calibration(contest: Contest, calibration: Calibration) -> None:
    """For the gradient solver: steps in turn with the field's, if they mend much of its misfit."""
    rival = contest.fit
    for _ in range(_MOST_STEPS):
        model, change = calibration(rival.problem, rival.state)
        if model is rival.problem.model:
            break
        problem = rival.problem.changed(model=model).under(model.optics)
        rival = replace(rival, problem=problem).advanced(contest.free)
        if change < _SETTLED:
            break
    if rival is contest.fit:
        return
    rival = finished(converged(rival, TRIAL_ROUNDS, contest.free))
    before, after = (
        one.problem.scatter.variance(rival.problem.level) for one in (contest.fit, rival)
    )
    is_sound = not misfit_of(with_detector_noise(rival.problem, rival.state.light))
    if beats(rival, contest.fit) and (is_sound or after < _MENDED * before):
        contest.fit = rival
        contest.search()


def knows_tilt(problem: Problem) -> bool:
    """Whether the phase is known to have no tilt. If not, a shift of the camera is one."""
    return problem.is_real or problem.empty is not None


def from_minus_pi(problem: Problem) -> Problem:
    """With levels that start at a phase of −π. Only an error of the modulator tells the two."""
    modulator = replace(coded(problem.model).modulator or Modulator(), lowest_phase=-pi)
    return problem.under(coded(problem.model).changed(modulator=modulator))


def may_start_at_minus_pi(found: Problem) -> bool:
    """Whether such a modulator would mend the masks that were `found`."""
    optics = coded(found.model)
    if not (optics.modulator and optics.modulator.depends_on_level):
        return False
    other = from_minus_pi(
        found.under(optics.changed(masks=to_numpy(optics.transmissions), modulator=None))
    )
    state = found.state(found.start)
    return regressed(other, state, _modulator_terms(other), other.model).change > _NEAR / 2


def _without_zero_order(problem: Problem) -> Problem:
    """Less the pixels that are bright in all frames alike."""
    counts = problem.valid.sum(axis=0).clip(min=1)
    mean = (problem.intensities * problem.valid).sum(axis=0) / counts
    deviation = (problem.level**2 + problem.scatter.variance(problem.level)) ** 0.5 / counts**0.5
    is_speckle = mean < problem.level + _BRIGHT * deviation
    return problem.changed(data=replace(problem.data, fitted=problem.valid & is_speckle))


def _modulator_terms(problem: Problem) -> list[Term]:
    """Frames that were folded as a real object's have lost all that is not symmetric."""
    return [
        Term("modulator", position, width, name in _POSITIVE)
        for position, (name, width) in enumerate(_WIDTHS.items())
        if name in _SYMMETRIC or not problem.mirrored
    ]


def _camera_terms(problem: Problem) -> list[Term]:
    optics = coded(problem.model)
    widths = dict.fromkeys(("size", "aspect", "rotation"), 2 * _SPECKLE / max(optics.field_shape))
    if knows_tilt(problem) and not problem.mirrored:
        speckle = optics.frames_shape[1] / optics.field_shape[0]
        widths |= dict.fromkeys(("down", "right"), _SPECKLE * speckle)
    return [Term("camera", CAMERA.index(name), width) for name, width in widths.items()]
