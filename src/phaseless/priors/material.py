"""What an object is made of ties its amplitude to its phase."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any, Self

from phaseless.backend import Array, dct2, inner, namespace, phasor
from phaseless.errors import InputError
from phaseless.unwrapping.least_squares import unwrapped_cosines

HOLDING = 0.1
"""The least β/δ by which the amplitude fixes the slow phase: 1% of it is then 0.1 rad."""


@dataclass(frozen=True)
class Material:
    """The field is a constant times ``exp((absorption + i)·phase)``, or real if `is_absorbing`.

    For X-rays `absorption` is β/δ: matter advances the phase, so that is negative where it absorbs.
    """

    absorption: float = 0.0
    is_absorbing: bool = False
    is_rough: bool = False
    """It was found and not stated, so the amplitude may depart from it where the frames ask."""
    beam_cosines: int = 1
    """The beam's own amplitude is a sum of so many cosines each way, and so by default even."""

    @classmethod
    def named(cls, material: Any) -> Self:
        """From a user's "phase", "absorbing" or δ/β."""
        if isinstance(material, str) and material in ("phase", "absorbing"):
            return cls(is_absorbing=material == "absorbing")
        if (
            isinstance(material, bool)
            or not isinstance(material, Real)
            or not (isfinite(material) and abs(float(material)) >= 0.1)
        ):
            raise InputError(
                "The material is `material='phase'`, `material='absorbing'` or the number δ/β, "
                f"from 0.1 up. It cannot be {material!r}."
            )
        return cls(1 / float(material))

    def nearest(self, field: Array) -> Array:
        """A field of this material with the same phase or, if it only absorbs, amplitude."""
        if self.is_rough:
            return field
        amplitude = abs(field)
        if self.is_absorbing:
            return amplitude + 0j
        shape = 1 + 0 * amplitude
        if self.absorption:
            shape = namespace(field).exp(
                self.absorption * dct2(self.unwrapped(field), inverse=True)
            )
        return field / (amplitude + 1e-30) * shape * (inner(shape, amplitude) / inner(shape, shape))

    def unwrapped(self, field: Array) -> Array:
        """The cosines of the phase. The amplitude may show the turns of a very steep edge."""
        if self.is_rough or not self.absorption:
            return unwrapped_cosines(field)
        guide = namespace(field).log(abs(field) + 1e-30) / self.absorption
        rest = field * phasor(-guide)
        if _smoothness(rest) <= _smoothness(field):
            return unwrapped_cosines(field)
        return dct2(guide - guide.mean()) + unwrapped_cosines(rest)


def _smoothness(field: Array) -> float:
    return inner(field[1:], field[:-1]) + inner(field[:, 1:], field[:, :-1])
