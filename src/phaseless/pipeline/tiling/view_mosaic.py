"""The fields of a view's tiles, matched where they overlap and then blended."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from phaseless.backend import phasor, single

Window = tuple[slice, slice]

_BLOCK = 8  # pixels, over which two tiles' difference is averaged
_RIGID = 1e4  # pixels; a stiffness that leaves a tile no tilt


@dataclass(eq=False)
class _Tile:
    window: Window
    field: np.ndarray
    ramps: list[np.ndarray]
    """Its weight is their outer product."""
    plane: np.ndarray
    """The phase that is added to it: at the view's corner, and for a pixel down and across."""
    stiffness: float
    """The root of a prior's precision for those slopes, over a seam's."""
    gain: float = 0.0
    """The logarithm of the factor on its amplitude."""
    seams: list["_Seam"] = dataclasses.field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Seam:
    other: _Tile
    places: np.ndarray
    """For each block of the overlap: 1, its row and its column."""
    products: np.ndarray
    """The other's field times the conjugate of this one's, weighted by both."""
    gain: float

    def lacking(self, tile: _Tile) -> np.ndarray:
        """The `products` once both have their planes."""
        return np.asarray(self.products * phasor(self.places @ (self.other.plane - tile.plane)))


class ViewMosaic:
    def __init__(self, shape: tuple[int, ...], margin: int) -> None:
        """Tiles overlap by twice the `margin`."""
        self._shape, self._margin = shape, margin
        self._tiles: list[_Tile] = []

    def add(self, window: Window, image: np.ndarray, tilt: float = 0.0) -> None:
        """The tile may lack a tilt, which varies its phase by `tilt` times that phase's error."""
        ramps = [self._ramp(part, n) for part, n in zip(window, self._shape, strict=True)]
        stiffness = max(image.shape) / 12**0.5 / tilt if tilt else _RIGID
        tile = _Tile(window, single(image, 1j), ramps, np.zeros(3), stiffness)
        for other in self._tiles:
            _link(tile, other)
        self._tiles.append(tile)
        tile.plane[0] = np.angle(sum(seam.lacking(tile).sum() for seam in tile.seams))

    def joined(self) -> list[float]:
        """Spread the differences over all seams, and return the RMS phase that is left at each."""
        for _ in range(2):  # the first step may leave a few differences wrapped
            for tile, (*plane, gain) in zip(self._tiles, _corrections(self._tiles), strict=True):
                tile.plane, tile.gain = tile.plane + plane, tile.gain + gain
        left = (seam.lacking(tile) for tile in self._tiles for seam in tile.seams)
        return [float(np.average(np.angle(one) ** 2, weights=abs(one))) ** 0.5 for one in left]

    @property
    def middles(self) -> np.ndarray:
        return np.array([middle_of(one.window) for one in self._tiles])

    @property
    def slopes(self) -> np.ndarray:
        """Those that were added to each tile's phase."""
        return np.array([one.plane[1:] for one in self._tiles])

    @property
    def field(self) -> np.ndarray:
        total, weight = np.zeros(self._shape, np.complex64), np.zeros(self._shape, np.float32)
        for tile in self._tiles:
            down, across = (
                single(ramp * phasor(slope * np.arange(part.start, part.stop)))
                for ramp, slope, part in zip(tile.ramps, tile.plane[1:], tile.window, strict=True)
            )
            factor = complex(np.exp(tile.gain + 1j * tile.plane[0]))
            total[tile.window] += np.outer(factor * down, across) * tile.field
            weight[tile.window] += np.outer(*tile.ramps)
        total /= weight.clip(min=1e-30)
        return total

    def _ramp(self, part: slice, length: int) -> np.ndarray:
        """Next to nothing in the outer half of the margin, where much of the light is lost."""
        places = np.arange(part.start, part.stop) + 0.5
        first, last = part.start or -np.inf, part.stop if part.stop < length else np.inf
        depth = np.minimum(places - first, last - places) / self._margin - 0.5
        return single(np.sin(np.pi / 2 * depth.clip(0.01, 1)) ** 2)


def _corrections(tiles: list[_Tile]) -> np.ndarray:
    """Of each tile's plane and gain, by least squares.

    A seam's errors are slow, so a whole side counts as one measurement.
    """
    normal, pulls = np.zeros((len(tiles), 4, len(tiles), 4)), np.zeros((len(tiles), 4))
    most = max((abs(seam.products).sum() for one in tiles for seam in one.seams), default=1.0)
    for own, tile in enumerate(tiles):
        prior = np.array([1e-9, tile.stiffness**2, tile.stiffness**2, 1e-9])
        normal[own, :, own], pulls[own, 1:3] = np.diag(prior), -prior[1:3] * tile.plane[1:]
        for seam in tile.seams:
            weighted = seam.places.T * abs(seam.products).ravel() / most
            block = block_diag(weighted @ seam.places, share := weighted[0].sum())
            normal[own, :, own] += block
            normal[own, :, tiles.index(seam.other)] -= block
            pulls[own, :3] += weighted @ np.angle(seam.lacking(tile))
            pulls[own, 3] += share * (seam.gain + seam.other.gain - tile.gain)
    return np.linalg.solve(normal.reshape(pulls.size, -1), pulls.ravel()).reshape(-1, 4)


def middle_of(window: Window) -> np.ndarray:
    return np.array([(part.start + part.stop) / 2 for part in window])


def _link(tile: _Tile, other: _Tile) -> None:
    """If they overlap, give each a seam with the other."""
    pairs = zip(tile.window, other.window, strict=True)
    ends = np.array([(max(one.start, two.start), min(one.stop, two.stop)) for one, two in pairs])
    corner, blocks = ends[:, 0], (ends[:, 1] - ends[:, 0]) // _BLOCK
    if blocks.min() < 2:
        return

    def shared(one: _Tile) -> tuple[np.ndarray, np.ndarray]:
        first = corner - [part.start for part in one.window]
        rows, columns = map(slice, first, first + _BLOCK * blocks)
        return one.field[rows, columns], np.outer(one.ramps[0][rows], one.ramps[1][columns])

    def in_blocks(image: np.ndarray) -> np.ndarray:
        return np.asarray(image.reshape(blocks[0], _BLOCK, blocks[1], _BLOCK).mean(axis=(1, 3)))

    (own, own_weight), (theirs, their_weight) = shared(tile), shared(other)
    weight = own_weight * their_weight
    if not (products := in_blocks(weight * theirs * own.conj())).any():
        return
    pixels = np.indices(weight.shape) + corner[:, None, None]
    middles = (in_blocks(weight * one).ravel() / in_blocks(weight).ravel() for one in pixels)
    places = np.column_stack([np.ones(products.size), *middles])
    gain = float(np.log(np.sum(weight * abs(theirs) ** 2) / np.sum(weight * abs(own) ** 2))) / 2
    tile.seams.append(_Seam(other, places, products.ravel(), gain))
    other.seams.append(_Seam(tile, places, products.ravel().conj(), -gain))
