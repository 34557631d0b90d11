"""A real image's patches as codes over atoms, each improved in turn: ``E(X) ≈ DA``."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, inner, like, namespace, parallel_map, to_numpy, zeros

from .ista import Ista, norms
from .learning import sweep_atoms, unit_rows
from .patches import PatchGrid
from .pursuit import omp


class Coding(NamedTuple):
    """What the codes make of an image."""

    patch_image: Array
    """R(DA): the coded patches, averaged where they overlap."""
    distance: float
    """``‖E(X) − DA‖²``."""
    l1_norm: float
    mean_atoms: float


class PatchModel:
    """The atoms, and a code for each patch, in rows. Work goes a block of patches at a time.

    Only the codes are kept for the whole image, never its patches.
    """

    def __init__(self, grid: PatchGrid, atoms: Array, image: Array) -> None:
        self.atoms, self.blocks, self._count = atoms, grid.blocks(image), len(grid)
        self.overlap = like(grid.overlap(), image)
        least_squares = like(np.linalg.pinv(to_numpy(atoms), 1e-4), atoms)
        self.codes = [block.extract(image) @ least_squares for block in self.blocks]
        self._ista: Ista | None = None

    def shrink(self, image: Array, threshold: float, steps: int) -> Coding:
        """Improve the codes by ISTA."""
        self._ista = self._ista or Ista(self.atoms)
        return self._recode(image, partial(self._ista.improve, penalty=threshold, steps=steps))

    def pursue(self, image: Array, max_atoms: int) -> Coding:
        """Code afresh by OMP. Being greedy it can do worse, and then a patch keeps its code."""
        xp, dictionary = namespace(image), to_numpy(self.atoms).T

        def better(old: Array, patches: Array) -> Array:
            new = like(omp(dictionary, to_numpy(patches).T, max_atoms).T.toarray(), old)
            before, after = (((codes @ self.atoms - patches) ** 2).sum(1) for codes in (old, new))
            keep = (before < after) & ((old != 0).sum(1) <= max_atoms)
            return xp.where(keep[:, None], old, new)

        return self._recode(image, better)

    def refit_atoms(self, image: Array, rng: np.random.Generator) -> None:
        """One sweep of block-coordinate descent over the atoms. Unused ones are drawn afresh."""

        def moments(number: int) -> Array:
            codes, patches = self.codes[number], self.blocks[number].extract(image)
            return namespace(codes).concat([codes.T @ codes, patches.T @ codes])

        total = to_numpy(sum(parallel_map(moments, range(len(self.blocks)))))
        atoms = to_numpy(self.atoms).copy()
        usage, evidence = total[: len(atoms)], total[len(atoms) :].T
        sweep_atoms(atoms, usage, evidence)
        # An atom that ends inside the unit ball hands its length to its codes: ‖A‖₁ only falls.
        lengths = like(np.linalg.norm(atoms, axis=1), self.atoms)
        for codes in self.codes:
            codes *= lengths
        unused = usage.diagonal() == 0
        atoms[unused] = rng.standard_normal(atoms[unused].shape)
        self.atoms, self._ista = like(unit_rows(atoms), self.atoms), None

    def _recode(self, image: Array, coder: Callable[[Array, Array], Array]) -> Coding:
        """Replace the codes by ``coder(codes, patches)``, and sum up while all is in cache."""

        def work(number: int) -> tuple[Array, tuple[float, ...]]:
            block = self.blocks[number]
            patches = block.extract(image)
            codes = self.codes[number] = coder(self.codes[number], patches)
            coded = codes @ self.atoms
            patches -= coded
            return block.add_up(coded), (inner(patches, patches), *norms(codes))

        total, sums = zeros(tuple(self.overlap.shape), self.overlap), np.zeros(3)
        outcomes = parallel_map(work, range(len(self.blocks)))
        for block, (tile, terms) in zip(self.blocks, outcomes, strict=True):
            total[block.window] += tile
            sums += terms
        distance, l1_norm, used = sums.tolist()
        return Coding(total / self.overlap, distance, l1_norm, used / self._count)
