"""A part of a wide view through a lens, in which the instrument is quicker to find."""

from dataclasses import replace
from itertools import product
from math import ceil

import numpy as np

from phaseless.backend import to_numpy
from phaseless.model.problem import Problem

from .optics import fourier

_WIDTHS = 16  # of the point-spread function, in the side of the part


def middle_of(problem: Problem) -> Problem | None:
    """The middle, unless the object shows far less there. None if no part would serve."""
    optics, shape = fourier(problem.model), problem.optics.frames_shape[1:]
    side = ceil(_WIDTHS * optics.wavelength / optics.numerical_aperture / optics.pixel_size)
    if min(shape) < 1.5 * side or problem.has_images:
        return None
    counts = to_numpy(problem.valid.sum(axis=0))
    mean = to_numpy((problem.intensities * problem.valid).sum(axis=0)) / counts.clip(min=1)
    contrast = abs(mean - np.median(mean[counts > 0])) * counts
    corners = product(*(((n - side) // 2, 0, n - side) for n in shape))
    middle, *_ = parts = [np.s_[top : top + side, left : left + side] for top, left in corners]
    busiest = max(parts, key=lambda one: contrast[one].sum())
    window = middle if contrast[middle].sum() > contrast[busiest].sum() / 2 else busiest
    if counts[window].mean() < counts.max() / 2:
        return None
    part = replace(problem, data=problem.data.part((slice(None), *window)))
    part = part.under(optics.with_shape((side, side)))
    return part.changed(start=part.empty_beam)


def under_model_of(part: Problem, problem: Problem, *, has_pupil: bool) -> Problem:
    """The whole `problem` with what was found in its `part`."""
    stated = fourier(problem.model)
    # Exposures would throw the sweeps off, and a curvature takes the whole view to tell.
    found = fourier(part.model).changed(exposures=None, curvature=stated.curvature)
    found = found.framed().with_shape(problem.optics.frames_shape[1:])
    if not has_pupil:  # as stated, to the last bit
        found = found.changed(pupil=stated.pupil, probe_modes=stated.probe_modes)
    return problem.changed(model=replace(part.model, optics=found.on_device_of(problem.valid)))
