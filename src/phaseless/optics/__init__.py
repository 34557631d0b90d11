"""Instruments as linear maps from the object's field to the fields on the detector."""

from .coded import CodedDiffraction, random_masks
from .operator import NormalEquations, Optics, split_frames

__all__ = ["CodedDiffraction", "NormalEquations", "Optics", "random_masks", "split_frames"]
