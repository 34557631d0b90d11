"""What all instruments' optics have in common: a map from the object's field to the detector."""

from .base import Optics
from .custom import as_given, as_optics, wrapped
from .normal_equations import NormalEquations

__all__ = ["NormalEquations", "Optics", "as_given", "as_optics", "wrapped"]
