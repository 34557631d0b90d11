"""The coordinates of a field whose amplitude is tied to its phase by a material.

Of the envelope only the beam's few cosines are free, so a step transforms one image and not three.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from phaseless.backend import Array, cosines_of, dct2, like, namespace

from .curvature import Preconditioner
from .minimisers import Operator
from .polar import Polar


@dataclass(frozen=True, eq=False)
class Tied:
    """Stands in for a `Polar` field near its `origin`."""

    origin: Polar
    coefficients: Array
    """Those of the phase and then of the beam, as one vector."""
    down: Array
    across: Array
    """The beam's cosines along each axis."""

    @classmethod
    def at(cls, polar: Polar, count: int) -> Self:
        """With `count` cosines of the beam each way."""
        down, across = (like(cosines_of(n, count), polar.phase) for n in polar.phase.shape)
        tied = cls(polar, None, down, across)
        return tied.with_coefficients(tied.packed(polar.coefficients))

    def with_coefficients(self, coefficients: Array) -> Self:
        return replace(self, coefficients=coefficients)

    def packed(self, coefficients: Array) -> Array:
        """The free ones among all of a `Polar` field's."""
        return _joined(coefficients[2], coefficients[self._beam])

    @property
    def polar(self) -> Polar:
        coefficients = self.origin.coefficients + 0
        coefficients[2], coefficients[self._beam] = self._parts(self.coefficients)
        return self.origin.with_coefficients(coefficients)

    @cached_property
    def field(self) -> Array:
        change = self._parts(self.coefficients)[1] - self.origin.coefficients[self._beam]
        return (self.origin.envelope + self.down.T @ change @ self.across) * self._turn

    def gradient(self, by_field: Array) -> Array:
        by_beam = self.down @ (by_field * self._turn.conj()).real @ self.across.T
        return _joined(dct2(self.origin.by_phase(by_field, self.field)), by_beam)

    def preconditioner(self, whole: Preconditioner) -> Operator:
        def precondition(gradient: Array) -> Array:
            by_phase, by_beam = self._parts(gradient)
            return _joined(whole.of_phase(by_phase), whole.inverse[self._beam] * by_beam)

        return precondition

    @cached_property
    def _turn(self) -> Array:
        return self.origin.turn(dct2(self._parts(self.coefficients)[0], inverse=True))

    @property
    def _beam(self) -> tuple[int | slice, ...]:
        return 0, slice(len(self.down)), slice(len(self.across))

    def _parts(self, vector: Array) -> tuple[Array, Array]:
        (rows, height), (columns, width) = self.down.shape, self.across.shape
        phase, beam = vector[: height * width], vector[height * width :]
        return phase.reshape(height, width), beam.reshape(rows, columns)


def _joined(phase: Array, beam: Array) -> Array:
    return namespace(phase).concat([phase.reshape(-1), beam.reshape(-1)])
