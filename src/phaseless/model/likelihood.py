"""How unlikely the frames are for a field: the value, its gradient and its curvature."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from phaseless.backend import Array, inner, parallel_map, to_numpy
from phaseless.optics import Optics
from phaseless.optics.base import AS_STATED
from phaseless.stages import Traced, gradients

from .problem import Problem

_Linearised: TypeAlias = tuple[Optics, Array, Array]
"""Some frames' optics, the conjugates of their waves w, and the precision of ``Re(w̄·δw)``."""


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
    """The Fisher information of the frames about small changes of `field`.

    With a `stride`, it is estimated from every so many of the groups of frames.
    """

    def __init__(self, problem: Problem, field: Array, stride: int = 1) -> None:
        groups = problem.groups[::stride]
        share = sum(optics.frames_shape[0] for _, optics in groups) / problem.optics.frames_shape[0]
        self._affected = partial(problem.model.detector.affected, values=AS_STATED)

        def linearised(group: tuple[slice, Optics]) -> _Linearised:
            frames, optics = group
            waves = optics.forward(field)
            variance = problem.deviance.variance(self._affected(optics.light(waves)))
            return optics, waves.conj(), 4 / share * problem.weights(frames) / variance

        self._groups = list(parallel_map(linearised, groups))

    def __call__(self, change: Array) -> Array:
        """The information applied to `change`."""

        def work(group: _Linearised) -> Array:
            optics, conjugates, precision = group
            light = Traced(optics.summed((conjugates * optics.forward(change)).real))
            read = self._affected(light)
            (by_light,) = gradients(read, precision * read.value, {"light": light}).values()
            return optics.adjoint(optics.weighted(conjugates.conj(), by_light))

        return sum(parallel_map(work, self._groups))

    def along(self, change: Array) -> list[float]:
        """The information about the sizes of `change` and of ``1j * change``."""

        def work(group: _Linearised) -> list[float]:
            optics, conjugates, precision = group
            products = conjugates * optics.forward(change)
            read = (self._affected(optics.summed(one)) for one in (products.real, products.imag))
            return [inner(one, precision * one) for one in read]

        return [sum(one) for one in zip(*parallel_map(work, self._groups), strict=True)]


def frame_sums(values: Array) -> np.ndarray:
    return to_numpy(values.reshape(len(values), -1).sum(axis=1)).astype(float)


def frame_means(problem: Problem, values: Array) -> np.ndarray:
    """Over the fitted pixels; 0 for a frame that has none."""
    return np.asarray(frame_sums(values * problem.valid) / frame_sums(problem.valid).clip(min=1))
