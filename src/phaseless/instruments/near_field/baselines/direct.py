"""What the methods share that compute the field from a stack of pictures by one formula."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import like, single
from phaseless.errors import InputError
from phaseless.instruments.near_field.optics import NearField
from phaseless.methods import Method
from phaseless.model.problem import Iterate, Problem
from phaseless.solvers.border import padded
from phaseless.stacks.stack import Stack, used_frames


@dataclass(frozen=True, kw_only=True)
class Direct(Method):
    """If pixels are held out, the formula is applied without them, to be judged, and then with."""

    is_preview: ClassVar[bool] = True
    is_coherent: ClassVar[bool] = True
    """If not, the formula also holds for a microscope's stack."""
    keeps_material: ClassVar[bool] = False
    """Whether the formula's field is of the stated material already."""
    iterations: int = 2

    @abstractmethod
    def field(self, stack: Stack, problem: Problem) -> np.ndarray:
        """The object's field, the size of a frame."""

    def check(self, problem: Problem) -> None:
        super().check(problem)
        optics = problem.optics.framed()
        is_near_field = isinstance(optics, NearField) and optics.masks is None
        if not (is_near_field or (optics.is_transparent and not self.is_coherent)):
            raise InputError(
                f"Method {self.name} is for holograms and defocus stacks: near-field frames "
                "without masks or a probe. Choose another method, such as tv."
            )

    def refuse_bounds(self, problem: Problem) -> None:
        """For a method whose answer is a phase."""
        if problem.bounds is not None:
            raise InputError(
                f"Method {self.name} finds a phase, and `bounds=...` make the object real. "
                "Leave them out, or choose backpropagation or tv."
            )

    def run(self, problem: Problem) -> Iterator[Iterate]:
        known = problem.changed(material=None) if self.keeps_material else problem
        stages = [problem, problem.with_all_pixels] if problem.data.test.any() else [problem]
        for current in stages[: self.iterations]:
            field = like(single(self.field(Stack.of(current), current), 1j), problem.valid)
            yield Iterate(known.constrain(padded(field, problem.optics)), settled=True)


def stated_distances(problem: Problem) -> np.ndarray:
    """Those of the frames in use, in pixels."""
    return np.asarray(problem.model.value("distances")[used_frames(problem)])
