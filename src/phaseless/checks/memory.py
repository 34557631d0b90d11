"""Refuse a job that cannot fit, before any of it is allocated."""

from math import prod

from phaseless.backend import Array, free_memory
from phaseless.errors import InputError
from phaseless.optics import Optics

# Peak bytes of the hungriest method, beyond the caller's own arrays.
_PER_DETECTOR_PIXEL, _PER_OBJECT_PIXEL = 36, 360
_PER_SCANNED_PIXEL = 100  # each rival fit keeps its own shifted probes


def check_memory(optics: Optics, channels: int, reference: Array) -> None:
    frames, field = prod(optics.frames_shape), prod(optics.field_shape)
    each = _PER_SCANNED_PIXEL if optics.is_scanned else _PER_DETECTOR_PIXEL
    needed = channels * (each * frames + _PER_OBJECT_PIXEL * field)
    if needed > (free := free_memory(reference)):
        raise InputError(
            f"Frames of shape {tuple(optics.frames_shape)} need about {needed / 2**30:.1f} GiB of "
            f"memory, and {free / 2**30:.1f} GiB are free. Crop or bin them, or use fewer."
        )
