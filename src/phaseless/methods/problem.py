"""One scan as a method sees it: checked, in single precision, and of about unit amplitude."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import prod
from operator import add
from typing import Any, NamedTuple

import numpy as np

from phaseless.backend import Array, blockwise, namespace, parallel_map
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
    valid: Array
    noise: Noise
    rng: np.random.Generator
    start: Array = None
    start_is_given: bool = False
    """If not, `start` is the survey's field."""
    start_variance: float = 0.5
    """The share of the object's power that `start` misses."""
    prior: Any = None
    support: Array | None = None
    bounds: tuple[float, float] | None = None
    """The object is real and lies in this range."""
    referee: Callable[[Array, Array], float] | None = None
    """For two fields, the weight of the second in the mix that best predicts held-out pixels."""
    mirrored: bool = False
    """Each wave is the conjugate of its mirror image, and both pixels hold their mean."""

    @cached_property
    def groups(self) -> list[FrameGroup]:
        return [FrameGroup(*group) for group in split_frames(self.optics, self.intensities)]

    @cached_property
    def normal(self) -> NormalEquations:
        return NormalEquations(self.optics, self.intensities)

    level: float = dataclasses.field(init=False)
    """The mean intensity of the valid pixels."""

    def __post_init__(self) -> None:
        self.use(self.valid)

    def use(self, valid: Array) -> None:
        """Change which pixels are read."""
        self.valid = valid
        self.level = self.sum_over_frames(
            lambda frames, _: float((self.intensities[frames] * valid[frames]).sum())
        ) / max(int(namespace(valid).count_nonzero(valid)), 1)

    def subtract(self, offset: float) -> None:
        """Take an offset off the intensities."""
        if offset:
            self.intensities, self.level = self.intensities - offset, self.level - offset

    def normalize(self) -> float:
        """Give the object unit power. Returns the old intensity that is now called 1."""
        unit = self.power
        self.intensities, self.level = self.intensities / unit, self.level / unit
        self.noise = self.noise.scaled(1 / unit)
        if self.start is not None:
            self.start = self.start / unit**0.5
        if self.bounds is not None:
            self.bounds = (self.bounds[0] / unit**0.5, self.bounds[1] / unit**0.5)
        return unit

    @property
    def scrambles(self) -> bool:
        """Whether each detector pixel sees a fresh random mix of the whole object."""
        return bool(getattr(self.optics, "scrambles", False))

    @property
    def is_bright_field(self) -> bool:
        """Whether the frames are pictures of the object rather than diffraction patterns."""
        return bool(getattr(self.optics, "is_bright_field", False))

    @property
    def power(self) -> float:
        """The object's mean power where it is lit."""
        return self.level * prod(self.optics.frames_shape) / float(self.normal.coverage.sum())

    @property
    def photons(self) -> float:
        """Photons per lit object pixel, or the number that would be as noisy as the data are."""
        variance = max(self.noise.variance(self.level), 1e-12 * self.level**2)
        return self.level**2 / variance * self.oversampling

    @property
    def oversampling(self) -> float:
        """Measurements per lit object pixel."""
        return prod(self.optics.frames_shape) / float((self.normal.coverage > 0).sum())

    def constrain(self, field: Array) -> Array:
        """The nearest field within the bounds and the support."""
        if self.bounds is not None:
            field = field.real.clip(*self.bounds)
        return field if self.support is None else field * self.support

    def waves(self, field: Array) -> list[Array]:
        """The waves on the detector, for each group of frames."""
        return list(parallel_map(lambda group: group.optics.forward(field), self.groups))

    def sum_over_frames(self, work: Callable[[slice, Optics], Any]) -> Any:
        """The sum of ``work(frames, optics)`` over the groups of frames, done in parallel."""
        return reduce(add, parallel_map(lambda group: work(*group), self.groups))

    def backproject(self, field: Array, detector: Callable[[Array, Array, Array], Array]) -> Array:
        """``Aᴴ detector(A field, intensities, valid)``, computed for a few frames at a time."""

        def work(frames: slice, optics: Optics) -> Array:
            waves = optics.forward(field)
            return optics.adjoint(detector(waves, self.intensities[frames], self.valid[frames]))

        return self.sum_over_frames(work)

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

        pull = self.backproject(field, partial(blockwise, detector)) + inertia * field
        return self.normal.solve(pull, inertia, field)

    def filter(self, field: Array, weight: float = 1.0, inertia: Array = 0.0) -> Array:
        """`project` with the noise model's proximal step, constrained: DLPR's steps 2 to 4."""

        def new_modulus(modulus: Array, intensities: Array) -> Array:
            return self.noise.proximal(modulus, intensities, weight, self.level)

        return self.constrain(self.project(field, new_modulus, inertia))
