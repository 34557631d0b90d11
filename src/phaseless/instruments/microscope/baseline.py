"""The usual linear method for a microscope's frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import like, to_numpy
from phaseless.errors import InputError
from phaseless.methods import Method
from phaseless.model.problem import Iterate, Problem
from phaseless.records import storable
from phaseless.stacks.gaps import filled

from .linear_filter import LinearFilter
from .optics import Microscope, microscope


@storable
@dataclass(frozen=True, kw_only=True)
class WOTF(Method):
    """Wiener's filter for the weak object's transfer function (Streibl 1985; Tian and Waller 2015).

    The spectra of the object and the noise come from the frames, so there is no weight to choose.

    Parameters
    ----------
    longest_period : float, optional
        In pixels. Slower changes of phase, where noise makes clouds, are damped. Left out, it is
        two thirds of the frame.
    """

    name: ClassVar[str] = "wotf"
    is_preview: ClassVar[bool] = True
    above_zero: ClassVar[tuple[str, ...]] = ("longest_period",)
    iterations: int = 2
    longest_period: float | None = None

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not isinstance(problem.optics, Microscope):
            raise InputError(
                "Method wotf is for a microscope, and needs its `numerical_aperture=...`. For "
                "holograms, choose ctf."
            )

    def run(self, problem: Problem) -> Iterator[Iterate]:
        for field in self._fields(problem):
            yield Iterate(problem.constrain(like(field, problem.valid)), settled=True)

    def _fields(self, problem: Problem) -> list[np.ndarray]:
        """Without the held-out pixels, and with them. The filter's memory is then free again."""
        optics = microscope(problem.model)
        stages = (problem, problem.with_all_pixels)[: self.iterations]
        stacks = [filled(to_numpy(one.intensities), to_numpy(one.valid)) for one in stages]
        wiener = LinearFilter(optics, stacks[-1], self.longest_period, problem.material)
        return [wiener(frames)[optics.frame] for frames in stacks]
