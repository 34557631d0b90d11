"""Check raw frames against the optics, once, before any long work."""

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.errors import FramesError, InputError
from phaseless.noise import Noise, Poisson
from phaseless.optics import Optics


def checked_frames(
    intensities: Array, optics: Optics, valid: Array | None, dark: Array | None
) -> tuple[np.ndarray, np.ndarray]:
    """`usable_frames` that hold light."""
    values, usable = usable_frames(intensities, optics, valid, dark)
    if not usable.any():
        raise InputError("All pixels are marked invalid. `valid` is True where a pixel is good.")
    if not (values > 0).any():
        raise FramesError(
            "The frames, or those of one colour, are all zero or negative: there is no light."
            " Leave out what is dark."
        )
    if not 1e-60 < float(values.max()) < 1e60:
        raise FramesError("The intensities are beyond single precision. Change their units.")
    return values, usable


def usable_frames(
    intensities: Array, optics: Optics, valid: Array | None, dark: Array | None
) -> tuple[np.ndarray, np.ndarray]:
    """The frames less `dark`, as floats with zeros where they are not valid, and that mask."""
    shape = tuple(optics.frames_shape)
    frames = of_shape(to_numpy(intensities), shape)
    usable = _checked_valid(valid, shape)
    if np.ma.isMaskedArray(intensities):
        usable &= ~np.ma.getmaskarray(intensities).reshape(shape)
    values = np.zeros(shape, np.result_type(frames.dtype, np.float32))
    np.copyto(values, frames, where=usable)
    if dark is not None:
        np.subtract(values, per_pixel(dark, "dark", shape), out=values, where=usable)
    if broken := np.count_nonzero(~np.isfinite(values)):
        raise FramesError(
            f"The frames{'' if dark is None else ' or `dark`'} hold NaN or infinite values in "
            f"{broken} valid pixels. "
            "Mark those as not valid, with `valid=...`."
        )
    return values, usable


def of_shape(frames: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Real `frames` in the `shape` that the optics make, without a copy."""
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
    return frames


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


def check_noise(frames: np.ndarray, noise: Noise | None, *, dark_subtracted: bool) -> None:
    """Refuse negative values that can only be negative photon counts."""
    if noise is not None and not isinstance(noise, Noise):
        raise InputError(f"The noise must be a model such as Poisson(), not {noise!r}.")
    negative = frames[frames < 0]
    if noise is not None and max(noise.gain, noise.sigma) > 1e6 * frames.max():
        raise InputError(f"{noise} is far larger than any intensity. Check its units.")
    if noise is None and negative.size and not dark_subtracted:
        are_counts = np.array_equal(frames, np.rint(frames)) and _are_flags(frames, negative)
    else:
        are_counts = isinstance(noise, Poisson)
    if negative.size and are_counts:
        raise FramesError(
            f"{negative.size} photon counts are negative. Mark those pixels as not valid or, if "
            "they are read noise, state it: `noise=PoissonGaussian(gain=..., sigma=...)`."
        )


def _are_flags(frames: np.ndarray, negative: np.ndarray) -> bool:
    """Whether negative whole numbers look like a detector's marks rather than like read noise."""
    if len(np.unique(negative)) > 3:
        return False
    # Read noise makes −1 a fair share as common as 0, and at other pixels in each frame.
    share = int(np.sum(negative == -1)) / max(int(np.sum(frames == 0)), 1)
    always = int((frames < 0).all(axis=0).sum()) * len(frames)
    return not 0.02 < share < 0.8 or negative.size < 20 or always > negative.size / 2
