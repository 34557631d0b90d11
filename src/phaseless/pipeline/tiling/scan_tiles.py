"""Which frames of a long scan are solved together, and in what order."""

from math import ceil, prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import to_numpy
from phaseless.checks.inputs import of_shape, per_pixel, usable_frames
from phaseless.errors import InputError
from phaseless.instruments import Ptychography
from phaseless.instruments.ptychography.lattice import LEAST_FOR_A_PROBE
from phaseless.instruments.ptychography.middle import changes
from phaseless.pipeline.corrections import empty_frames
from phaseless.pipeline.request import Request

_PIXELS, _LEAST_FRAMES = 3 << 22, 400  # in a tile; with fewer frames most would lie at its rim
_OWN = 0.75  # of a tile's frames; the rest, about two rows all round, are its neighbours' too
_OPAQUE = 0.01  # of the brightest frames' light


class Tiles(NamedTuple):
    frames: list[np.ndarray]
    """Those of each tile. The first shows most, and each next one shares most with those before."""
    empty: np.ndarray
    """Which frames are in no tile, since the beam was off."""
    opaque: int
    """How many tiles are left out, since no light passes there."""


def tiles_of(request: Request) -> Tiles | None:
    """None for a request that is solved whole. Otherwise all frames are checked on the way."""
    optics, images = request.optics, (request.start, request.support, request.empty)
    if not isinstance(optics, Ptychography) or any(image is not None for image in images):
        return None
    size = max(_PIXELS // prod(optics.frames_shape[1:]), _LEAST_FRAMES)
    if len(optics.positions) <= 2 * size or request.channels() or optics.is_thick:
        return None
    light, change = _light_and_changes(request, optics, size)
    if not (bright := np.sort(np.nan_to_num(light))[-LEAST_FOR_A_PROBE]) > 0:
        raise InputError("The valid pixels are nearly all zero or negative: there is no light.")
    empty = empty_frames(light, optics)
    used = np.flatnonzero(~empty & np.isfinite(light))

    cores = _divided(optics.positions, used, ceil(len(used) / (_OWN * size)))
    tiles = (_around(optics.positions, core, used, size) for core in cores)
    left = [one for one in tiles if np.sum(light[one] > _OPAQUE * bright) >= LEAST_FOR_A_PROBE]
    if not left:
        raise InputError("Light passes in too few frames that lie together. Give only those.")
    ordered = [left.pop(np.argmax([np.median(change[tile]) for tile in left]))]
    while left:
        done = np.concatenate(ordered)
        ordered.append(left.pop(np.argmax([np.isin(tile, done).sum() for tile in left])))
    return Tiles(ordered, empty, len(cores) - len(ordered))


def _light_and_changes(
    request: Request, optics: Ptychography, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's mean light, NaN if it has no valid pixel, and its `changes`."""
    of_shape(to_numpy(request.intensities), optics.frames_shape)
    for name in ("valid", "dark", "flat"):
        if (array := getattr(request, name)) is not None:
            per_pixel(array, name, optics.frames_shape)
    count, lights, found, darkest = len(optics.positions), [], [], np.inf
    for frames in np.array_split(np.arange(count), ceil(count / size)):
        part = request.part(frames, optics.select(frames))
        values, valid = usable_frames(part.intensities, part.optics, part.valid, part.dark)
        counts = valid.sum(axis=(1, 2))
        lights.append(values.sum(axis=(1, 2), dtype=float) / np.where(counts, counts, np.nan))
        found.append(changes(values))
        darkest = min(darkest, values.min(where=valid, initial=np.inf))
    offset = 0 if optics.is_bright_field else max(darkest, 0)  # as a pattern's darkest pixel reads
    return np.concatenate(lights) - offset, np.concatenate(found)


def _divided(positions: np.ndarray, frames: np.ndarray, count: int) -> list[np.ndarray]:
    """The `frames` in `count` equal parts, by cuts across the longer side."""
    if count == 1:
        return [frames]
    along = positions[frames, np.ptp(positions[frames], axis=0).argmax()]
    ordered, half = frames[np.argsort(along, kind="stable")], count // 2
    first, second = np.split(ordered, [len(frames) * half // count])
    return _divided(positions, first, half) + _divided(positions, second, count - half)


def _around(positions: np.ndarray, core: np.ndarray, used: np.ndarray, size: int) -> np.ndarray:
    """The frames of the `core`, and as many of the nearest `used` ones as make up the `size`."""
    low, high = positions[core].min(axis=0), positions[core].max(axis=0)
    distances = np.maximum(low - positions, positions - high).max(axis=1)
    distances[core] = -np.inf
    return np.sort(used[np.argsort(distances[used], kind="stable")[:size]])
