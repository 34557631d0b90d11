"""Instruments as linear maps from the object's field to the fields on the detector."""

from .base import Optics
from .coded import CodedDiffraction, random_masks
from .custom import as_given, as_optics, wrapped
from .fourier import FourierPtychography
from .led_array import led_directions
from .matrix import MatrixOptics
from .near_field import NearField
from .normal_equations import NormalEquations
from .ptychography import Ptychography

__all__ = [
    "CodedDiffraction",
    "FourierPtychography",
    "MatrixOptics",
    "NearField",
    "NormalEquations",
    "Optics",
    "Ptychography",
    "as_given",
    "as_optics",
    "led_directions",
    "random_masks",
    "wrapped",
]
