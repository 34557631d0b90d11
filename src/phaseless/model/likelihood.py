"""How unlikely the frames are for a field: the value, its gradient and its curvature."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, inner, namespace, normal, parallel_map, to_numpy
from phaseless.optics import Optics
from phaseless.optics.base import AS_STATED
from phaseless.stages import Traced, Value, gradients

from .problem import Problem


class _Linearised(NamedTuple):
    frames: slice
    optics: Optics
    affected: Callable[[Value], Value]
    conjugates: Array
    """Of the waves w."""
    precision: Array
    """Of ``Re(w̄·δw)``."""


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
    common, to_field = common_stage(problem.optics, field)
    inputs = traced | {"field": common}

    def work(group: tuple[slice, Optics]) -> tuple[float, dict[str, Array]]:
        frames, optics = group
        light = problem.light_in(frames, optics, common, traced)
        measured, weights = problem.intensities[frames], problem.weights(frames)
        value, by_light = problem.deviance.total(light.value, measured, weights)
        return value, gradients(light, by_light, inputs)

    parts = parallel_map(work, problem.groups)
    value, sums = next(parts)
    for own, slopes in parts:
        value, sums = value + own, {name: sums[name] + slopes[name] for name in sums}
    return Likelihood(value, to_field(sums.pop("field")), sums)


def common_stage(optics: Optics, field: Array) -> tuple[Traced, Callable[[Array], Array]]:
    """What all groups of frames start from, and the way from a gradient by it to one by `field`."""
    inputs = {"field": Traced(field)}
    common = optics.common(inputs["field"])
    return Traced(common.value), lambda by_common: gradients(common, by_common, inputs)["field"]


def random_score(problem: Problem, field: Array) -> Array:
    """The gradient that noise alone would give. It is drawn from every third group of frames."""
    groups, (common, to_field) = problem.groups[::3], common_stage(problem.optics, field)
    share = sum(optics.frames_shape[0] for _, optics in groups) / problem.optics.frames_shape[0]

    def work(numbered: tuple[int, tuple[slice, Optics]]) -> Array:
        number, (frames, optics) = numbered
        light = problem.light_in(frames, optics, common, AS_STATED)
        # The same noise each time, so that errors cancel between rounds and between fits.
        noise = normal(np.random.default_rng(number), light.value)
        precision = problem.weights(frames) / problem.deviance.variance(light.value) / share
        return gradients(light, noise * precision**0.5, {"field": common})["field"]

    return to_field(sum(parallel_map(work, list(enumerate(groups)))))


class Information:
    """The Fisher information of the frames about small changes of `field`.

    With a `stride`, it is estimated from every so many of the groups of frames.
    """

    def __init__(self, problem: Problem, field: Array, stride: int = 1) -> None:
        self._optics, groups = problem.optics, problem.groups[::stride]
        common = self._optics.common(field + 0j)
        share = sum(optics.frames_shape[0] for _, optics in groups) / problem.optics.frames_shape[0]

        def linearised(group: tuple[slice, Optics]) -> _Linearised:
            frames, optics = group
            waves = optics.waves_from(common, AS_STATED)
            affected = partial(problem.model.detector.affected, values=AS_STATED, frames=frames)
            variance = problem.deviance.variance(affected(optics.light(waves)))
            precision = problem.weights(frames) / variance * (4 / share)
            return _Linearised(frames, optics, affected, waves.conj(), precision)

        self._groups = list(parallel_map(linearised, groups))

    def __call__(self, change: Array, light: Array = None) -> Array:
        """The information applied to `change`, beside any other change of all frames' `light`."""
        common, to_field = common_stage(self._optics, change + 0j)

        def work(group: _Linearised) -> Array:
            frames, optics, affected, conjugates, precision = group
            waves = optics.waves_from(common, AS_STATED)
            half = Traced(optics.summed((conjugates * waves.value).real))
            read = affected(half)
            whole = read.value if light is None else read.value + light[frames] / 2
            (by_light,) = gradients(read, precision * whole, {"light": half}).values()
            by_waves = optics.weighted(conjugates.conj(), by_light)
            return gradients(waves, by_waves, {"field": common})["field"]

        return to_field(sum(parallel_map(work, self._groups)))

    def response(self, change: Array) -> Array:
        """What `change` does to the light."""
        common = self._optics.common(change + 0j)

        def work(group: _Linearised) -> Array:
            products = (group.conjugates * group.optics.waves_from(common, AS_STATED)).real
            return 2 * group.affected(group.optics.summed(products))

        return namespace(change).concat(list(parallel_map(work, self._groups)))

    def along(self, change: Array) -> list[float]:
        """The information about the sizes of `change` and of ``1j * change``."""
        common = self._optics.common(change + 0j)

        def work(group: _Linearised) -> list[float]:
            _, optics, affected, conjugates, precision = group
            products = conjugates * optics.waves_from(common, AS_STATED)
            read = (affected(optics.summed(one)) for one in (products.real, products.imag))
            return [inner(one, precision * one) for one in read]

        return [sum(one) for one in zip(*parallel_map(work, self._groups), strict=True)]


def frame_sums(values: Array) -> np.ndarray:
    return to_numpy(values.reshape(len(values), -1).sum(axis=1)).astype(float)


def frame_means(problem: Problem, values: Array) -> np.ndarray:
    """Over the fitted pixels; 0 for a frame that has none."""
    return np.asarray(frame_sums(values * problem.valid) / frame_sums(problem.valid).clip(min=1))
