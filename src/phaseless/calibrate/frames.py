"""Check raw frames against the optics, once, before any long work."""

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.errors import InputError
from phaseless.optics import Optics


def checked_frames(
    intensities: Array, optics: Optics, valid: Array | None
) -> tuple[np.ndarray, np.ndarray]:
    """A floating-point copy of the frames with zeros where they are not valid, and that mask."""
    if not isinstance(optics, Optics):
        raise InputError(
            "The optics must have forward, adjoint, field_shape and frames_shape, but is a "
            f"{type(optics).__name__}. For masks, pass CodedDiffraction(masks)."
        )
    frames, shape = to_numpy(intensities), tuple(optics.frames_shape)
    if frames.dtype.kind not in "buif":
        raise InputError(f"Intensities must be real numbers, not {frames.dtype}.")
    if (1, *frames.shape) == shape:
        frames = frames[None]
    if frames.shape != shape:
        hint = (
            "Put the frames on the first axis."
            if frames.shape == (*shape[1:], shape[0])
            else "Each frame needs its own mask, of the same size."
        )
        raise InputError(
            f"The frames have shape {frames.shape}, but the optics (masks) make {shape}. {hint}"
        )

    usable = _checked_valid(valid, shape)
    if np.ma.isMaskedArray(intensities):
        usable &= ~np.ma.getmaskarray(intensities).reshape(shape)
    if not usable.any():
        raise InputError("All pixels are marked invalid. `valid` is True where a pixel is good.")
    values = np.zeros(shape, np.result_type(frames.dtype, np.float32))
    np.copyto(values, frames, where=usable)
    if broken := np.count_nonzero(~np.isfinite(values)):
        raise InputError(
            f"The frames hold NaN or infinite values in {broken} valid pixels. "
            "Mark those as not valid."
        )
    if not values.any():
        raise InputError("The frames are all zero: there is no light to reconstruct from.")
    return values, usable


def _checked_valid(valid: Array | None, shape: tuple[int, ...]) -> np.ndarray:
    if valid is None:
        return np.ones(shape, bool)
    mask = to_numpy(valid)
    if mask.shape not in (shape, shape[-2:], shape[-3:]):
        raise InputError(f"`valid` must have shape {shape[-2:]} or {shape}, not {mask.shape}.")
    if mask.dtype.kind not in "buif" or not np.isfinite(mask).all():
        raise InputError("`valid` must be True, or not zero, at good pixels, and hold no NaN.")
    return np.broadcast_to(mask != 0, shape).copy()
