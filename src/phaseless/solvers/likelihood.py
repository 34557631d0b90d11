"""How unlikely the frames are for a field: the value, its gradient and its curvature."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from phaseless.backend import Array, inner, like, parallel_map, power, single
from phaseless.optics import Optics
from phaseless.problem import Problem
from phaseless.unknowns.unknown import frame_sums, in_frames


def likelihood(
    problem: Problem, field: Array, responses: Sequence[Array] = (), sizes: Any = ()
) -> tuple[float, Array, np.ndarray]:
    """The negative log-likelihood, and its gradients by the field and by `sizes`.

    The light is taken to be ``|A·field|² + Σ sizes[k, frame]·responses[k]``. The first gradient
    has the derivatives by the field's real and imaginary parts as its own.
    """
    deviance = problem.deviance

    def work(group: tuple[slice, Optics]) -> tuple[float, Array, np.ndarray]:
        frames, optics = group
        waves, measured = optics.forward(field), problem.intensities[frames]
        light, weights = power(waves), problem.weights(frames)
        parts = [in_frames(response, frames) for response in responses]
        for part, size in zip(parts, sizes, strict=True):
            light = light + part * like(single(size[frames]), light).reshape(
                -1, *[1] * (light.ndim - 1)
            )
        if parts:
            light = light.clip(min=-deviance.shift / 2)
        slope = (light - measured) * weights / deviance.variance(light)
        by_sizes = np.reshape([frame_sums(slope * part) for part in parts], (-1, len(slope)))
        value = float((deviance(light, measured) * weights).sum())
        return value, optics.adjoint(waves * slope), by_sizes

    value, gradient, by_sizes = 0.0, 0 * field, []
    for part, by_field, rows in parallel_map(work, problem.groups):
        value, gradient = value + part, gradient + by_field
        by_sizes.append(rows)
    return value, 2 * gradient, np.hstack(by_sizes)


class Information:
    """The Fisher information of the frames about small changes of `field`."""

    def __init__(self, problem: Problem, field: Array) -> None:
        def sensitivity(group: tuple[slice, Optics]) -> tuple[Optics, Array]:
            frames, optics = group
            waves = optics.forward(field)
            precision = problem.weights(frames) / problem.deviance.variance(power(waves))
            return optics, 2 * waves * precision**0.5

        self._sensitivities = list(parallel_map(sensitivity, problem.groups))
        """What a change of each wave does to its reading, in deviations of the noise."""

    def __call__(self, change: Array) -> Array:
        """The information applied to `change`."""

        def work(optics: Optics, sensitivity: Array) -> Array:
            return optics.adjoint(sensitivity * (sensitivity.conj() * optics.forward(change)).real)

        return self._sum(work)

    def along(self, change: Array) -> np.ndarray:
        """The information about the sizes of `change` and of ``1j * change``."""

        def work(optics: Optics, sensitivity: Array) -> np.ndarray:
            response = sensitivity.conj() * optics.forward(change)
            return np.array([inner(part, part) for part in (response.real, response.imag)])

        return np.asarray(self._sum(work))

    def _sum(self, work: Callable[[Optics, Array], Array]) -> Array:
        return sum(parallel_map(lambda pair: work(*pair), self._sensitivities))
