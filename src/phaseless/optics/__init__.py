"""Instruments as linear maps from the object's field to the fields on the detector."""

from .base import Optics
from .coded import CodedDiffraction, random_masks
from .custom import as_given, as_optics, wrapped
from .matrix import MatrixOptics
from .near_field import NearField
from .normal_equations import NormalEquations
from .ptychography import Ptychography

__all__ = [
    "CodedDiffraction",
    "MatrixOptics",
    "NearField",
    "NormalEquations",
    "Optics",
    "Ptychography",
    "as_given",
    "as_optics",
    "random_masks",
    "wrapped",
]
