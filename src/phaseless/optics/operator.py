"""What every optics offers, and what follows from that alone."""

from copy import copy
from math import prod
from typing import Protocol

import numpy as np

from phaseless.backend import Array, inner, is_complex, is_numpy, like, namespace, normal

# Frames are worked on in groups of about this many pixels, which fit a core's cache.
_GROUP_PIXELS = 1 << 16
_TENSOR_GROUP_PIXELS = 1 << 25
_CONJUGATE_GRADIENT_STEPS = 3


class Optics(Protocol):
    """A linear map A, such that ``intensities ≈ abs(optics.forward(field))**2``.

    Other members are optional:

    - `coverage`: the diagonal of AᴴA, if AᴴA is diagonal. It broadcasts to `field_shape`.
    - ``gram(field)``: a quicker AᴴA, if it is not.
    - ``select(frames)``: the optics of a slice of the frames, so that groups run in parallel.
    - ``sized(shape)``: the optics for frames of that shape, if it takes any size.
    - ``check()``: refuses a geometry that cannot be reconstructed.
    - `operands`: the names of the arrays that should stay on a GPU between calls.
    - `scrambles`: AᴴA is diagonal, and any object makes even speckle.
    - `is_bright_field`: the frames are pictures of the object rather than diffraction patterns.
    """

    @property
    def field_shape(self) -> tuple[int, ...]: ...

    @property
    def frames_shape(self) -> tuple[int, ...]: ...

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""


def split_frames(optics: Optics, reference: Array) -> list[tuple[slice, Optics]]:
    """Groups of frames, each with its own optics. The split never depends on the thread count."""
    pixels = _GROUP_PIXELS if is_numpy(reference) else _TENSOR_GROUP_PIXELS
    groups = -(-prod(optics.frames_shape) // max(pixels, prod(optics.field_shape)))
    if groups == 1 or not hasattr(optics, "select"):
        return [(slice(None), optics)]
    count = optics.frames_shape[0]
    size = -(-count // groups)
    slices = [slice(first, first + size) for first in range(0, count, size)]
    return [(frames, moved(optics.select(frames), reference)) for frames in slices]


def moved(optics: Optics, reference: Array) -> Optics:
    """The optics with the arrays that it names in `operands` on the device of `reference`."""
    if is_numpy(reference):
        return optics
    twin = copy(optics)
    for name in getattr(optics, "operands", ()):
        if (array := getattr(optics, name)) is not None:
            vars(twin)[name] = like(array, reference)
    return twin


def sized(optics: Optics, shape: tuple[int, ...]) -> Optics:
    """The optics for an image or frames of this shape, if it takes any size."""
    return optics.sized(shape) if hasattr(optics, "sized") and len(shape) > 1 else optics


class NormalEquations:
    """Solves ``(AᴴA + diag(extra)) x = b``: by division if AᴴA is diagonal, else iteratively."""

    def __init__(self, optics: Optics, reference: Array) -> None:
        self._gram = getattr(optics, "gram", lambda field: optics.adjoint(optics.forward(field)))
        ones = like(np.ones(optics.field_shape, np.float32), reference)
        coverage = getattr(optics, "coverage", None)
        self.is_diagonal = coverage is not None
        if coverage is None:
            # A picture's light lies at low frequencies, and high ones may not even propagate.
            probe = ones + 0j
            if not getattr(optics, "is_bright_field", False):
                probe = normal(np.random.default_rng(0), probe)
            coverage = inner(probe, self._gram(probe)) / inner(probe, probe)
        xp = namespace(ones)
        self.coverage: Array = ones * xp.astype(like(coverage, ones), xp.float32)
        """The diagonal of AᴴA, or its mean everywhere if the optics does not state it."""

    def solve(self, right_side: Array, extra: Array, guess: Array) -> Array:
        """The solution. Pixels that no equation reaches keep their `guess`.

        The iteration looks for a real solution if `guess` is real.
        """
        xp = namespace(right_side)
        diagonal = self.coverage + extra
        inverse = 1 / xp.where(diagonal > 0, diagonal, xp.inf)
        if self.is_diagonal:
            return xp.where(diagonal > 0, right_side * inverse, guess)

        is_real = not is_complex(guess)
        right_side = right_side.real if is_real else right_side

        def apply(field: Array) -> Array:
            image = self._gram(field + 0j)
            return (image.real if is_real else image) + extra * field

        solution, residual = guess, right_side - apply(guess)
        direction = inverse * residual
        size = first_size = inner(residual, direction)
        for _ in range(_CONJUGATE_GRADIENT_STEPS):
            if size <= 1e-2 * first_size:
                break
            image = apply(direction)
            step = size / inner(direction, image)
            solution, residual = solution + step * direction, residual - step * image
            last_size, size = size, inner(residual, inverse * residual)
            direction = inverse * residual + (size / last_size) * direction
        return solution
