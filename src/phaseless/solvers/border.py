"""A problem whose field goes on past the frame, and the way back."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from phaseless.backend import Array, dct2, like, to_numpy
from phaseless.model.problem import Problem
from phaseless.optics import Optics

from .smooth_fit import SmoothFit

_IMAGES = ("start", "support", "empty")


def with_free_border(problem: Problem) -> Problem | None:
    """The problem for a field that goes on past the frame; None if the optics has no such."""
    if (optics := problem.optics.widened()) is None:
        return None
    return padded_to(problem, optics)


def padded_to(problem: Problem, optics: Optics) -> Problem:
    """The problem under `optics`, whose view is its present field."""
    images = {name: padded(vars(problem)[name], optics) for name in _IMAGES}
    return problem.changed(
        model=replace(problem.model, optics=optics.on_device_of(problem.valid)), **images
    )


def widened(fit: SmoothFit) -> SmoothFit | None:
    """The fit with a free border, which is at first that of its rim."""
    if (wide := with_free_border(fit.problem)) is None:
        return None
    coefficients = dct2(padded(dct2(fit.polar.coefficients, inverse=True), wide.optics))
    return SmoothFit.resuming(wide, fit.polar.with_coefficients(coefficients), fit.laws)


def framed(problem: Problem) -> Problem:
    """The problem for the frame's own part of the field."""
    view, images = problem.optics.view, {}
    for name in _IMAGES:
        images[name] = None if (image := vars(problem)[name]) is None else image[view]
    optics = problem.optics.framed()
    optics = optics if optics is problem.optics else optics.on_device_of(problem.valid)
    return problem.changed(model=replace(problem.model, optics=optics), **images)


def cut_out(images: Array, corner: Iterable[int], shape: tuple[int, ...]) -> Array:
    """The part of this `shape` at that `corner`. Beyond the images, their edges are drawn out."""
    sides = zip(corner, shape, images.shape[-2:], strict=True)
    rows, columns = (
        like((first + np.arange(n)).clip(0, most - 1), images) for first, n, most in sides
    )
    return images[..., rows, :][..., columns]


def padded(images: Array | None, optics: Optics) -> Array:
    """Images of the frame, with their edges drawn out to the field of `optics`."""
    if images is None:
        return None
    sides = zip(optics.view, optics.field_shape, strict=True)
    margins = [(part.start or 0, length - (part.stop or length)) for part, length in sides]
    return like(np.pad(to_numpy(images), [(0, 0)] * (images.ndim - 2) + margins, "edge"), images)
