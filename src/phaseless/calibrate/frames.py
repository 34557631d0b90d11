"""Check raw frames against the optics, once, before any long work."""

import numpy as np

from phaseless.backend import Array, single, to_numpy
from phaseless.errors import InputError
from phaseless.optics import Optics


def check_optics(optics: Optics) -> None:
    """Refuse what is no optics, or has a geometry that cannot be reconstructed."""
    if not all(
        hasattr(optics, name) for name in ("forward", "adjoint", "field_shape", "frames_shape")
    ):
        raise InputError(
            "The optics must have forward, adjoint, field_shape and frames_shape, but is a "
            f"{type(optics).__name__}. For masks, pass CodedDiffraction(masks)."
        )
    if hasattr(optics, "check"):
        optics.check()


def checked_frames(
    intensities: Array, optics: Optics, valid: Array | None, dark: Array | None
) -> tuple[np.ndarray, np.ndarray]:
    """The frames less `dark`, as floats with zeros where they are not valid, and that mask."""
    frames, shape = to_numpy(intensities), tuple(optics.frames_shape)
    if frames.dtype.kind not in "buif":
        raise InputError(f"Intensities must be real numbers, not {frames.dtype}.")
    if (1, *frames.shape) == shape:
        frames = frames[None]
    if frames.shape != shape:
        hint = (
            "Put the frames on the first axis."
            if frames.shape == (*shape[1:], shape[0])
            else "Each frame needs its own mask, distance or position, and the size must agree."
        )
        raise InputError(
            f"The frames have shape {frames.shape}, but the optics make {shape}. {hint}"
        )

    usable = _checked_valid(valid, shape)
    if np.ma.isMaskedArray(intensities):
        usable &= ~np.ma.getmaskarray(intensities).reshape(shape)
    if not usable.any():
        raise InputError("All pixels are marked invalid. `valid` is True where a pixel is good.")
    values = np.zeros(shape, np.result_type(frames.dtype, np.float32))
    np.copyto(values, frames, where=usable)
    if dark is not None:
        np.subtract(values, per_pixel(dark, "dark", shape), out=values, where=usable)
    if broken := np.count_nonzero(~np.isfinite(values)):
        raise InputError(
            f"The frames{'' if dark is None else ' or `dark`'} hold NaN or infinite values in "
            f"{broken} valid pixels. "
            "Mark those as not valid."
        )
    if not (values > 0).any():
        raise InputError(
            "The frames, or those of one colour, are all zero or negative: there is no light."
            " Leave out what is dark."
        )
    if not 1e-60 < float(values.max()) < 1e60:
        raise InputError("The intensities are beyond single precision. Change their units.")
    return values, usable


def in_own_units(frames: np.ndarray) -> tuple[np.ndarray, float]:
    """The frames in single precision, in a unit that scales with them, and that unit.

    Counts come back as whole numbers, so that any gain gives the same result to the last bit.
    """
    step = common_step(frames.reshape(-1)[:: frames.size // 100_000 + 1])
    if step:
        whole = single(np.rint(frames / step))
        pairs = zip(frames, whole, strict=True)
        if all((abs(one - step * steps) <= 1e-6 * abs(one)).all() for one, steps in pairs):
            return whole, step
    unit = float(abs(frames).mean(dtype=np.float64))
    return single(frames / unit), unit


def common_step(values: np.ndarray) -> float | None:
    """The least difference between values, if they are all multiples of it."""
    levels = np.unique(np.append(values, 0)).astype(np.float64)
    if len(levels) < 2 or (count := np.rint(abs(levels).max() / np.diff(levels).min())) > 1e5:
        return None
    step = abs(levels).max() / count
    return float(step) if np.allclose(levels / step, np.rint(levels / step), atol=0.01) else None


def per_pixel(values: Array, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """An argument that holds one number, one frame, or one for each of the frames."""
    array = to_numpy(values)
    if array.dtype.kind not in "buif":
        raise InputError(f"`{name}` must hold real numbers, not {array.dtype}.")
    if array.shape not in (shape, shape[-2:], shape[-3:], ()):
        raise InputError(f"`{name}` must have shape {shape[-2:]} or {shape}, not {array.shape}.")
    return array


def _checked_valid(valid: Array | None, shape: tuple[int, ...]) -> np.ndarray:
    if valid is None:
        return np.ones(shape, bool)
    mask = per_pixel(valid, "valid", shape)
    if not np.isfinite(mask).all():
        raise InputError("`valid` must be True, or not zero, at good pixels, and hold no NaN.")
    return np.broadcast_to(mask != 0, shape).copy()
