"""The compiled kernels again, as batched operations on PyTorch tensors."""

import numpy as np

from phaseless.backend import Array, like, namespace, power, to_numpy, zeros

_LASSO_CHECK_EVERY, _MOST_LASSO_STEPS = 20, 400
_THRESHOLD = 1 / 3  # the lasso's penalty over the stiffness of its splitting
_RELAXATION = 1.7  # overshooting speeds it up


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


def lasso(gram: Array, correlations: Array, penalty: float, accuracy: float) -> Array:
    """By the alternating direction method of multipliers, which coherent atoms do not slow.

    In units of the threshold, a `target` splits into the `dual`, its nearest point in the unit
    disc, and the codes. The next target is linear in the two, so a step takes five calls.
    """
    xp, stiffness = namespace(gram), float(penalty) / _THRESHOLD
    identity = xp.eye(len(gram), dtype=gram.dtype, device=gram.device)
    # On the host, since Apple's device inverts only real matrices.
    inverse = like(np.linalg.inv(to_numpy(gram + stiffness * identity)), gram)
    fixed = correlations @ inverse * (_RELAXATION / _THRESHOLD)
    by_target = _RELAXATION * stiffness * inverse + (1 - _RELAXATION) * identity
    by_dual = _RELAXATION * (identity - 2 * stiffness * inverse)
    slack = float(accuracy) / _THRESHOLD * abs(correlations).max()
    target = dual = 0 * correlations
    for step in range(1, _MOST_LASSO_STEPS + 1):
        last_target, last_dual = target, dual
        target = fixed.addmm(target, by_target).addmm_(dual, by_dual)
        dual = target / abs(target).clip(min=1)
        if step % _LASSO_CHECK_EVERY == 0:
            move = (target - dual) - (last_target - last_dual)
            if abs(move).max() < slack / 4:
                break
    return _THRESHOLD * (target - dual)


def shrink_sum(codes: Array, pull: Array, threshold: float) -> Array:
    codes += pull
    return codes - codes.clip(-float(threshold), float(threshold))


def norms(codes: Array) -> tuple[float, int]:
    return float(abs(codes).sum()), int(codes.count_nonzero())


def accumulate(usage: Array, evidence: Array, memory: float, codes: Array, signals: Array) -> None:
    usage.addmm_(codes.conj().T, codes, beta=float(memory))
    evidence.addmm_(codes.conj().T, signals, beta=float(memory))


def settle(atoms: Array, usage: Array, first: int, pull: Array) -> float:
    """Each pass moves all atoms at once, knowing how the earlier ones moved in the pass before."""
    xp = namespace(atoms)
    block = usage[:, first : first + len(atoms)]
    inverse, earlier = 1 / block.diagonal().real.clip(min=1e-20)[:, None], xp.tril(block, k=-1)
    alone, earlier, back = atoms + pull * inverse, earlier * inverse, -atoms
    steps = 0 * atoms
    for _ in range(12):
        moved = alone.addmm(earlier, steps, alpha=-1)
        steps = back.addcdiv(moved, xp.linalg.vector_norm(moved, axis=1, keepdims=True).clip(min=1))
    atoms += steps
    return xp.linalg.vector_norm(steps, axis=1).max()
