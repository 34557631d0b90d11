"""The results of a long scan's tiles, laid on one another where they share frames."""

import numpy as np

from phaseless.backend import blur, fft2, ifft2, power, single, to_numpy
from phaseless.optics import Ptychography
from phaseless.optics.propagation import shift_ramps
from phaseless.records import Result
from phaseless.solvers.uncertainty import DETAIL

_SHARED = 0.3  # of a tile's usual light, which a pixel needs from both sides to be compared


class Mosaic:
    """The field so far, and each frame's position and brightness."""

    def __init__(self, optics: Ptychography) -> None:
        self.positions = optics.places
        self.brightness = np.ones(len(self.positions))
        self.seams: list[float] = []
        """For each tile, the RMS of the slow phase by which it differs from those before it."""
        self.strays: list[float] = []
        """The same for the positions that they share, in pixels."""
        self._is_placed = np.zeros(len(self.positions), bool)
        self._sum = np.zeros(optics.field_shape, np.complex64)
        self._weight = np.zeros(optics.field_shape, np.float32)

    @property
    def field(self) -> np.ndarray:
        return np.asarray(self._sum / self._weight.clip(min=1e-30))

    def add(self, frames: np.ndarray, tile: Result) -> None:
        """Each pixel is the mean over the tiles, weighted by the square of their light."""
        shared, field = self._is_placed[frames], single(to_numpy(tile.field), 1j)
        offsets = (self.positions[frames] - tile.optics.positions)[shared | ~shared.any()]
        offset = offsets.mean(axis=0)
        corner = np.rint(offset).astype(int)
        if abs(offset - corner).max() > 0.01:
            field = ifft2(fft2(field) * shift_ramps(field.shape, (offset - corner)[None], field)[0])
        brightness = np.ones(len(frames)) if tile.brightness is None else tile.brightness
        if shared.any():
            gain = float(np.median((self.brightness[frames] / brightness)[shared]))
            brightness, field = gain * brightness, field / gain**0.5
            self.strays.append(float(np.sum((offsets - offset) ** 2, axis=1).mean()) ** 0.5)
        new = frames[~shared]
        # By the change, so that positions which stay do so to the last bit.
        self.positions[new] += (tile.optics.positions + offset - self.positions[frames])[
            ~shared
        ].round(6)
        self.brightness[new], self._is_placed[new] = brightness[~shared], True

        light = tile.optics.coverage
        weight = (light * (light.sum() / power(light).sum())) ** 2
        here, there = _overlap(corner, field.shape, self._sum.shape)
        field, weight = field[there], weight[there]
        earlier = self._sum[here] / self._weight[here].clip(min=1e-30)
        both = np.minimum(weight, self._weight[here])
        products = both * earlier * field.conj()
        turn = np.complex64(np.exp(1j * np.angle(products.sum())))
        if (is_shared := both > _SHARED**2).any():
            products /= turn
            slow = np.arctan2(blur(products.imag, DETAIL), blur(products.real, DETAIL))
            weights = abs(products)[is_shared] + 1e-30
            self.seams.append(float(np.average(slow[is_shared] ** 2, weights=weights)) ** 0.5)
        self._sum[here] += weight * turn * field
        self._weight[here] += weight


def _overlap(
    corner: np.ndarray, shape: tuple[int, ...], whole: tuple[int, ...]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """What an image of that `shape` and `corner` covers of the `whole`, and that part of it."""
    first, last = corner.clip(0, whole), (corner + shape).clip(0, whole)
    return tuple(map(slice, first, last)), tuple(map(slice, first - corner, last - corner))
