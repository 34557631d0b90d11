"""A stack of pictures in pixels twice as large, and the way back to the small ones.

Slow phase and twin images converge in a few steps where a fringe is a few pixels wide, and each
step there costs a quarter as much.
"""

from dataclasses import replace
from math import prod

import numpy as np

from phaseless.backend import Array, complex_of, dct2, is_complex, like, namespace, to_numpy, zeros
from phaseless.model import Data
from phaseless.model.problem import Problem
from phaseless.model.scatter import unexplained_share
from phaseless.optics import Optics
from phaseless.solvers.border import cut_out, padded, with_free_border
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.gaps import filled
from phaseless.stacks.optics import LEAST_FRINGE

from .optics import near_field

_LEAST_SIDE = 64  # pixels; a cell and its fringes still show
_LEAST_READINGS = 96 * 96  # fewer leave too few validation pixels to choose by
_MOST_LEFT = 0.4  # of the contrast; measured stacks that came out right left up to 0.3
_VALIDATION = 0.04  # of the pixels


def is_smallest(problem: Problem) -> bool:
    level = near_field(problem.model)
    return (
        min(level.field_shape) < 2 * _LEAST_SIDE
        or prod(level.frames_shape) < 4 * _LEAST_READINGS
        or level.fringe < 2 * LEAST_FRINGE
    )


def loses_light(fitted: Problem) -> bool:
    """Whether much of the frames' contrast is left unexplained.

    A thick object scatters to angles that large pixels cannot hold, and no fit in them is sound.
    """
    return unexplained_share(fitted) > _MOST_LEFT


def halved(problem: Problem) -> Problem | None:
    """The problem at half the size; None if that would be too small, or has no meaning."""
    level = near_field(problem.model)
    if is_smallest(problem) or problem.support is not None or (optics := level.binned(2)) is None:
        return None
    wide = optics.widened() if problem.optics.has_free_border else None
    coarse, view, shape = wide or optics, problem.optics.view, optics.field_shape

    def in_blocks(marks: Array) -> Array:
        return marks[..., : 2 * shape[0], : 2 * shape[1]].reshape(-1, shape[0], 2, shape[1], 2)

    # Cutting the spectrum, unlike a mean over pixels, neither blurs the fringes nor aliases them.
    whole = filled(to_numpy(problem.data.readings), to_numpy(problem.valid))
    readings = _resampled(like(whole, problem.valid)[..., : 2 * shape[0], : 2 * shape[1]], shape)
    # Most blocks have four readings, but fewer behind one colour of a camera's mosaic.
    counts = to_numpy(in_blocks(problem.valid).sum(axis=(2, 4)))
    usual = int(np.median(counts[counts > 0]))
    usable = like(counts > usual / 2, problem.valid)
    validation = like(problem.rng.random(tuple(usable.shape)) < _VALIDATION, usable) & usable
    none, detector = usable & ~usable, problem.model.detector
    effects = tuple(replace(one, value=one.value / 4) for one in detector.effects)  # of variance
    empty = (
        None if problem.empty is None else in_blocks(problem.empty[view]).sum(axis=(2, 4))[0] == 4
    )
    return replace(
        problem,
        model=replace(
            problem.model,
            optics=coarse.on_device_of(usable),
            detector=replace(detector, repeats=usual * detector.repeats, effects=effects),
        ),
        data=Data(readings, usable & ~validation, validation, none, none, none),
        start=padded(_resampled(problem.start[view], shape), coarse),
        empty=padded(empty, coarse),
    )


def under_model_of(coarse: Problem, whole: Problem) -> Problem:
    """The `whole` problem with the planes, detector and scatter of the `coarse` one."""
    model = whole.model
    for name in ("drift", "distances"):
        # Rounded, so that planes which have not moved stay to the last bit.
        change = (2 * coarse.model.value(name) - model.value(name)).round(6)
        model = model.with_value(name, model.value(name) + change) if change.any() else model
    own = {name: getattr(model.detector, name) for name in ("repeats", "effects")}
    detector = replace(coarse.model.detector, **own)
    model = replace(model, detector=detector)
    scatter = max(coarse.scatter, model.noise_floor, key=lambda one: one.variance(whole.level))
    whole = whole.changed(model=replace(model, scatter=scatter))
    return with_free_border(whole) or whole if coarse.optics.has_free_border else whole


def doubled_fit(fit: SmoothFit, whole: Problem) -> SmoothFit:
    """On the `whole` problem, with the power laws and any empty beam that it has found."""
    coarse, whole = fit.problem, under_model_of(fit.problem, whole)
    if coarse.empty is not None:
        is_empty = doubled(coarse.empty + 0 * coarse.exposure, coarse.optics, whole.optics) > 0.5
        is_empty = is_empty if whole.empty is None else is_empty | whole.empty
        whole = whole.changed(empty=is_empty, filling=coarse.filling)
    images = doubled(dct2(fit.polar.coefficients, inverse=True), coarse.optics, whole.optics)
    laws = fit.laws and tuple(law.doubled() for law in fit.laws)
    polar = fit.polar.with_coefficients(dct2(images))
    return SmoothFit(whole, polar, laws).with_curvature_from(fit)


def doubled(images: Array, coarse: Optics, fine: Optics) -> Array:
    """Images of the `coarse` optics' field on that of the `fine` one, whose border may differ."""
    images = _resampled(images, tuple(2 * n for n in coarse.field_shape))
    sides = zip(coarse.view, fine.view, strict=True)
    corner = (2 * (old.start or 0) - (new.start or 0) for old, new in sides)
    return cut_out(images, corner, fine.field_shape)


def _resampled(images: Array, shape: tuple[int, ...]) -> Array:
    """The same view on another grid, with the cosines that both grids hold."""
    if is_complex(images):
        return complex_of(*_resampled(namespace(images).stack([images.real, images.imag]), shape))
    height, width = np.minimum(shape, images.shape[-2:]).tolist()
    cosines = zeros((*images.shape[:-2], *shape), images)
    scale = (shape[0] * shape[1] / (images.shape[-2] * images.shape[-1])) ** 0.5
    cosines[..., :height, :width] = scale * dct2(images)[..., :height, :width]
    return dct2(cosines, inverse=True)
