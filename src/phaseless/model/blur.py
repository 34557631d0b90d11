"""A blur of the frames, by the detector or by a source's width. Its variance is in square pixels.

It is diffusion: each step adds ``v/2·∂²light`` along each axis, and so a variance v.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from phaseless.backend import Array, namespace
from phaseless.stages import Value, add, linear, on_device, plain, product, reshaped

from .basis import Basis, shared
from .detector import Effect
from .parameters import Parameter
from .problem import Problem
from .state import State

_STEP = 0.5  # square pixels; the kernel is then ¼, ½, ¼, and a longer step would ring
_MOST = 4.0  # square pixels; a wider blur wants larger pixels


def blur_of(*, are_pictures: bool) -> Effect:
    """Pictures end at their edges. Patterns, with zero frequency at the corner, wrap around."""
    stage = partial(blurred, wraps=not are_pictures)
    return _effect("blur", stage, "Found that the detector blurs by {:.2f} pixels RMS each way.")


def source_blur_of(distances: np.ndarray) -> Effect:
    """Each point of a source casts the picture to a place of its own, the farther the further."""
    stage = partial(blurred, wraps=False, shares=(distances / abs(distances).max()) ** 2)
    return _effect("source", stage, "The source's width blurs the farthest plane by {:.2f} pixels.")


def _effect(name: str, stage: Callable[[Value, Value, slice], Value], note: str) -> Effect:
    def basis(problem: Problem, state: State) -> Basis:
        basis = shared(problem, state, [derivative(stage, state.light)], np.ones(1))
        step = float(basis.spread(np.ones(1))) + 1e-30
        return replace(basis, lowest=-float(problem.model.value(name)) / step)

    parameter = Parameter(name, basis, least=0.02, confined=lambda _, value: value.clip(0, _MOST))
    return Effect(parameter, stage, lambda value: (value**0.5, note.format(value**0.5)), _MOST)


def derivative(stage: Callable[[Value, Value, slice], Value], light: Array) -> Array:
    """Of the blurred `light` of all frames, by the variance."""
    return (stage(light, np.array(_STEP / 8), slice(None)) - light) * (8 / _STEP)


def blurred(
    light: Value, variance: Value, frames: slice, *, wraps: bool, shares: np.ndarray | None = None
) -> Value:
    """Each frame gets its share of the `variance`, or all of it."""
    count = int(np.clip(plain(variance), 0, _MOST) / _STEP)
    rest = reshaped(add(variance, np.array(-count * _STEP)), (1,))
    halves = np.array([0.5]) if shares is None else shares[frames, None, None] / 2
    for step in (*[np.array([_STEP])] * count, rest):
        share = on_device(product(step, halves), plain(light))
        for axis in (-2, -1):
            curvature = partial(_second_difference, axis=axis, wraps=wraps)
            light = add(light, product(linear(light, curvature, curvature), share))
    return light


def _second_difference(frames: Array, *, axis: int, wraps: bool) -> Array:
    """It is its own transpose."""
    xp = namespace(frames)
    differences = -2 * frames
    own, lines = xp.moveaxis(differences, axis, 0), xp.moveaxis(frames, axis, 0)
    own[1:] += lines[:-1]
    own[:-1] += lines[1:]
    own[0] += lines[-1 if wraps else 0]
    own[-1] += lines[0 if wraps else -1]
    return differences
