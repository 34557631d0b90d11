"""The results of a long scan's tiles, laid on one another where they share frames."""

import numpy as np

from phaseless.backend import Array, blur, fft2, ifft2, power, single, to_numpy
from phaseless.instruments import Ptychography
from phaseless.records import Result
from phaseless.solvers.uncertainty import DETAIL
from phaseless.stages import shift_ramps

_SHARED = 0.3  # of a tile's usual light, which a pixel needs from both sides to be compared


class Mosaic:
    """The field so far, and each frame's position and brightness."""

    def __init__(self, optics: Ptychography) -> None:
        self.positions = optics.places
        self.brightness = np.ones(len(self.positions))
        self.seams: list[float] = []
        """For each tile, the RMS of the slow phase by which it differs from those before it."""
        self.mismatches: list[float] = []
        """The same for the positions that they share, in pixels."""
        self._is_placed = np.zeros(len(self.positions), bool)
        self._sum = np.zeros(optics.field_shape, np.complex64)
        self._weight = np.zeros(optics.field_shape, np.float32)

    @property
    def field(self) -> np.ndarray:
        return np.asarray(self._sum / self._weight.clip(min=1e-30))

    def add(self, frames: np.ndarray, tile: Result) -> None:
        """Each pixel is the mean over the tiles, weighted by the square of their light."""
        offset = self._place(frames, tile)
        corner, field = np.rint(offset).astype(int), single(to_numpy(tile.field), 1j)
        if abs(offset - corner).max() > 0.01:
            field = ifft2(fft2(field) * shift_ramps(field.shape, (offset - corner)[None], field)[0])
        light = tile.optics.coverage
        weight = (light * (light.sum() / power(light).sum())) ** 2
        here, there = _overlap(corner, field.shape, self._sum.shape)
        self._sum[here] += weight[there] * self._matched(field[there], weight[there], here)
        self._weight[here] += weight[there]

    def _place(self, frames: np.ndarray, tile: Result) -> np.ndarray:
        """Take the new frames' positions and brightness, and return the tile's corner."""
        is_shared = self._is_placed[frames]
        offsets = self.positions[frames] - tile.optics.positions
        brightness = np.ones(len(frames)) if tile.brightness is None else tile.brightness
        offset = offsets.mean(axis=0)
        if is_shared.any():
            offset = offsets[is_shared].mean(axis=0)
            self.mismatches.append(float(offsets[is_shared].var(axis=0).sum()) ** 0.5)
            brightness = brightness * np.median((self.brightness[frames] / brightness)[is_shared])
        new = frames[~is_shared]
        moves = (offset - offsets).round(6)  # so that positions which stay do so to the last bit
        self.positions[new] += moves[~is_shared]
        self.brightness[new], self._is_placed[new] = brightness[~is_shared], True
        return np.asarray(offset)

    def _matched(self, field: np.ndarray, weight: np.ndarray, here: tuple[slice, ...]) -> Array:
        """A tile's `field` at the scale and the constant phase of the mosaic where they overlap."""
        earlier = self._sum[here] / self._weight[here].clip(min=1e-30)
        both = np.minimum(weight, self._weight[here])
        products = both * earlier * field.conj()
        if not products[is_shared := both > _SHARED**2].any():
            return field
        turn = np.exp(1j * np.angle(products.sum()))
        products /= turn
        slow = np.angle(blur(products, DETAIL))[is_shared]
        self.seams.append(float(np.average(slow**2, weights=abs(products[is_shared]))) ** 0.5)
        return field * turn * (np.sum(both * power(earlier)) / np.sum(both * power(field))) ** 0.5


def _overlap(
    corner: np.ndarray, shape: tuple[int, ...], whole: tuple[int, ...]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """What an image of that `shape` and `corner` covers of the `whole`, and that part of it."""
    first, last = corner.clip(0, whole), (corner + shape).clip(0, whole)
    return tuple(map(slice, first, last)), tuple(map(slice, first - corner, last - corner))
