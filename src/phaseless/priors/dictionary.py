"""The prior of DLPR: every patch is a sum of a few atoms."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from scipy.special import chdtri

from phaseless.backend import Array, is_complex, like, single, to_numpy
from phaseless.errors import InputError
from phaseless.records import Saveable, storable
from phaseless.sparse.learning import unit_rows
from phaseless.sparse.patches import PatchGrid
from phaseless.sparse.pursuit import approximator


@storable
@dataclass(frozen=True, eq=False)
class Dictionary(Saveable):
    """A ``(patch², count)`` array of `atoms`, each a square patch flattened row by row."""

    atoms: Array

    def __post_init__(self) -> None:
        atoms = to_numpy(self.atoms)
        if atoms.ndim != 2 or not atoms.size or isqrt(len(atoms)) ** 2 != len(atoms):
            raise InputError(f"A dictionary must be (patch², atoms), not {atoms.shape}.")
        if not np.isfinite(atoms).all() or not atoms.any():
            raise InputError("The dictionary is all zero, or holds NaN or infinite values.")
        object.__setattr__(self, "atoms", atoms)

    def __repr__(self) -> str:
        return f"Dictionary({self.atoms.shape[1]} atoms of {self.patch}×{self.patch})"

    @property
    def patch(self) -> int:
        """The side of a patch, in pixels."""
        return isqrt(self.atoms.shape[0])

    def denoise(self, image: Array, sigma: float, quantile: float = 0.96) -> tuple[Array, float]:
        """Code all patches of an image by OMP and average them.

        A patch takes atoms until its residual is as small as noise of deviation `sigma` is with
        probability `quantile`. Returns the image and the mean number of atoms in a patch.
        """
        length, count = self.atoms.shape
        tolerance = sigma**2 / 2 * chdtri(2 * length, 1 - quantile)
        is_real = not is_complex(image)
        image = image + 0j
        atoms = like(unit_rows(single(self.atoms.T, 1j)), image)
        approximate, atoms_used = approximator(atoms, min(length, count), tolerance), []

        def work(block: PatchGrid) -> tuple[Array]:
            patches, used = approximate(block.extract(image))
            atoms_used.append(used)
            return (block.add_up(patches),)

        grid = PatchGrid.covering(image.shape, self.patch)
        (total,) = grid.sum_blocks(image, work)
        total = total.real if is_real else total
        return total / like(grid.overlap(), image), sum(atoms_used) / len(grid)
