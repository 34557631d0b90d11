"""Which frames of a long scan are solved together, and in what order."""

from math import ceil, prod

import numpy as np

from phaseless.backend import to_numpy
from phaseless.checks.inputs import of_shape, per_pixel
from phaseless.optics import Ptychography

from .request import Request

_PIXELS, _LEAST_FRAMES = 3 << 22, 400  # in a tile; with fewer frames most would lie at its rim
_OWN = 0.75  # of a tile's frames; the rest, about two rows all round, are its neighbours' too
_SAMPLE = 64  # frames


def tiles_of(request: Request) -> list[np.ndarray]:
    """The frames of each tile, and no tiles for a request that is solved whole.

    The first shows most of the object, and each of the others overlaps those before it.
    """
    optics, images = request.optics, (request.start, request.support, request.empty)
    if not isinstance(optics, Ptychography) or any(image is not None for image in images):
        return []
    shape, positions = optics.frames_shape, optics.positions
    size = max(_PIXELS // prod(shape[1:]), _LEAST_FRAMES)
    if len(positions) <= 2 * size or request.channels():
        return []
    frames = of_shape(to_numpy(request.intensities), shape)
    for name in ("valid", "dark", "flat"):
        if (array := getattr(request, name)) is not None:
            per_pixel(array, name, shape)

    cores = _divided(positions, np.arange(len(positions)), ceil(len(positions) / (_OWN * size)))
    left = [_around(positions, core, size) for core in cores]
    tiles = [left.pop(np.argmax([_variation(frames, tile) for tile in left]))]
    while left:
        done = np.concatenate(tiles)
        tiles.append(left.pop(np.argmax([np.isin(tile, done).sum() for tile in left])))
    return tiles


def _divided(positions: np.ndarray, frames: np.ndarray, count: int) -> list[np.ndarray]:
    """The `frames` in `count` equal parts, by cuts across the longer side."""
    if count == 1:
        return [frames]
    along = positions[frames, np.ptp(positions[frames], axis=0).argmax()]
    ordered, half = frames[np.argsort(along, kind="stable")], count // 2
    first, second = np.split(ordered, [len(frames) * half // count])
    return _divided(positions, first, half) + _divided(positions, second, count - half)


def _around(positions: np.ndarray, core: np.ndarray, size: int) -> np.ndarray:
    """The frames of the `core`, and as many of the nearest as make up the `size`."""
    low, high = positions[core].min(axis=0), positions[core].max(axis=0)
    distances = np.maximum(low - positions, positions - high).max(axis=1)
    distances[core] = -np.inf
    return np.sort(np.argsort(distances, kind="stable")[:size])


def _variation(frames: np.ndarray, tile: np.ndarray) -> float:
    """How much two of its frames usually differ. Square roots have an even noise."""
    sample = np.nan_to_num(frames[tile[:: -(-len(tile) // _SAMPLE)]].astype(float))
    return float(np.median(abs(np.diff(sample.clip(min=0) ** 0.5, axis=0)).mean(axis=(1, 2))))
