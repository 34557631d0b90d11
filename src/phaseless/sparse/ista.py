"""Iterative soft thresholding for the real lasso, as matrix products alone."""

import numpy as np

from phaseless.backend import Array, like, to_numpy


class Ista:
    """Improves codes over fixed real atoms. Atoms, signals and codes are rows.

    A step descends ``½‖signal − code @ atoms‖²`` and thresholds for ``penalty·‖code‖₁``. Its length
    is the inverse of the largest curvature, so the sum of the two never rises.
    """

    def __init__(self, atoms: Array) -> None:
        self._step = 1 / float(np.linalg.eigvalsh(to_numpy(atoms.T @ atoms))[-1])
        identity = like(np.eye(len(atoms), dtype=np.float32), atoms)
        self._analysis = self._step * atoms.T
        self._recurrence = identity - atoms @ self._analysis

    def improve(self, codes: Array, signals: Array, penalty: float, steps: int) -> Array:
        """The codes that `steps` steps make of `codes`."""
        pull, threshold = signals @ self._analysis, self._step * penalty
        for _ in range(steps):
            codes = codes @ self._recurrence
            codes += pull
            codes -= codes.clip(-threshold, threshold)
        return codes
