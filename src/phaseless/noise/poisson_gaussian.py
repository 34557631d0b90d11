"""A camera's noise: photons, then electronics."""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from phaseless.backend import Array
from phaseless.errors import InputError
from phaseless.records import storable

from .gaussian import Gaussian
from .poisson import Poisson


@storable
@dataclass(frozen=True)
class PoissonGaussian:
    """Intensities are `gain` times a number of photons, plus normal noise of deviation `sigma`.

    Both are in the intensities' units: a read noise of 2 electrons is ``sigma = 2 * gain``.
    """

    gain: float
    sigma: float

    def __post_init__(self) -> None:
        for name in ("gain", "sigma"):
            if not 0 <= (value := getattr(self, name)) < inf:
                raise InputError(f"{name} must be a number that is not negative, not {value}.")
            object.__setattr__(self, name, float(value))

    def sample(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(Poisson(self.gain).sample(clean, rng) if self.gain else clean, self.sigma)

    def variance(self, clean: Array) -> Array:
        return self.gain * clean + self.sigma**2

    def scaled(self, factor: float) -> Self:
        return type(self)(self.gain * factor, self.sigma * factor)

    def proximal(self, modulus: Array, measured: Array, weight: float, level: float) -> Array:
        """The proximal step of whichever kind of noise is larger at the mean intensity."""
        if self.gain * level > self.sigma**2:
            return Poisson(self.gain).proximal(modulus, measured, weight, level)
        return Gaussian(self.sigma).proximal(modulus, measured, weight, level)
