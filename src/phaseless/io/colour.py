"""From a camera's pictures to frames of light: their colours, and the response they declare."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.pictures import JPEG_SUFFIXES, PICTURE_SUFFIXES, read_jpeg_colours
from phaseless.io.response import Response
from phaseless.io.stored import Stored
from phaseless.pipeline.saturation import saturation_level

Report = Callable[[str], object]


def as_grey(
    frames: NDArray[Any],
    file: ArrayFile,
    *,
    is_one_frame: bool,
    may_be_raster: bool = False,
    report: Report,
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The light in the `frames` of `file`, and where a level that went into it is saturated.

    The colours of a single picture are three frames, unless there `is_one_frame`. If it
    `may_be_raster`, planes of colour are its columns: tifffile marks any three so, unasked.
    """
    if file.suffix not in PICTURE_SUFFIXES:
        return frames, None
    stored, response = stored_frames(file), declared_response(file, "intensities")
    axis = stored.colour_axis if is_one_frame or frames.ndim > 3 else None
    axis = None if may_be_raster and axis == -3 else axis
    light = as_light(frames, file, axis, response, report)
    if file.suffix in JPEG_SUFFIXES:
        if stored.responses and not any(stored.responses):
            report(
                f"Took the grey levels of {file.path} as they are, since it declares no response. "
                "A camera's usual one needs `gamma=2.2`."
            )
        clipped = _saturated(_jpeg_colours(file)).any(axis=-1)
    elif axis is not None:
        # A laser fills one colour long before the grey level reaches its top.
        clipped = _saturated(frames).any(axis=axis)
    elif response is not None and stored.colour_axis is None:
        clipped = _saturated(frames)
    else:
        return light, None
    if not clipped.any():
        return light, None
    report(f"Left out {clipped.sum()} pixels in which a colour is saturated.")
    return light, clipped.reshape(-1, *clipped.shape[-2:])


def as_light(
    levels: NDArray[Any],
    file: ArrayFile,
    colour_axis: int | None,
    response: Response | None,
    report: Report,
) -> NDArray[Any]:
    """The `levels` of `file` with any `response` undone, and averaged over any `colour_axis`."""
    if response is not None:
        report(f"Undid the response of {file.path}, which is declared as {response.name}.")
        if file.suffix in JPEG_SUFFIXES:
            # The curve bent each colour, so the luminance is first scaled to each one's level.
            hue = _jpeg_colours(file).mean(axis=(0, 1, 2)) / max(levels.mean(), 1)
            return np.asarray(sum(response.light(levels * np.float32(one)) for one in hue) / 3)
        levels = response.light(levels)
    if colour_axis is None:
        return levels
    report(f"Averaged the colours of {file.path}.")
    return np.asarray(levels.mean(axis=colour_axis))


def declared_response(file: ArrayFile, role: str) -> Response | None:
    """That of the pictures that have this `role`, unless it is linear."""
    if file.suffix not in PICTURE_SUFFIXES:
        return None
    stored = file.arrays[file.choose(role, ndim=3)]
    responses = list(dict.fromkeys(stored.responses))
    if not (curved := [one for one in responses if one is not None and not one.is_linear]):
        return None
    if len(curved) < len(responses) or not all(curved[0].matches(one) for one in curved):
        raise InputError(
            f"The pictures in {file.path} do not all declare the same response. Save them alike, "
            "or give it as `gamma=...`: 1 if their levels are proportional to the light."
        )
    return curved[0]


def stored_frames(file: ArrayFile) -> Stored:
    return file.arrays[file.choose("intensities", ndim=3)]


def _jpeg_colours(file: ArrayFile) -> NDArray[Any]:
    paths = file.series.files if file.series else [file.path]
    return np.stack([read_jpeg_colours(path) for path in paths])


def _saturated(levels: NDArray[Any]) -> NDArray[np.bool_]:
    is_finite = np.isfinite(levels)
    level = saturation_level(levels[is_finite], None) if is_finite.any() else np.inf
    return np.asarray(levels >= level)
