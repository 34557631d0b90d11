"""What every optics offers, and what follows from that alone."""

from math import prod
from typing import Protocol, runtime_checkable

import numpy as np

from phaseless.backend import Array, inner, like, namespace, normal, power

# Frames are worked on in groups of about this many pixels, which fit a core's cache.
_GROUP_PIXELS = 1 << 16
_CONJUGATE_GRADIENT_STEPS = 8


@runtime_checkable
class Optics(Protocol):
    """A linear map A, such that ``intensities ≈ abs(optics.forward(field))**2``.

    Two more members are optional. `coverage` is the diagonal of AᴴA, an array that broadcasts to
    `field_shape`, if AᴴA is diagonal. ``select(frames)`` is the optics of a slice of the frames;
    with it, frames are worked on in groups and in parallel.
    """

    @property
    def field_shape(self) -> tuple[int, ...]: ...

    @property
    def frames_shape(self) -> tuple[int, ...]: ...

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""


def split_frames(optics: Optics) -> list[tuple[slice, Optics]]:
    """Groups of frames, each with its own optics. The split never depends on the thread count."""
    if not hasattr(optics, "select"):
        return [(slice(None), optics)]
    count = optics.frames_shape[0]
    groups = -(-prod(optics.frames_shape) // _GROUP_PIXELS)
    size = -(-count // groups)
    slices = [slice(first, first + size) for first in range(0, count, size)]
    return [(frames, optics.select(frames)) for frames in slices]


class NormalEquations:
    """Solves ``(AᴴA + diag(extra)) x = b``: by division if AᴴA is diagonal, else iteratively."""

    def __init__(self, optics: Optics, reference: Array) -> None:
        self._optics = optics
        ones = like(np.ones(optics.field_shape, np.float32), reference)
        coverage = getattr(optics, "coverage", None)
        self.is_diagonal = coverage is not None
        if coverage is None:
            probe = normal(np.random.default_rng(0), ones + 0j)
            coverage = float(power(optics.forward(probe)).sum() / power(probe).sum())
        xp = namespace(ones)
        self.coverage: Array = ones * xp.astype(like(coverage, ones), xp.float32)
        """The diagonal of AᴴA, or its mean everywhere if the optics does not state it."""

    def solve(self, right_side: Array, extra: Array, guess: Array) -> Array:
        """The solution. Pixels that no equation reaches keep their `guess`."""
        xp = namespace(right_side)
        diagonal = self.coverage + extra
        inverse = 1 / xp.where(diagonal > 0, diagonal, xp.inf)
        if self.is_diagonal:
            return xp.where(diagonal > 0, right_side * inverse, guess)

        def apply(field: Array) -> Array:
            return self._optics.adjoint(self._optics.forward(field)) + extra * field

        solution, residual = guess, right_side - apply(guess)
        direction = inverse * residual
        size = first_size = inner(residual, direction)
        for _ in range(_CONJUGATE_GRADIENT_STEPS):
            if size <= 1e-5 * first_size:
                break
            image = apply(direction)
            step = size / inner(direction, image)
            solution, residual = solution + step * direction, residual - step * image
            last_size, size = size, inner(residual, inverse * residual)
            direction = inverse * residual + (size / last_size) * direction
        return solution
