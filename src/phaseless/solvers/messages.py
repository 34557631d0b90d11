"""Expectation propagation between the detector and the object.

Each side tells the other what it knows *beyond* what it was told: a Gaussian message whose error
is white, and whose variance is computed rather than tuned (Schniter, Rangan and Fletcher 2016).
"""

from collections.abc import Sequence
from functools import partial, reduce
from math import prod
from operator import add, imul
from typing import NamedTuple

from phaseless.backend import Array, blockwise, inner, namespace, parallel_map, power, total
from phaseless.model import State
from phaseless.model.problem import Problem
from phaseless.noise import posterior
from phaseless.optics.base import AS_STATED
from phaseless.stages import Traced, gradients

# As shares of the mean intensity. Below these, single precision has nothing more to give.
_LEAST_SIGMA = 1e-5
_LEAST_SPREAD = 1e-10


class Evidence(NamedTuple):
    """What the data say: `field`, with white errors of variance ``1 / precision``."""

    field: Array
    precision: Array
    mean_precision: float


class _Reading(NamedTuple):
    stretches: Sequence[Array]
    """For each group of frames, the posterior means over the expected waves, less 1."""
    learned: float
    """The share of the waves' variance that the readings take away."""
    moved: float
    """The same, to judge by how far the waves have moved."""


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
        lights = list(parallel_map(partial(self._light, problem), range(len(self.waves))))
        spread = self.spread * self._contrast(problem)
        return State(self._field, problem.model, namespace(lights[0]).concat(lights), spread)

    def detector_message(self, problem: Problem) -> Evidence:
        """Read the detector, and carry what it adds back to the object."""
        read = self._read_together if problem.model.detector.has_effect else self._read_apart
        stretches, learned, moved = read(problem)
        self._variance = self.spread * (max(moved, learned) / learned**2 - 1)
        normal, last = problem.normal, self._field + 0j
        light = 0.0 if normal.is_diagonal else sum(inner(one, one) for one in self.waves)

        def send(index: int) -> Array:
            optics = problem.groups[index][1]
            self.waves[index] *= 1 + stretches[index] / learned
            waves = self.waves[index]
            # Where AᴴA is only nearly diagonal, dividing by it errs in proportion to the change.
            return optics.adjoint(waves if normal.is_diagonal else waves - optics.forward(last))

        pull = reduce(add, parallel_map(send, range(len(self.waves))))
        variance = self._variance
        if not normal.is_diagonal:
            # Where the pattern fades, the pixels that were read may have more than their share.
            share = problem.level * self._size / (light + self.spread * self._size)
            pull, variance = pull / share + normal.coverage * last, variance / share
        field = normal.divided(pull, last)
        if problem.bounds is not None:
            field, variance = field.real, variance / (1 if problem.mirrored else 2)
        return Evidence(field, normal.coverage / variance, normal.mean_coverage / variance)

    def _read_apart(self, problem: Problem) -> _Reading:
        """By each wave's own posterior."""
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

        stretches, *sums = zip(*parallel_map(read, range(len(self.waves))), strict=True)
        learned, moved = (float(sum(one)) / (self._size * spread) for one in sums)
        # The two agree when the messages are right. Either may be the safer one when they are not.
        return _Reading(stretches, min(max(learned, 0.5 * min(moved, 0.5), 1e-6), 0.99), moved)

    def _read_together(self, problem: Problem) -> _Reading:
        """Where the detector mixes the waves' light: by the score and the Fisher information.

        Both take the readings to be normal. Waves from another place in the pattern stand in for
        the error, which has the same speckle, and so is blurred as much.
        """
        spread, detector = self.spread, problem.model.detector
        passed = spread * self._contrast(problem)

        def read(index: int) -> tuple[Array, float, float]:
            frames, waves = problem.groups[index][0], self.waves[index]
            light = Traced(power(waves) + spread)
            mean = detector.affected(light, AS_STATED, frames)
            variance = problem.deviance.variance(mean.value) + passed * (2 * mean.value - passed)
            weights = problem.valid[frames] / variance
            residuals = problem.intensities[frames] - mean.value
            (score,) = gradients(mean, weights * residuals, {"light": light}).values()
            # The waves' scale is set apart. No blur hides it, so this step would overshoot it.
            score -= inner(score, light.value) / total(light.value)
            error = namespace(waves).roll(waves, waves.shape[-1] // 2, axis=-1)
            response = detector.affected(2 * (waves.conj() * error).real, AS_STATED, frames)
            return spread * score, inner(response, weights * response), inner(error, error)

        stretches, information, size = zip(*parallel_map(read, range(len(self.waves))), strict=True)
        learned = min(max(spread * sum(information) / (2 * sum(size)), 1e-6), 0.99)
        return _Reading(stretches, learned, learned)

    def _light(self, problem: Problem, index: int) -> Array:
        light = power(self.waves[index]) + self.spread
        return problem.model.detector.affected(light, AS_STATED, problem.groups[index][0])

    def _contrast(self, problem: Problem) -> float:
        """The share of the speckle's variance that the detector passes."""
        if not problem.model.detector.has_effect:
            return 1.0
        return float(self._light(problem, 0).var() / (power(self.waves[0]).var() + 1e-30))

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
