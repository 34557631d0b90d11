"""The true distances of a stack's planes."""

from typing import ClassVar

from .planes import PlaneUnknown


class Distances(PlaneUnknown):
    columns: ClassVar[list[int]] = [2]
    least_planes: ClassVar[int] = 3  # some field fits two planes at any distance
    least: ClassVar[float] = 0.5  # pixels; less than the depth of focus of any grid
