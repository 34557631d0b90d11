"""Accelerated ascent of the likelihood, for optics whose messages would not be white.

Expectation propagation needs every detector pixel to see a fresh random mix of the object. Without
that, the prior and the likelihood are fitted together: a step along the score, then the denoiser.
The step's length is also the noise variance that makes the fixed point the right one.
"""

import numpy as np

from phaseless.backend import Array, inner, is_complex, normal, positive, power
from phaseless.optics import Optics
from phaseless.priors import wiener

from .problem import Problem

_MOMENTUM = 0.9
_NEIGHBOURHOOD = 8  # pixels
_LEAST_VARIANCE = 1e-10  # as a share of the mean intensity squared


class Ascent:
    """The data's side of the fit. Call `step` and `accept` in turn."""

    def __init__(self, problem: Problem, field: Array) -> None:
        self.problem = problem
        self.field = self._ahead = field
        self._steepest = normal(problem.rng, field)
        self._streak = 0
        self.retune(8)

    def smooth(self) -> None:
        """One iteration, with the object's own spectrum as the prior."""
        self.accept(
            self.problem.constrain(wiener(self.step(), self.noise, self.problem.power).image)
        )

    def adapt(self) -> None:
        """Follow the field, and any change of the noise model."""
        self.retune()

    def retune(self, rounds: int = 2) -> None:
        """Set `noise` to the longest stable step, by power iteration on the Fisher information."""
        for _ in range(rounds):
            direction = self._steepest / inner(self._steepest, self._steepest) ** 0.5
            self._steepest = self.information(direction)
        self.noise = 0.9 / inner(self._steepest, self._steepest) ** 0.5

    def step(self) -> Array:
        """The field moved along the score, which holds noise of variance at most `noise`."""

        def detector(waves: Array, intensities: Array, valid: Array) -> Array:
            predicted = power(waves)
            return waves * (
                (intensities - predicted) * self._weights(predicted, intensities, valid)
            )

        score = self._matched(self.problem.backproject(self._ahead, detector))
        return self._ahead + self.noise * score

    def accept(self, field: Array) -> None:
        """Take the denoised field, and look ahead along the way that it came."""
        move = field - self.field
        is_uphill = inner(field - self._ahead, move) < 0
        self._streak = 0 if is_uphill else self._streak + 1
        momentum = min(self._streak / (self._streak + 3), _MOMENTUM)
        self.field, self._ahead = field, field + momentum * move

    def information(self, change: Array) -> Array:
        """The Fisher information at `field`, applied to a `change` of it."""
        problem = self.problem

        def work(frames: slice, optics: Optics) -> Array:
            waves = optics.forward(self.field)
            weights = self._weights(
                power(waves), problem.intensities[frames], problem.valid[frames]
            )
            return optics.adjoint(
                waves * (2 * weights * (waves.conj() * optics.forward(change)).real)
            )

        return self._matched(problem.sum_over_frames(work))

    def redundancy(self) -> float:
        """How many neighbouring pixels share one residual. Noise gives 1, a model's errors more."""
        problem, side = self.problem, _NEIGHBOURHOOD

        def work(frames: slice, optics: Optics) -> np.ndarray:
            predicted, measured = power(optics.forward(self.field)), problem.intensities[frames]
            weights = self._weights(predicted, measured, problem.valid[frames])
            rows, columns = (length // side for length in measured.shape[-2:])
            residuals = ((measured - predicted) * weights**0.5)[
                ..., : rows * side, : columns * side
            ]
            sums = residuals.reshape(-1, rows, side, columns, side).sum(axis=(2, 4))
            return np.array([inner(sums, sums), inner(residuals, residuals)])

        if min(problem.groups[-1].optics.frames_shape[-2:]) < side:
            return 1.0
        together, apart = problem.sum_over_frames(work)
        return float(together / apart) if together > 1.5 * apart else 1.0

    def _weights(self, predicted: Array, measured: Array, valid: Array) -> Array:
        """One over each pixel's variance. A pixel that is predicted far too dark must not rule."""
        noise, level = self.problem.noise, self.problem.level
        expected = predicted + positive((measured - 2 * noise.gain) / 4 - predicted)
        variance = noise.variance(expected + min(noise.gain / 4, level / 10))
        if self.problem.is_bright_field:
            # Under read noise alone a focus would outgrow the step, so it weighs as photons would.
            variance = variance + positive(noise.variance(level) * expected / level - variance)
        return valid / (variance + _LEAST_VARIANCE * level * (level + expected))

    def _matched(self, field: Array) -> Array:
        """A real pixel has half the parts of a complex one, and so twice the information each."""
        return field if is_complex(self.field) else 2 * field.real
