"""Instruments as linear maps from the object's field to the fields on the detector."""

from .coded import CodedDiffraction, random_masks
from .matrix import MatrixOptics
from .near_field import NearField
from .operator import NormalEquations, Optics, moved, sized, split_frames
from .ptychography import Ptychography

__all__ = [
    "CodedDiffraction",
    "MatrixOptics",
    "NearField",
    "NormalEquations",
    "Optics",
    "Ptychography",
    "moved",
    "random_masks",
    "sized",
    "split_frames",
]
