"""A part of a wide view, which is enough to show the object's material and the detector."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, blur, dct2, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.solvers.border import cut_out
from phaseless.solvers.smooth_fit import SmoothFit

from .free_border import FreeBorder
from .optics import near_field


class _Size(NamedTuple):
    """A part's side is at least so many `pixels`, and so many widths of the first fringe."""

    pixels: int
    fringes: int
    least_view: float
    """In such sides. A narrower view is not worth a part."""


_FOR_MATERIAL = _Size(128, 28, 1.4)  # some twenty fits find it, but a few show the detector
_FOR_DETECTOR_OF_STACK = _Size(128, 12, 2.0)  # planes show it in their detail
_FOR_DETECTOR = _Size(192, 16, 2.0)  # one frame needs its empty beam


def part_of(problem: Problem) -> Problem | None:
    """Where the frames show most, with a free border. None if the view is hardly wider."""
    window = _window(problem, _FOR_MATERIAL)
    return None if window is None else _cut(problem, window)


def part_of_fit(fit: SmoothFit) -> SmoothFit | None:
    is_stack = fit.problem.optics.frames_shape[0] > 1
    window = _window(fit.problem, _FOR_DETECTOR_OF_STACK if is_stack else _FOR_DETECTOR)
    if window is None:
        return None
    part = _cut(fit.problem, window)
    images = _around(dct2(fit.polar.coefficients, inverse=True), fit.problem, part, window)
    return SmoothFit.resuming(part, fit.polar.with_coefficients(dct2(images)), fit.laws).advanced()


def _window(problem: Problem, size: _Size) -> tuple[slice, ...] | None:
    optics = near_field(problem.model)
    side = max(size.pixels, ceil(size.fringes * optics.fringe))
    if min(optics.field_shape) < size.least_view * side or optics.masks is not None:
        return None
    frame, valid = to_numpy(problem.intensities[0]), to_numpy(problem.valid[0])
    contrast = abs(frame - np.median(frame[::4, ::4])) * valid
    # What crosses the part's edge tells little, so the weight falls towards it.
    weight = blur(single(contrast), side / 4)[(np.s_[side // 2 : -(side // 2)],) * 2]
    corner = np.argwhere(weight == weight.max())[0].tolist()
    return tuple(slice(first, first + side) for first in corner)


def _cut(problem: Problem, window: tuple[slice, ...]) -> Problem:
    rows, columns = window
    side = rows.stop - rows.start
    optics = FreeBorder(near_field(problem.model).cropped(rows.start, columns.start, side, side))
    part = replace(problem, data=problem.data.part((slice(None), *window))).under(optics)
    images = {name: vars(problem)[name] for name in ("start", "support", "empty")}
    return part.changed(
        **{n: _around(one, problem, part, window) for n, one in images.items() if one is not None}
    )


def _around(images: Array, whole: Problem, part: Problem, window: tuple[slice, ...]) -> Array:
    """The `whole`'s images on the `part`'s field, border and all."""
    sides = zip(window, whole.optics.view, part.optics.view, strict=True)
    corner = (cut.start + (old.start or 0) - new.start for cut, old, new in sides)
    return cut_out(images, corner, part.optics.field_shape)
