"""Expectation propagation between the detector and the object.

Each side tells the other what it knows *beyond* what it was told: a Gaussian message whose error
is white, and whose variance is computed rather than tuned (Schniter, Rangan and Fletcher 2016).
"""

from functools import reduce
from math import prod
from operator import add, imul
from typing import NamedTuple

from phaseless.backend import Array, blockwise, inner, namespace, parallel_map, power, total
from phaseless.model import State
from phaseless.model.problem import Problem
from phaseless.noise import posterior

# As shares of the mean intensity. Below these, single precision has nothing more to give.
_LEAST_SIGMA = 1e-5
_LEAST_SPREAD = 1e-10


class Evidence(NamedTuple):
    """What the data say: `field`, with white errors of variance ``1 / precision``."""

    field: Array
    precision: Array
    mean_precision: float


class Messages:
    """The detector's side of the exchange. Call its two messages in turn."""

    def __init__(self, problem: Problem, field: Array, variance: float) -> None:
        """Start from `field`, whose pixels are off by about `variance`."""
        self.waves = list(parallel_map(lambda group: group[1].forward(field + 0j), problem.groups))
        """For each group of frames, the waves that are expected before their pixels are read."""
        self.spread = max(variance, _LEAST_SPREAD) * problem.level
        """The variance of those waves' errors."""
        self._field = field
        self._size = prod(problem.optics.frames_shape)

    def state(self, problem: Problem) -> State:
        """The last field, with waves that were each predicted without their own pixel."""
        lights = list(parallel_map(lambda waves: power(waves) + self.spread, self.waves))
        return State(self._field, problem.model, namespace(lights[0]).concat(lights), self.spread)

    def detector_message(self, problem: Problem) -> Evidence:
        """Read the detector, and carry what it adds back to the object."""
        spread = self.spread
        gain, sigma = problem.scatter.gain, problem.scatter.sigma
        if problem.scatter.variance(problem.level) < (_LEAST_SIGMA * problem.level) ** 2:
            gain, sigma = _LEAST_SIGMA**2 * problem.level, 0.0

        def read(index: int) -> tuple[Array, float, float]:
            learned = moved = 0.0

            def stretch(waves: Array, measured: Array, valid: Array) -> Array:
                nonlocal learned, moved
                intensity = power(waves)
                factor, variance = posterior(intensity, spread, measured, gain, sigma)
                change = (factor - 1) * valid
                learned += total((spread - variance) * valid)
                moved += inner(change, change * intensity)
                return change

            frames = problem.groups[index][0]
            arrays = (self.waves[index], problem.intensities[frames], problem.valid[frames])
            return blockwise(stretch, *arrays), learned, moved

        indices = range(len(self.waves))
        stretches, *sums = zip(*parallel_map(read, indices), strict=True)
        learned, moved = (float(sum(one)) / (self._size * spread) for one in sums)
        # The two agree when the messages are right. Either may be the safer one when they are not.
        learned = min(max(learned, 0.5 * min(moved, 0.5), 1e-6), 0.99)
        self._variance = spread * (max(moved, learned) / learned**2 - 1)

        def send(index: int) -> Array:
            self.waves[index] *= 1 + stretches[index] / learned
            return problem.groups[index][1].adjoint(self.waves[index])

        field = problem.normal.solve(reduce(add, parallel_map(send, indices)), 0.0, self._field)
        variance = self._variance
        if problem.bounds is not None:
            field, variance = field.real, variance / (1 if problem.mirrored else 2)
        normal = problem.normal
        return Evidence(field, normal.coverage / variance, normal.mean_coverage / variance)

    def prior_message(self, problem: Problem, field: Array, divergence: Array) -> None:
        """Take the object's posterior mean, and its derivative by the evidence at each pixel."""
        share = total(divergence * (problem.normal.coverage > 0)) / self._size
        if problem.bounds is not None and not problem.mirrored:
            share /= 2
        share = min(max(float(share), 1e-6), 0.95)

        def expect(index: int) -> float:
            frames, optics = problem.groups[index]
            waves = self.waves[index]
            waves *= -share / (1 - share)
            waves += optics.forward(field * (1 / (1 - share)))
            return inner(waves, waves * problem.valid[frames])

        light = sum(parallel_map(expect, range(len(self.waves))))
        explained = float(light) / problem.valid_count
        self.spread = max(self._variance * share / (1 - share), _LEAST_SPREAD * problem.level)
        # Waves and errors together carry the measured power. Left free, their scale would swing.
        scale = problem.level / (explained + self.spread)
        self.spread *= scale
        list(parallel_map(lambda waves: imul(waves, scale**0.5), self.waves))
        self._field = field
