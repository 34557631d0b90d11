"""Iterative soft thresholding for the real lasso."""

import numpy as np

from phaseless.backend import Array, kernel, like, tensor_twin, to_numpy

from . import twins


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
        pull, threshold = signals @ self._analysis, np.float32(self._step * penalty)
        for _ in range(steps):
            codes = _shrink_sum(codes @ self._recurrence, pull, threshold)
        return codes


@tensor_twin(twins.shrink_sum)
@kernel
def _shrink_sum(codes: Array, pull: Array, threshold: float) -> Array:
    """Add `pull` and threshold softly, in place."""
    for n in range(len(codes)):
        code, extra = codes[n], pull[n]
        for k in range(len(code)):
            total = code[k] + extra[k]
            code[k] = total - min(max(total, -threshold), threshold)
    return codes


@tensor_twin(twins.norms)
@kernel
def norms(codes: Array) -> tuple[float, int]:
    """The sum of the codes' moduli, and how many are not zero."""
    total, used = 0.0, 0
    for weight in codes.ravel():
        total += abs(weight)
        used += weight != 0
    return total, used
