"""The compiled kernels again, as batched operations on PyTorch tensors."""

import numpy as np

from phaseless.backend import Array, like, namespace, power, zeros


def cut(image: Array, rows: np.ndarray, columns: np.ndarray, size: int) -> Array:
    windows = image.unfold(0, size, 1).unfold(1, size, 1)
    return windows[*like(np.stack([rows, columns]), image)].reshape(len(rows), -1)


def paste(patches: Array, rows: np.ndarray, columns: np.ndarray, size: int) -> Array:
    """Rows and then columns; the patches are added where they belong, one axis at a time."""
    total = patches.reshape(len(rows), len(columns), size, size).permute(0, 2, 1, 3)
    total = total.reshape(len(rows) * size, len(columns) * size)
    for axis, corners in enumerate((rows, columns)):
        shape = list(total.shape)
        shape[axis] = corners[-1] + size
        places = like((corners[:, None] + np.arange(size)).ravel(), patches)
        total = zeros(tuple(shape), total).index_add_(axis, places, total)
    return total


def approximate(atoms: Array, signals: Array, most: int, tolerance: float) -> tuple[Array, int]:
    """Orthogonal matching pursuit. Signals drop out of the batch as they meet the tolerance."""
    xp = namespace(signals)
    residuals, taken = signals + 0, 0
    active = xp.arange(len(signals), device=signals.device)
    basis = zeros((len(signals), 0, signals.shape[1]), signals)
    for _ in range(most):
        left = residuals[active]
        atom = atoms[xp.argmax(power(left @ atoms.conj().T), axis=1)]
        atom = atom - xp.sum((basis.conj() @ atom[..., None]) * basis, axis=1)
        length = xp.linalg.vector_norm(atom, axis=1)
        atom = atom * xp.where(length > 3e-3, 1 / length, 0.0)[:, None]
        left = left - xp.linalg.vecdot(atom, left)[:, None] * atom
        residuals[active], taken = left, taken + len(active)
        (goes_on,) = xp.nonzero((xp.sum(power(left), axis=1) > tolerance) & (length > 3e-3))
        active, basis = active[goes_on], xp.concat([basis, atom[:, None]], axis=1)[goes_on]
        if not len(active):
            break
    return signals - residuals, taken


def shrink_sum(codes: Array, pull: Array, threshold: float) -> Array:
    codes += pull
    return codes - codes.clip(-float(threshold), float(threshold))


def norms(codes: Array) -> tuple[float, int]:
    return float(abs(codes).sum()), int(codes.count_nonzero())
