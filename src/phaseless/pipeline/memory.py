"""Refuse a job that cannot fit, before any of it is allocated."""

from math import prod

from phaseless.backend import Array, free_memory, is_numpy
from phaseless.errors import InputError
from phaseless.methods import Adaptive, Method
from phaseless.optics import Optics

# Bytes at the peak, beyond the caller's own arrays. `benchmarks/memory.py` measures them.
_PER_JOB, _PER_TENSOR_JOB = 4e6, 16e6
_PER_WAVE_PIXEL = 36
_PER_PROBE_PIXEL = 50  # in a scan, each rival fit keeps its own shifted probes
_PER_FIELD_PIXEL = 250
_PER_SEARCHED_PIXEL = 750  # the gradient solver remembers its last steps
_PER_SAMPLED_PIXEL, _MOST_FOR_SAMPLES = 2000, 20e6  # the patches from which a prior is learned
_PER_GROUPED_PIXEL, _MOST_FOR_A_GROUP = 60, 2e9  # tensors take many frames at once


def needed_memory(optics: Optics, method: Method, reference: Array) -> float:
    """About the bytes that one channel takes where `reference` lives."""
    # Waves and fields are computed with a border, which can make them four times as large.
    frames, field = prod(optics.frames_shape), prod((optics.widened() or optics).field_shape)
    waves = frames * field / prod(optics.field_shape)
    per_wave = (
        _PER_WAVE_PIXEL
        if optics.scan is None
        else _PER_PROBE_PIXEL * (1 + optics.scan.likely_modes)
    )
    for_field: float = field * (_PER_FIELD_PIXEL if optics.scrambles else _PER_SEARCHED_PIXEL)
    if isinstance(method, Adaptive):
        for_field = max(for_field, min(_PER_SAMPLED_PIXEL * field, _MOST_FOR_SAMPLES))
    on_tensors = _PER_TENSOR_JOB + min(_PER_GROUPED_PIXEL * frames, _MOST_FOR_A_GROUP)
    return per_wave * waves + for_field + (_PER_JOB if is_numpy(reference) else on_tensors)


def check_memory(optics: Optics, method: Method, channels: int, reference: Array) -> None:
    check_bytes(optics, channels * needed_memory(optics, method, reference), reference)


def check_bytes(optics: Optics, needed: float, reference: Array) -> None:
    if needed > (free := free_memory(reference)):
        raise InputError(
            f"Frames of shape {tuple(optics.frames_shape)} need about {needed / 2**30:.1f} GiB of "
            f"memory, and {free / 2**30:.1f} GiB are free. Crop or bin them, or use fewer."
        )
