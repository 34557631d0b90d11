"""One scan as a method sees it: checked, in single precision, and of about unit amplitude."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from operator import add
from typing import Any, NamedTuple

import numpy as np

from phaseless.backend import Array, namespace, parallel_map
from phaseless.noise import Noise
from phaseless.optics import NormalEquations, Optics, split_frames


class FrameGroup(NamedTuple):
    """A few frames, with the optics that makes them."""

    frames: slice
    optics: Optics


@dataclass(eq=False)
class Problem:
    """The measurements and all that is known about the object. Never the truth."""

    optics: Optics
    intensities: Array
    """Zero where not valid."""
    valid: Array
    noise: Noise
    rng: np.random.Generator
    start: Array | None = None
    prior: Any = None

    @cached_property
    def groups(self) -> list[FrameGroup]:
        return [FrameGroup(*group) for group in split_frames(self.optics)]

    @cached_property
    def normal(self) -> NormalEquations:
        return NormalEquations(self.optics, self.intensities)

    @cached_property
    def level(self) -> float:
        """The mean intensity of the valid pixels."""
        return float(self.intensities.sum()) / float(self.valid.sum())

    @property
    def photons(self) -> float:
        """Photons per lit object pixel, or the number that would be as noisy as the data are."""
        variance = max(self.noise.variance(self.level), 1e-12 * self.level**2)
        return self.level**2 / variance * self.oversampling

    @property
    def oversampling(self) -> float:
        """Measurements per lit object pixel."""
        return prod(self.optics.frames_shape) / float((self.normal.coverage > 0).sum())

    def backproject(self, field: Array, detector: Callable[[Array, Array, Array], Array]) -> Array:
        """``Aᴴ detector(A field, intensities, valid)``, computed for a few frames at a time."""

        def work(group: FrameGroup) -> Array:
            frames, optics = group
            waves = optics.forward(field)
            return optics.adjoint(detector(waves, self.intensities[frames], self.valid[frames]))

        return reduce(add, parallel_map(work, self.groups))

    def project(
        self, field: Array, new_modulus: Callable[[Array, Array], Array], inertia: Array = 0.0
    ) -> Array:
        """The field that best fits the waves of `field` once they have a new modulus.

        ``new_modulus(modulus, intensities)`` is applied at the valid pixels, and the phase is kept.
        `inertia` is the weight of staying at `field`.
        """
        xp = namespace(field)

        def detector(waves: Array, intensities: Array, valid: Array) -> Array:
            waves = waves + 1e-18  # gives a wave of exactly zero a phase
            modulus = abs(waves)
            return waves * xp.where(valid, new_modulus(modulus, intensities) / modulus, 1.0)

        pull = self.backproject(field, detector) + inertia * field
        return self.normal.solve(pull, inertia, field)

    def filter(self, field: Array, weight: float = 1.0, inertia: Array = 0.0) -> Array:
        """`project` with the noise model's proximal step: steps 2 to 4 of DLPR's Algorithm 3."""

        def new_modulus(modulus: Array, intensities: Array) -> Array:
            return self.noise.proximal(modulus, intensities, weight, self.level)

        return self.project(field, new_modulus, inertia)
