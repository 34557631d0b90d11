"""What every noise model offers."""

from typing import Protocol, Self, runtime_checkable

import numpy as np

from phaseless.backend import Array


@runtime_checkable
class Noise(Protocol):
    """The distribution of a measured intensity, given the clean one."""

    @property
    def gain(self) -> float:
        """The intensity that one photon makes; 0 if there is no photon noise."""

    @property
    def sigma(self) -> float:
        """The deviation of the noise that does not depend on the light."""

    def sample(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Noisy measurements of the `clean` intensities."""

    def variance(self, clean: Array) -> Array:
        """The variance of a measurement of the `clean` intensities."""

    def scaled(self, factor: float) -> Self:
        """The same noise, for intensities multiplied by `factor`."""

    def proximal(self, modulus: Array, measured: Array, weight: float, level: float) -> Array:
        """The modulus b ≥ 0 that minimises ``weight·misfit(b², measured) + (b − modulus)²``.

        The misfit is the negative log-likelihood, scaled so that `weight` 1 is the DLPR paper's
        choice for frames of mean intensity `level`.
        """
