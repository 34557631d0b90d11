"""The true distances of a stack's planes."""

from typing import ClassVar

from phaseless.model import Model

from .planes import PlaneUnknown, planes_of


class Distances(PlaneUnknown):
    columns: ClassVar[list[int]] = [2]
    least_planes: ClassVar[int] = 3  # some field fits two planes at any distance
    least: ClassVar[float] = 0.5  # pixels; less than the depth of focus of any grid

    def longest_move(self, model: Model) -> float:
        """A twentieth of the longest distance, or what turns a period of 8 pixels by ⅓ rad."""
        assert model.optics.wavelength_in_pixels is not None
        return min(
            0.05 * float(abs(planes_of(model)[:, 2]).max()), 7 / model.optics.wavelength_in_pixels
        )
