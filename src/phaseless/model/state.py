"""The instrument as it is believed to be, the data that it made, and a field that explains them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from phaseless.backend import Array
from phaseless.noise import Noise, PoissonGaussian
from phaseless.optics import Optics

from .detector import Detector

UNKNOWN_NOISE = PoissonGaussian(0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Model:
    """Turns a field into expected readings, and says how far real ones scatter about those."""

    optics: Optics
    detector: Detector
    noise: Noise
    """The detector's own noise. Until the survey has found it, the least that it can be."""
    scatter: PoissonGaussian
    """That noise, the stray light's and the model's misfit together. Solvers weigh by this."""
    noise_is_stated: bool = False
    noise_is_fitted: bool = False
    """It comes from the residuals, and so may hold some misfit."""
    freedom: float = 0.0
    """How many numbers of the optics and the detector were fitted to the data."""

    def value(self, name: str) -> np.ndarray:
        """That of a parameter of the detector or of the optics."""
        values = self.detector.values(self.optics.frames_shape[0])
        return values[name] if name in values else self.optics.value(name)

    def under(self, optics: Optics) -> Self:
        return replace(self, optics=optics)

    def with_value(self, name: str, value: np.ndarray) -> Self:
        if name in self.detector.values(0):
            return replace(self, detector=self.detector.with_value(name, value))
        return self.under(self.optics.with_value(name, value))

    @property
    def noise_floor(self) -> PoissonGaussian:
        """The scatter that would be left with no misfit."""
        noise, repeats = self.noise, self.detector.repeats
        in_the_dark = noise.sigma**2 + noise.gain * max(self.detector.stray_light, 0)
        return PoissonGaussian(noise.gain / repeats, (in_the_dark / repeats) ** 0.5)


@dataclass(frozen=True, eq=False)
class Data:
    """Readings, and what each pixel may be used for. No pixel has two uses at a time."""

    readings: Array
    fitted: Array
    """Pixels that a solver fits."""
    validation: Array
    """Pixels that choose between starts and between models."""
    test: Array
    """Pixels that judge the result."""
    outliers: Array
    """Pixels that are left out until a field explains them."""
    peaks: Array
    """Where the empty beam has sharp peaks. These are always fitted."""
    mirrored: bool = False
    """Each wave is the conjugate of its mirror image, and both pixels hold their mean."""

    def part(self, index: Any) -> Self:
        """Some of the frames, or of their pixels."""
        return self.mapped(lambda frames: frames[index])

    def mapped(self, function: Callable[[Array], Array]) -> Self:
        """With `function` applied to the readings and to each set of pixels."""
        arrays = {name: value for name, value in vars(self).items() if name != "mirrored"}
        return replace(self, **{name: function(value) for name, value in arrays.items()})


@dataclass(frozen=True, eq=False)
class State:
    """A field under a model, and the light that it sends to the detector."""

    field: Array
    model: Model
    light: Array
    """The expected intensity in all frames."""
    spread: float = 0.0
    """The variance of the waves' errors, if they were predicted without their own pixels."""

    def under(self, model: Model) -> Self:
        """The same light, for a model with the same optics."""
        return replace(self, model=model)
