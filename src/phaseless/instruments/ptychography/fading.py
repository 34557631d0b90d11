"""A steadily fading beam, which makes nearly the frames of an object that darkens along the scan.

Under a curved probe such darkening moves the patterns, and a false tilt of phase moves them back.
"""

from dataclasses import replace

import numpy as np

from phaseless.backend import to_numpy
from phaseless.model import State
from phaseless.model.basis import Basis, measured
from phaseless.model.brightness import BRIGHTNESS
from phaseless.model.likelihood import frame_means
from phaseless.model.prediction import CLEARLY
from phaseless.model.problem import Problem
from phaseless.solvers.polar import phase_difference
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import has_more_evidence

_LEAST = 0.05  # of the light, from the first frame to the last


def _basis(problem: Problem, state: State) -> Basis:
    information, scores = measured(problem, state, [state.light])[..., 0]
    times = np.linspace(0, 1, len(scores))
    times -= np.average(times, weights=information)
    direction = (problem.model.value("brightness") * times)[:, None]
    return Basis.scaled(direction, (-1,), np.array([information @ times**2]), scores @ times)


FADING = replace(BRIGHTNESS, basis=_basis)


def try_fading(contest: Contest) -> None:
    """If the frames' light has a trend, the evidence decides. What it leaves open is error."""
    leader, problem = contest.fit, contest.fit.problem
    light = frame_means(problem.with_all_pixels, problem.intensities)
    times, is_used = np.linspace(-0.5, 0.5, len(light)), light > 0
    if problem.model.detector.brightness is not None or is_used.sum() < 9:
        return
    (slope, _), covariance = np.polyfit(times[is_used], np.log(light[is_used]), 1, cov=True)
    if abs(slope) < max(_LEAST, CLEARLY * covariance[0, 0] ** 0.5):
        return
    model = problem.model.with_value("brightness", np.exp(slope * times))
    rival = tried(problem.changed(model=model), free := [*contest.free, FADING], leader)
    best, other = sorted((leader, rival), key=lambda one: one.negative_log_evidence)
    if best is rival:
        contest.fit, contest.free = rival, free
    if not has_more_evidence(best, other):
        fields = (problem.optics.where_lit(to_numpy(one.polar.field)) for one in (best, other))
        contest.errors["fading"] = phase_difference(*fields) / 2
