"""The differentiable stages of which instruments and the detector are composed.

Each takes plain or traced arrays, so one function gives a model's value and its gradients.
"""

from .pointwise import add, intensity, linear, of_frames, on_device, product, reshaped, scaled
from .spectral import defocused, shift_ramps, shifted, spectrum, tilted, waves_of
from .tape import Traced, Value, Values, gradients, output, plain
from .windowed import illuminated, through_slices

__all__ = [
    "Traced",
    "Value",
    "Values",
    "add",
    "defocused",
    "gradients",
    "illuminated",
    "intensity",
    "linear",
    "of_frames",
    "on_device",
    "output",
    "plain",
    "product",
    "reshaped",
    "scaled",
    "shift_ramps",
    "shifted",
    "spectrum",
    "through_slices",
    "tilted",
    "waves_of",
]
