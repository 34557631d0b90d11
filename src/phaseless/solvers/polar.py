"""A field as a complex envelope times an unwrapped phase, in cosine coefficients.

Slow changes of phase are long, curved paths for a complex field and straight ones for its phase.
The envelope is nearly real. Its imaginary part holds what no phase can: zeros and vortices.
"""

from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np

from phaseless.backend import (
    Array,
    angle,
    complex_of,
    dct2,
    inner,
    like,
    namespace,
    phasor,
    power,
    single,
    to_numpy,
)
from phaseless.model.problem import Problem
from phaseless.unwrapping.least_squares import unwrapped_cosines


class Polar:
    """The field ``envelope·exp((absorption + i)·phase)``.

    `coefficients` stacks those of the envelope's two parts and of the phase. Only a known
    material has an `absorption`.
    """

    def __init__(self, coefficients: Array, absorption: float = 0.0) -> None:
        self.coefficients, self.absorption = coefficients, absorption

    @classmethod
    def unwrapping(cls, problem: Problem, field: Array) -> Self:
        """`field`, with all that least-squares unwrapping can put into the phase."""
        absorption = problem.material.absorption if problem.material else 0.0
        field = field + 0j
        phase, envelope = 0 * field.real, field
        if not problem.is_real:
            first = problem.material.unwrapped if problem.material else unwrapped_cosines
            for unwrapped in (first, unwrapped_cosines):  # the second crosses dark places
                phase = phase + unwrapped(envelope)
                envelope = field * phasor(-dct2(phase, inverse=True))
            phase[0, 0] = np.angle(complex(envelope.sum())) * prod(phase.shape) ** 0.5
        polar = cls(namespace(field).stack([0 * phase, 0 * phase, phase]), absorption)
        if problem.material is None or problem.has_envelope:
            return polar.at(field)
        return polar.at(field).without_envelope(problem.material.beam_cosines)

    @classmethod
    def of_envelope(cls, field: Array) -> Self:
        """`field` with nothing in the phase."""
        polar = cls(namespace(field).stack([dct2(field.real), dct2(field.imag), 0 * field.real]))
        vars(polar)["field"] = field
        return polar

    def at(self, field: Array) -> Self:
        """Another `field` with the same phase, so that the envelope holds the difference."""
        turn = self._factors[1]
        envelope = field / turn if self.absorption else field * turn.conj()
        polar = self.with_coefficients(
            namespace(field).stack([dct2(envelope.real), dct2(envelope.imag), self.phase])
        )
        vars(polar).update(_factors=(envelope, turn), field=field)
        return polar

    def with_coefficients(self, coefficients: Array) -> Self:
        return type(self)(coefficients, self.absorption)

    def without_envelope(self, kept: int = 1) -> Self:
        """With an envelope that is even but for its first cosines. The field has no vortices."""
        envelope, coefficients = self.envelope, self.coefficients + 0
        coefficients[0, kept:] = coefficients[0, :, kept:] = coefficients[:2, 0, 0] = 0
        coefficients[1] = 0
        rest = inner(envelope, envelope) - inner(coefficients[0], coefficients[0])
        coefficients[0, 0, 0] = max(rest, 0) ** 0.5
        return self.with_coefficients(coefficients)

    def with_phase_of(self, field: Array) -> Self:
        """The same envelope, and the nearest phase to this one that is that of `field`."""
        coefficients = self.coefficients + 0
        coefficients[2] += dct2(angle(field * self.field.conj()))
        return self.with_coefficients(coefficients)

    def levelled(self, where: Any) -> tuple[np.ndarray, Self]:
        """The slopes of the plane that fits the phase at that index, and the field without it."""
        phase = to_numpy(dct2(self.phase, inverse=True))
        places = np.array([axis - axis[where].mean() for axis in np.indices(phase.shape, float)])
        chosen = np.array([axis[where].ravel() for axis in places])
        slopes = np.linalg.pinv(chosen @ chosen.T) @ (chosen @ phase[where].ravel())
        return slopes, self.less_phase(np.tensordot(slopes, places, 1))

    def less_phase(self, phase: np.ndarray) -> Self:
        coefficients = self.coefficients + 0
        coefficients[2] -= dct2(like(single(phase), coefficients))
        return self.with_coefficients(coefficients)

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        real, imaginary, phase = dct2(self.coefficients, inverse=True)
        return complex_of(real, imaginary), self.turn(phase)

    def turn(self, phase: Array) -> Array:
        """What such a `phase` multiplies the envelope by."""
        if not self.absorption:
            return phasor(phase)
        return phasor(phase) * namespace(phase).exp((self.absorption * phase).clip(-15, 15))

    @property
    def envelope(self) -> Array:
        return self._factors[0]

    @cached_property
    def field(self) -> Array:
        envelope, turn = self._factors
        return envelope * turn

    @property
    def phase(self) -> Array:
        """The phase's coefficients."""
        return self.coefficients[2]

    @property
    def unwrapped(self) -> Array:
        """The field's whole phase, with that of the envelope."""
        return dct2(self.phase, inverse=True) + angle(self.envelope)

    def change(self, coefficients: Array) -> Array:
        """What a small change of the coefficients does to the field."""
        real, imaginary, phase = dct2(coefficients, inverse=True)
        return (
            complex_of(real, imaginary) * self._factors[1]
            + (self.absorption + 1j) * self.field * phase
        )

    def gradient(self, by_field: Array) -> Array:
        """The transpose of `change`: a gradient by the field as one by the coefficients."""
        by_envelope = by_field * self._factors[1].conj()
        by_phase = self.by_phase(by_field, self.field)
        return dct2(namespace(by_field).stack([by_envelope.real, by_envelope.imag, by_phase]))

    def by_phase(self, by_field: Array, field: Array) -> Array:
        """A gradient by a `field` of this material, as one by its phase in each pixel."""
        product = by_field * field.conj()
        return product.imag + self.absorption * product.real if self.absorption else product.imag


def polar_precision(precisions: np.ndarray, reference: Array) -> Array:
    """Of `Polar` coefficients, from the amplitude's and the phase's. Vortices need both."""
    amplitude, phase = single(precisions)
    return like(np.stack([amplitude, amplitude + phase, phase]), reference)


def turned(field: Array, target: Array) -> Array:
    """`field` at the global phase of `target`."""
    return field * phasor(angle((field.conj() * target).sum()))


def phase_difference(field: Array, other: Array) -> float:
    """The RMS difference of two fields' phases where both are bright, but for a constant."""
    product = field * turned(other, field).conj()
    bright = abs(product) >= 0.1 * abs(product).mean()
    return float(power(angle(product[bright])).mean()) ** 0.5
