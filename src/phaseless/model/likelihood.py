"""How unlikely the frames are for a field: the value, its gradient and its curvature."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, inner, parallel_map, to_numpy
from phaseless.optics import Optics
from phaseless.optics.base import AS_STATED
from phaseless.stages import Traced, gradients

from .problem import Problem


class Likelihood(NamedTuple):
    """The negative log-likelihood and its gradients."""

    value: float
    by_field: Array
    by_values: dict[str, np.ndarray]


def likelihood(
    problem: Problem, field: Array, values: Mapping[str, np.ndarray] = AS_STATED
) -> Likelihood:
    """Of `field`, with `values` in place of those parameters' own."""
    traced = {name: Traced(value) for name, value in values.items()}
    inputs = traced | {"field": Traced(field)}

    def work(group: tuple[slice, Optics]) -> tuple[float, dict[str, Array]]:
        frames, optics = group
        light = problem.light_in(frames, optics, inputs["field"], traced)
        measured, weights = problem.intensities[frames], problem.weights(frames)
        value, by_light = problem.deviance.total(light.value, measured, weights)
        return value, gradients(light, by_light, inputs)

    parts = parallel_map(work, problem.groups)
    value, sums = next(parts)
    for own, slopes in parts:
        value, sums = value + own, {name: sums[name] + slopes[name] for name in sums}
    return Likelihood(value, sums.pop("field"), sums)


class Information:
    """The Fisher information of the frames about small changes of `field`."""

    def __init__(self, problem: Problem, field: Array) -> None:
        def sensitivity(group: tuple[slice, Optics]) -> tuple[Optics, Array]:
            frames, optics = group
            waves = optics.forward(field)
            precision = problem.weights(frames) / problem.deviance.variance(optics.light(waves))
            return optics, 2 * waves * precision**0.5

        self._sensitivities = list(parallel_map(sensitivity, problem.groups))
        """What a change of each wave does to its reading, in deviations of the noise."""

    def __call__(self, change: Array) -> Array:
        """The information applied to `change`."""

        def work(pair: tuple[Optics, Array]) -> Array:
            optics, sensitivity = pair
            response = optics.summed((sensitivity.conj() * optics.forward(change)).real)
            return optics.adjoint(sensitivity * response)

        return sum(parallel_map(work, self._sensitivities))

    def along(self, change: Array) -> list[float]:
        """The information about the sizes of `change` and of ``1j * change``."""

        def work(pair: tuple[Optics, Array]) -> list[float]:
            optics, sensitivity = pair
            response = optics.summed(sensitivity.conj() * optics.forward(change))
            return [inner(part, part) for part in (response.real, response.imag)]

        return [sum(one) for one in zip(*parallel_map(work, self._sensitivities), strict=True)]


def frame_sums(values: Array) -> np.ndarray:
    return to_numpy(values.reshape(len(values), -1).sum(axis=1)).astype(float)
