"""The transport of intensity equation (Teague 1983): ``∇·(I ∇phase) = −(2π/λ) ∂I/∂z``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, dct2, positive
from phaseless.errors import InputError
from phaseless.model.problem import Problem
from phaseless.records import storable
from phaseless.unwrapping.least_squares import Index, integrated_cosines

from .direct import Direct, stated_distances
from .stack import Stack

# The flow of light is divided by the intensity. This floor, a share of the mean, lets the noise of
# a dark pixel grow at most tenfold.
_DARK = 0.1


@storable
@dataclass(frozen=True, kw_only=True)
class TIE(Direct):
    """The phase from the change of intensity between close planes. No light crosses the edges.

    A line through each pixel's readings gives I and ∂I/∂z at the mean distance. The field that
    is found there is propagated back to the object.

    Parameters
    ----------
    longest_period : float, optional
        In pixels. Slower changes of phase, where noise makes clouds, are damped.
    """

    name: ClassVar[str] = "tie"
    above_zero: ClassVar[tuple[str, ...]] = ("longest_period",)
    longest_period: float | None = None

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.refuse_bounds(problem)
        if not np.ptp(stated_distances(problem)):
            raise InputError(
                "Method tie needs frames at two distances or more. For one, choose ctf, paganin "
                "or tv."
            )

    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        middle = float(stack.distances.mean())
        offsets = stack.distances - middle
        intensity = positive(stack.frames.mean(axis=0))
        slope = np.tensordot(offsets, stack.frames, 1) / (offsets @ offsets)

        # Teague takes the flow, I ∇phase, for the gradient of a potential.
        squares = stack.squared_frequencies
        squares[0, 0] = np.inf  # a constant phase has no effect
        cosines = dct2(slope) / (2 * np.pi * stack.wavelength * squares)
        if self.longest_period is not None:
            cosines /= 1 + (self.longest_period**2 * squares) ** -2  # Tikhonov's filter
        potential = dct2(cosines, inverse=True)
        phase = _integrated(potential, intensity.clip(min=_DARK * intensity.mean()))
        cosines = dct2(intensity**0.5 * np.exp(1j * phase)) * stack.transfer(-middle)
        return np.asarray(dct2(cosines, inverse=True))


def _integrated(potential: np.ndarray, intensity: np.ndarray) -> np.ndarray:
    """The phase whose steps are nearest to those of `potential` over `intensity`."""

    def step(ahead: Index, behind: Index) -> Array:
        return 2 * (potential[ahead] - potential[behind]) / (intensity[ahead] + intensity[behind])

    return np.asarray(dct2(integrated_cosines(step, potential), inverse=True))
