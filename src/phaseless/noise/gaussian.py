"""Additive noise, as from a camera's electronics."""

from dataclasses import dataclass
from math import inf
from typing import ClassVar, Self

import numpy as np

from phaseless.backend import Array, namespace
from phaseless.errors import InputError
from phaseless.records import storable

# The DLPR paper's σ²/(2γ), as a share of the mean intensity.
_STIFFNESS = 5e-4


@storable
@dataclass(frozen=True)
class Gaussian:
    """Normal noise of deviation `sigma` is added to the intensities, which may turn negative."""

    sigma: float
    gain: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.sigma < inf:
            raise InputError(f"sigma must be a number that is not negative, not {self.sigma}.")
        object.__setattr__(self, "sigma", float(self.sigma))

    def sample(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(clean, self.sigma)

    def variance(self, clean: Array) -> Array:
        return 0 * clean + self.sigma**2

    def scaled(self, factor: float) -> Self:
        return type(self)(self.sigma * factor)

    def proximal(self, modulus: Array, measured: Array, weight: float, level: float) -> Array:
        """The proximal step for the misfit ``(b² − measured)² / (10⁻³·level)``: a cubic's root."""
        stiffness = _STIFFNESS / weight
        # In units of the level, the cubic's discriminant stays within single precision.
        root = _largest_root(stiffness - measured / level, stiffness * level**-0.5 * modulus)
        return root * level**0.5


def _largest_root(slope: Array, offset: Array) -> Array:
    """The largest root of ``b³ + slope·b = offset``, which for offset > 0 is the positive one."""
    xp = namespace(slope)
    third, half = slope / 3, offset / 2
    discriminant = half * half + third * third * third
    spread = xp.sqrt(abs(discriminant))
    # Cardano's formula, rearranged so that nothing cancels.
    cardano = (half + spread + 1e-20) ** (2 / 3)
    only_root = offset / (cardano + third + third * third / cardano)
    largest_of_three = 2 * xp.sqrt(abs(third)) * xp.cos(xp.atan2(spread, half) / 3)
    return xp.where(discriminant > 0, only_root, largest_of_three)
