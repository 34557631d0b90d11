"""A field as a complex envelope times an unwrapped phase, in cosine coefficients.

Slow changes of phase are long, curved paths for a complex field and straight ones for its phase.
The envelope is nearly real. Its imaginary part holds what no phase can: zeros and vortices.
"""

from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from phaseless.backend import Array, dct2, namespace, phasor
from phaseless.unwrapping.least_squares import unwrapped_cosines


class Polar:
    """`coefficients` stacks those of the envelope's two parts and of the phase."""

    def __init__(self, coefficients: Array) -> None:
        self.coefficients = coefficients

    @classmethod
    def of(cls, field: Array, phase: Array | None = None) -> Self:
        """`field`, with the given coefficients of the phase or with none."""
        phase = 0 * field.real if phase is None else phase
        envelope = field * phasor(-dct2(phase, inverse=True))
        return cls(namespace(field).stack([dct2(envelope.real), dct2(envelope.imag), phase]))

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        real, imaginary, phase = dct2(self.coefficients, inverse=True)
        return real + 1j * imaginary, phasor(phase)

    @cached_property
    def field(self) -> Array:
        envelope, turn = self._factors
        return envelope * turn

    @property
    def phase(self) -> Array:
        """The phase's coefficients."""
        return self.coefficients[2]

    def change(self, coefficients: Array) -> Array:
        """What a small change of the coefficients does to the field."""
        real, imaginary, phase = dct2(coefficients, inverse=True)
        return (real + 1j * imaginary) * self._factors[1] + 1j * self.field * phase

    def gradient(self, by_field: Array) -> Array:
        """The transpose of `change`: a gradient by the field as one by the coefficients."""
        by_envelope = by_field * self._factors[1].conj()
        by_phase = (by_field * self.field.conj()).imag
        return dct2(namespace(by_field).stack([by_envelope.real, by_envelope.imag, by_phase]))

    @classmethod
    def unwrapping(cls, field: Array) -> Self:
        """`field`, with all that least-squares unwrapping can put into the phase."""
        phase, envelope = 0 * field.real, field
        for _ in range(2):  # the second pass carries the phase across dark places
            phase = phase + unwrapped_cosines(envelope)
            envelope = field * phasor(-dct2(phase, inverse=True))
        phase[0, 0] = np.angle(complex(envelope.sum())) * prod(phase.shape) ** 0.5
        return cls.of(field, phase)

    def phase_only(self, amplitude: float) -> Self:
        """The field of that `amplitude` and this phase, which has no vortices."""
        return self.of(amplitude * self._factors[1], self.phase)


def turned(field: Array, target: Array) -> Array:
    """`field` at the global phase of `target`."""
    overlap = complex((field.conj() * target).sum()) or 1
    return field * (overlap / abs(overlap))
