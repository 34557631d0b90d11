"""How unlikely the frames are for a field: the value, its gradient and its curvature."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, Number, dot, like, parallel_map, single, to_numpy
from phaseless.optics import Optics
from phaseless.problem import Problem

OWN_LIGHT = object()
"""Stands for a response that is each frame's present light, so that its size is a gain."""


class Likelihood(NamedTuple):
    """The negative log-likelihood and its gradients.

    A complex gradient has the derivatives by the real and imaginary parts as its own.
    """

    value: Number
    by_field: Array
    by_sizes: np.ndarray
    by_probe: Array
    by_shifts: np.ndarray


def likelihood(
    problem: Problem,
    field: Array,
    responses: Sequence[Array] = (),
    sizes: Sequence[np.ndarray] = (),
    probe: np.ndarray | None = None,
    shifts: np.ndarray | None = None,
) -> Likelihood:
    """For the light ``|A·field|² + Σ sizes[k][frame]·responses[k]``.

    A scan may be given another `probe` and `shifts` of its windows, a stack those of its planes.
    """
    deviance, scan = problem.deviance, problem.optics.scan
    if probe is None and shifts is not None and scan is not None:
        probe = scan.probe_modes
    modes = None if probe is None else like(probe, field)

    def work(group: tuple[slice, Optics]) -> Likelihood:
        frames, optics = group
        own = None if shifts is None else shifts[frames]
        waves, back = optics.differentiated(field, modes, own)
        light, measured = optics.light(waves), problem.intensities[frames]
        parts = [light if one is OWN_LIGHT else in_frames(one, frames) for one in responses]
        amounts = [like(single(one[frames, *[None] * (light.ndim - 1)]), light) for one in sizes]
        if parts:
            light = sum(map(mul, parts, amounts), light).clip(min=-deviance.shift / 2)
        value, slope = deviance.total(light, measured, problem.weights(frames))
        by_sizes = np.reshape([frame_sums(slope * part) for part in parts], (-1, len(slope)))
        for response, amount in zip(responses, amounts, strict=True):
            if response is OWN_LIGHT:
                slope = slope * (1 + amount)
        by_field, by_probe, by_shifts = back(waves * slope)
        return Likelihood(value, by_field, by_sizes, by_probe, by_shifts)

    value, by_field, by_probe, rows = 0.0, 0 * field, 0.0, []
    for part in parallel_map(work, problem.groups):
        value, by_field = value + part.value, by_field + part.by_field
        by_probe = by_probe + part.by_probe
        rows.append((part.by_sizes, part.by_shifts))
    by_sizes, by_shifts = zip(*rows, strict=True)
    return Likelihood(
        value, 2 * by_field, np.hstack(by_sizes), 2 * by_probe, 2 * np.vstack(by_shifts)
    )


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

    def along(self, change: Array) -> list[Number]:
        """The information about the sizes of `change` and of ``1j * change``."""

        def work(pair: tuple[Optics, Array]) -> list[Number]:
            optics, sensitivity = pair
            response = optics.summed(sensitivity.conj() * optics.forward(change))
            return [dot(part, part) for part in (response.real, response.imag)]

        return [sum(one) for one in zip(*parallel_map(work, self._sensitivities), strict=True)]


def in_frames(response: Array, frames: slice) -> Array:
    """A response in some of the frames. A number stands for all pixels."""
    return response if isinstance(response, float) else response[frames]


def frame_sums(values: Array) -> np.ndarray:
    return to_numpy(values.reshape(len(values), -1).sum(axis=1)).astype(float)
