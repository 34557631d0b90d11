"""Paganin, Mayo, Gureyev, Miller and Wilkins (2002): one material, close to the detector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import dct2, phasor, single
from phaseless.errors import InputError
from phaseless.model.problem import Problem
from phaseless.records import storable
from phaseless.stacks.stack import Stack

from .direct import Direct, stated_distances

# Noise can push the filtered light below zero. No 16-bit detector tells less than this from none.
_DARKEST = 2.0**-16


@storable
@dataclass(frozen=True, kw_only=True)
class Paganin(Direct):
    """The transport of intensity through an object of one material, whose δ/β is `material`.

    A frame is the transmission T, filtered by ``1 + πλz(δ/β)f²``, and the phase is ``(δ/β)·ln √T``.
    Several frames give T by least squares.
    """

    name: ClassVar[str] = "paganin"
    keeps_material: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.refuse_bounds(problem)
        if problem.material is None or not problem.material.absorption:
            raise InputError("Method paganin needs the object's δ/β, such as `material=100`.")
        if (stated_distances(problem) * problem.material.absorption < 0).any():
            raise InputError(
                "Method paganin needs distances of the sign of δ/β, or its filter divides by "
                "zero. Check both signs, or choose ctf."
            )

    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        assert problem.material is not None
        ratio = 1 / problem.material.absorption
        spread = np.pi * stack.wavelength * ratio * stack.distances
        filters = 1 + single(spread[:, None, None]) * single(stack.squared_frequencies)
        cosines = (filters * dct2(stack.frames)).sum(axis=0) / (filters**2).sum(axis=0)
        transmission = dct2(cosines, inverse=True).clip(min=_DARKEST * problem.level)
        return np.asarray(transmission**0.5 * phasor(ratio / 2 * np.log(transmission)))
