"""The detector's blur, whose variance in square pixels is found from the frames.

It is diffusion: each step adds ``v/2·∂²light`` along each axis, and so a variance v.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from phaseless.backend import Array, namespace
from phaseless.stages import Value, add, linear, on_device, plain, product, reshaped, scaled

from .basis import Basis, shared
from .detector import Effect
from .parameters import Parameter
from .problem import Problem
from .state import State

_STEP = 0.5  # square pixels; the kernel is then ¼, ½, ¼, and a longer step would ring
_MOST = 4.0  # square pixels; a wider blur wants larger pixels


def blur_of(*, are_pictures: bool) -> Effect:
    """Pictures end at their edges. Patterns, with zero frequency at the corner, wrap around."""
    return Effect(_BLUR, partial(blurred, wraps=not are_pictures), _report, _MOST)


def blurred(light: Value, variance: Value, *, wraps: bool) -> Value:
    count = int(np.clip(plain(variance), 0, _MOST) / _STEP)
    rest = reshaped(add(variance, np.array(-count * _STEP)), (1,))
    for step in (*[np.array([_STEP])] * count, rest):
        share = on_device(scaled(step, 0.5), plain(light))
        for axis in (-2, -1):
            curvature = partial(_second_difference, axis=axis, wraps=wraps)
            light = add(light, product(linear(light, curvature, curvature), share))
    return light


def _second_difference(frames: Array, *, axis: int, wraps: bool) -> Array:
    """It is its own transpose."""
    xp = namespace(frames)
    rises = xp.roll(frames, -1, axis=axis) - frames
    if not wraps:
        xp.moveaxis(rises, axis, 0)[-1] = 0
    return rises - xp.roll(rises, 1, axis=axis)


def _basis(problem: Problem, state: State) -> Basis:
    wraps, present = not problem.optics.is_bright_field, float(problem.model.value("blur"))
    down, across = (_second_difference(state.light, axis=axis, wraps=wraps) for axis in (-2, -1))
    basis = shared(problem, state, [(down + across) / 2], np.ones(1))
    return replace(basis, lowest=-present / (float(basis.spread(np.ones(1))) + 1e-30))


def _report(variance: float) -> tuple[float, str]:
    deviation = variance**0.5
    return deviation, f"Found that the detector blurs by {deviation:.2f} pixels RMS each way."


_BLUR = Parameter("blur", _basis, least=0.02, confined=lambda _, value: value.clip(0, _MOST))
