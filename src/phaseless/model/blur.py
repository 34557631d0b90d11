"""The detector's blur, whose variance in square pixels is found from the frames.

The kernel is the discrete Gaussian (Lindeberg 1990), with the spectrum ``exp(v·(cos 2πf − 1))``
along each axis. Unlike a Gaussian that is cut off in frequency, it makes no negative light.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from phaseless.backend import Array, dct2, inner, irfft2, like, rfft2, single
from phaseless.stages import Value, output, plain

from .basis import Basis, shared
from .detector import Effect
from .parameters import Parameter
from .problem import Problem
from .state import State

_MOST = 4.0  # square pixels; a wider blur wants larger pixels


def blur_of(*, are_pictures: bool) -> Effect:
    """Pictures end at their edges. Patterns, with zero frequency at the corner, wrap around."""
    return Effect(_BLUR, partial(blurred, wraps=not are_pictures), _report)


def blurred(light: Value, variance: Value, *, wraps: bool) -> Value:
    shape = tuple(plain(light).shape[-2:])
    down, across = (np.cos((1 + wraps) * np.pi * np.arange(n) / n) - 1 for n in shape)
    rate = np.add.outer(down, across[: shape[1] // 2 + 1] if wraps else across)
    transfer = np.exp(float(plain(variance)) * rate)

    def filtered(frames: Array, factors: np.ndarray) -> Array:
        gains = like(single(factors), frames)
        if wraps:
            return irfft2(rfft2(frames, shape) * gains, shape)
        return dct2(dct2(frames) * gains, inverse=True)

    result = filtered(plain(light), transfer)
    return output(
        result,
        (light, lambda by: filtered(by, transfer)),
        (variance, lambda by: np.array(inner(by, filtered(result, rate)))),
    )


def _basis(problem: Problem, state: State) -> Basis:
    step, present = 0.01, float(problem.model.value("blur"))
    wider = blurred(state.light, np.array(step), wraps=not problem.optics.is_bright_field)
    basis = shared(problem, state, [(wider - state.light) / step], np.ones(1))
    return replace(basis, lowest=-present / (float(basis.spread(np.ones(1))) + 1e-30))


def _report(variance: float) -> tuple[float, str]:
    deviation = variance**0.5
    return deviation, f"Found that the detector blurs by {deviation:.2f} pixels RMS each way."


_BLUR = Parameter("blur", _basis, least=0.02, confined=lambda _, value: value.clip(0, _MOST))
