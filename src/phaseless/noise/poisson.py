"""Photon noise."""

from dataclasses import dataclass
from math import inf
from typing import ClassVar, Self

import numpy as np

from phaseless.backend import Array, namespace, positive
from phaseless.errors import InputError
from phaseless.records import storable


@storable
@dataclass(frozen=True)
class Poisson:
    """Intensities are `gain` times a number of photons."""

    gain: float = 1.0
    sigma: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.gain < inf:
            raise InputError(f"The gain must be a positive number, not {self.gain}.")
        object.__setattr__(self, "gain", float(self.gain))

    def sample(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.gain * rng.poisson(clean / self.gain)

    def variance(self, clean: Array) -> Array:
        return self.gain * clean

    def scaled(self, factor: float) -> Self:
        return type(self)(self.gain * factor)

    def proximal(self, modulus: Array, measured: Array, weight: float, level: float) -> Array:
        """The proximal step for the misfit ``b² − measured·log b²``: a quadratic's root."""
        measured = positive(measured)  # stray light that was subtracted leaves negative values
        root = namespace(modulus).sqrt(modulus * modulus + 4 * weight * (1 + weight) * measured)
        return (modulus + root) * (0.5 / (1 + weight))
