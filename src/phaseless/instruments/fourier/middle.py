"""The middle of a wide view through a lens, in which the instrument is quicker to find."""

from dataclasses import replace
from math import ceil

import numpy as np

from phaseless.backend import like
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import SmoothFit

from .illumination import without_curvature
from .optics import fourier

_BESIDE, _ROUNDS = 1.15, 3  # apertures; rounds
_MIDDLE, _MIDDLE_WIDTHS = 56, 16  # the least pixels, and widths of the point-spread function


def middle_of(problem: Problem) -> Problem | None:
    """A part of a wide view, which has the same lens and array. None if it would save little."""
    optics, shape = fourier(problem.model), problem.optics.frames_shape[1:]
    side = max(_MIDDLE, ceil(_MIDDLE_WIDTHS / optics.radius))
    if min(shape) < 1.5 * side or problem.has_images:
        return None
    top, left = ((length - side) // 2 for length in shape)
    window = np.s_[:, top : top + side, left : left + side]
    part = replace(problem, data=problem.data.part(window)).under(optics.with_shape((side, side)))
    return part.changed(start=part.empty_beam)


def under_model_of(part: Problem, problem: Problem, *, has_pupil: bool) -> Problem:
    """The whole `problem` with what was found in its middle `part`."""
    stated = fourier(problem.model)
    # Exposures would throw the sweeps off, and a curvature takes the whole view to tell.
    found = fourier(part.model).changed(exposures=None, curvature=stated.curvature)
    found = found.framed().with_shape(problem.optics.frames_shape[1:])
    if not has_pupil:  # as stated, to the last bit
        found = found.changed(pupil=stated.pupil, probe_modes=stated.probe_modes)
    return problem.changed(model=replace(part.model, optics=found.moved(problem.valid)))


def with_slow_phase(problem: Problem, *, may_curve: bool) -> Problem:
    """With a start from the frames in and beside the aperture, which alone tell the slow phase.

    Among all frames it converges slowly, and each round takes ten times as long.
    """
    optics, detector = fourier(problem.model), problem.model.detector
    frames = np.flatnonzero(np.hypot(*optics.directions.T) < _BESIDE * optics.numerical_aperture)
    if detector.brightness is not None:
        detector = replace(detector, brightness=detector.brightness[frames])
    model = replace(problem.model, detector=detector)
    data = problem.data.part(like(frames, problem.valid))
    inner = replace(problem, model=replace(model, optics=optics.select(frames)), data=data)
    fit = SmoothFit.starting(inner, inner.empty_beam)
    for _ in range(_ROUNDS):
        fit = fit.advanced()
        fit = without_curvature(fit) if may_curve else fit
    curvature = fourier(fit.problem.model).curvature
    return problem.under(optics.changed(curvature=curvature)).changed(start=fit.polar.field)
