"""Iterative soft thresholding for the real lasso, as matrix products alone."""

import numpy as np

from phaseless.backend import Array, like, to_numpy


def soft_threshold(values: Array, threshold: float) -> Array:
    """Move each real value towards zero by `threshold`, but not past it."""
    return values - values.clip(-threshold, threshold)


class Ista:
    """Improves codes over fixed real atoms. Atoms, signals and codes are rows.

    A step descends ``½‖signal − code @ atoms‖²`` and thresholds for ``penalty·‖code‖₁``. Its length
    is the inverse of the largest curvature, so the sum of the two never rises.
    """

    def __init__(self, atoms: Array, penalty: float) -> None:
        step = 1 / float(np.linalg.eigvalsh(to_numpy(atoms.T @ atoms))[-1])
        identity = like(np.eye(len(atoms), dtype=np.float32), atoms)
        self._analysis = step * atoms.T
        self._recurrence = identity - atoms @ self._analysis
        self._threshold = step * penalty

    def improve(self, codes: Array, signals: Array, steps: int) -> Array:
        """The codes that `steps` steps make of `codes`."""
        pull = signals @ self._analysis
        for _ in range(steps):
            codes = codes @ self._recurrence
            codes += pull
            codes = soft_threshold(codes, self._threshold)
        return codes
