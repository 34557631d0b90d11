"""The least-squares field for given waves on the detector."""

from collections.abc import Sequence
from functools import cached_property, reduce
from math import prod
from operator import add

import numpy as np

from phaseless.backend import (
    Array,
    inner,
    is_complex,
    like,
    namespace,
    normal,
    parallel_map,
    power,
    total,
)

from .base import Optics

_CONJUGATE_GRADIENT_STEPS = 3


class NormalEquations:
    """Solves ``(AᴴA + diag(extra)) x = b``: by division if AᴴA is diagonal, else iteratively."""

    def __init__(
        self, optics: Optics, reference: Array, groups: Sequence[tuple[slice, Optics]] = ()
    ) -> None:
        """A scan's coverage is that of its `groups`, which keep their shifted probes for later."""
        self._gram = optics.gram
        ones = like(np.ones(optics.field_shape, np.float32), reference)
        parts = [part for _, part in groups] if optics.is_scanned and groups else [optics]
        coverage = reduce(add, parallel_map(lambda part: part.coverage_on(ones), parts))
        self.is_diagonal = coverage is not None
        if coverage is None and optics.is_transparent:
            coverage = prod(optics.frames_shape) / prod(optics.field_shape)
        elif coverage is None and optics.scan is None and optics.exposure is not None:
            coverage = optics.exposure
        elif coverage is None:
            # A picture's light lies at low frequencies, and high ones may not even propagate.
            probe = ones + 0j
            if not optics.is_bright_field:
                probe = normal(np.random.default_rng(0), probe)
            if (scan := optics.scan) is not None and scan.bright_frames is not None:
                optics = scan.select(scan.bright_frames)  # the others get none of an even field
            coverage = total(optics.summed(power(optics.forward(probe)))) / inner(probe, probe)
        xp = namespace(ones)
        self.coverage: Array = ones * xp.astype(like(coverage, ones), xp.float32)
        """The diagonal of AᴴA, or its mean everywhere if the optics does not state it."""

    @cached_property
    def mean_coverage(self) -> float:
        return float(self.coverage.mean())

    def divided(self, right_side: Array, guess: Array, extra: Array = 0.0) -> Array:
        """The solution if AᴴA is diagonal."""
        xp, diagonal = namespace(right_side), self.coverage + extra
        return xp.where(diagonal > 0, right_side * (1 / xp.where(diagonal > 0, diagonal, 1)), guess)

    def solve(self, right_side: Array, extra: Array, guess: Array) -> Array:
        """The solution. Pixels that no equation reaches keep their `guess`.

        The iteration looks for a real solution if `guess` is real.
        """
        if self.is_diagonal:
            return self.divided(right_side, guess, extra)
        diagonal = self.coverage + extra
        inverse = 1 / namespace(diagonal).where(diagonal > 0, diagonal, np.inf)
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
