"""Cut an image into patches and put patches back together, a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt
from typing import Self

import numpy as np

from phaseless.backend import (
    Array,
    is_numpy,
    kernel,
    parallel_map,
    resident,
    single,
    tensor_twin,
    to_numpy,
    zeros,
)
from phaseless.errors import InputError

from . import twins

# With a few hundred atoms, this many patches and their correlations stay in a core's cache.
_BLOCK_PATCHES = 1024
_TENSOR_BLOCK_PATCHES = 1 << 16


def check_patch_fits(shape: tuple[int, ...], size: int) -> None:
    """Refuse an image that cannot hold one patch."""
    if min(shape[-2:]) < size:
        raise InputError(
            f"The image, {shape[-2]}×{shape[-1]}, is smaller than a patch, {size}×{size}. "
            "Use a larger image, a smaller patch or a method without patches."
        )


@dataclass(frozen=True)
class PatchGrid:
    """Square patches with a top-left corner at each pair of `rows` and `columns`."""

    rows: np.ndarray
    columns: np.ndarray
    size: int

    @classmethod
    def covering(
        cls, shape: tuple[int, ...], size: int, stride: int = 1, offset: tuple[int, int] = (0, 0)
    ) -> Self:
        """Every `stride`-th patch from `offset` on, and those at the edges: no pixel is missed."""
        if len(shape) != 2:
            raise InputError(f"Patches are cut from a 2-D image, not from one of shape {shape}.")
        if not 1 <= stride <= size:
            raise InputError(f"The stride must be from 1 to the patch size {size}, not {stride}.")
        check_patch_fits(shape, size)
        rows, columns = (
            np.union1d(np.arange(first % stride, length - size, stride), [0, length - size])
            for length, first in zip(shape, offset, strict=True)
        )
        return cls(rows, columns, size)

    def __len__(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def window(self) -> tuple[slice, slice]:
        """The part of the image that the patches span."""
        return (
            slice(self.rows[0], self.rows[-1] + self.size),
            slice(self.columns[0], self.columns[-1] + self.size),
        )

    def blocks(self, reference: Array) -> list["PatchGrid"]:
        """The grid as tiles, of a size that suits arrays like `reference`."""
        count = _BLOCK_PATCHES if is_numpy(reference) else _TENSOR_BLOCK_PATCHES
        across = -(-len(self.columns) // (2 * isqrt(count)))
        down = min(-(-len(self) // (across * count)), len(self.rows))
        return [
            PatchGrid(rows, columns, self.size)
            for rows in np.array_split(self.rows, down)
            for columns in np.array_split(self.columns, across)
        ]

    def extract(self, image: Array) -> Array:
        """The patches of `image`, one in each row."""
        rows = np.repeat(self.rows, len(self.columns))
        return _cut(image, rows, np.tile(self.columns, len(self.rows)), self.size)

    def add_up(self, patches: Array) -> Array:
        """The sum of the patches, each in its place, over `window`: the adjoint of `extract`."""
        return _paste(patches, self.rows - self.rows[0], self.columns - self.columns[0], self.size)

    def spread(self, values: Array) -> Array:
        """`add_up` for patches that are constant, each at its one of `values`."""
        down, across = (
            resident(_cover((corners - corners[0]).tobytes(), self.size), values)
            for corners in (self.rows, self.columns)
        )
        return down @ values.reshape(len(self.rows), len(self.columns)) @ across.T

    def overlap(self) -> np.ndarray:
        """How many patches lie over each pixel of `window`."""
        down, across = (
            np.convolve(np.bincount(corners - corners[0]), np.ones(self.size)).astype(np.float32)
            for corners in (self.rows, self.columns)
        )
        return np.outer(down, across)

    def sum_blocks(
        self, reference: Array, work: Callable[["PatchGrid"], tuple[Array, ...]]
    ) -> list[Array]:
        """Run `work` on each block, in parallel, and add its tiles into images of `window`."""
        blocks, shape = self.blocks(reference), tuple(side.stop for side in self.window)
        images: list[Array] = []
        for block, tiles in zip(blocks, parallel_map(work, blocks), strict=True):
            images = images or [zeros(shape, tile) for tile in tiles]
            for image, tile in zip(images, tiles, strict=True):
                image[block.window] += tile
        return images


@lru_cache(maxsize=256)
def _cover(corners: bytes, size: int) -> np.ndarray:
    """Along one axis, a matrix that says which patches lie over which pixel. Blocks share few."""
    firsts = np.frombuffer(corners, int)
    distances = np.arange(firsts[-1] + size)[:, None] - firsts
    return single((distances >= 0) & (distances < size))


def sample_patches(image: Array, size: int, count: int, rng: np.random.Generator) -> Array:
    """`count` patches from different random places, or all if there are fewer. One in each row."""
    down, across = (length - size + 1 for length in image.shape)
    places = rng.choice(down * across, min(count, down * across), replace=False)
    rows, columns = np.divmod(np.sort(places), across)
    return _cut(image, rows, columns, size)


def extract_patches(image: Array, size: int, stride: int = 1) -> np.ndarray:
    """The `size`×`size` patches of an image, as the columns of a ``(size², N)`` array.

    They are taken in reading order, `stride` apart. Where the stride does not end at the image's
    edge, one more row or column of patches lies flush with that edge.
    """
    image = single(to_numpy(image))
    return PatchGrid.covering(image.shape, size, stride).extract(image).T


def assemble_patches(patches: Array, shape: tuple[int, int], stride: int = 1) -> np.ndarray:
    """The image of this `shape` that averages overlapping patches: undoes `extract_patches`."""
    patches = single(to_numpy(patches).T)
    grid = PatchGrid.covering(shape, isqrt(patches.shape[-1]), stride)
    if patches.shape != (len(grid), grid.size**2):
        raise InputError(
            f"An image of shape {shape} at stride {stride} needs patches of shape "
            f"{(grid.size**2, len(grid))}, not {patches.shape[::-1]}."
        )
    return grid.add_up(patches) / grid.overlap()


@tensor_twin(twins.cut)
@kernel
def _cut(image: Array, rows: Array, columns: Array, size: int) -> Array:
    patches = np.empty((len(rows), size * size), image.dtype)
    for n in range(len(rows)):
        for i in range(size):
            source, target = image[rows[n] + i, columns[n] :], patches[n, i * size :]
            for j in range(size):
                target[j] = source[j]
    return patches


@tensor_twin(twins.paste)
@kernel
def _paste(patches: Array, rows: Array, columns: Array, size: int) -> Array:
    total = np.zeros((rows[-1] + size, columns[-1] + size), patches.dtype)
    n = 0
    for row in rows:
        for column in columns:
            for i in range(size):
                source, target = patches[n, i * size :], total[row + i, column:]
                for j in range(size):
                    target[j] += source[j]
            n += 1
    return total
