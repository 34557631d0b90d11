"""Online dictionary learning (Mairal et al. 2009; Algorithm 2 of the DLPR paper)."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy.linalg.blas import cherk

from phaseless.backend import (
    Array,
    kernel,
    namespace,
    own_threads,
    parallel_map,
    single,
    to_numpy,
)
from phaseless.errors import InputError

from .atoms import as_rows, finite, squared
from .shrinkage import lasso_rows

# The statistics start as if each atom had been seen with this weight, which anchors unused ones.
_ANCHOR = 1e-3
_LASSO_ACCURACY = 1e-3
_LASSO_BLOCK = 32
_SWEEP_BLOCK = 32
_SETTLED = 1e-3


def cosine_dictionary(length: int, atoms: int) -> np.ndarray:
    """``(length, atoms)`` cosines of unit norm; all but the first, a constant, have zero mean."""
    cosines = np.cos(np.pi / atoms * np.outer(np.arange(atoms), np.arange(length)))
    cosines[1:] -= cosines[1:].mean(axis=1, keepdims=True)
    return unit_rows(single(cosines)).T


def unit_rows(rows: Array) -> Array:
    """Each row scaled to unit norm. Rows of zeros stay."""
    xp = namespace(rows)
    norms = xp.linalg.vector_norm(rows, axis=1, keepdims=True)
    return rows * (1 / xp.where(norms > 0, norms, 1.0))


def learn_online(
    atoms: np.ndarray, batches: Iterable[Array], penalty: float, sweeps: int = 1
) -> np.ndarray:
    """Fit `atoms` to a stream of batches of signals. Both are rows; the new atoms have unit norm.

    Each batch is coded by the lasso and joins two running sums, codesᴴ·codes and codesᴴ·signals,
    from which the atoms are updated. The steps are small and sequential, so they run on the host.
    """
    atoms = atoms.copy()
    usage, evidence = _ANCHOR * np.eye(len(atoms), dtype=atoms.dtype), _ANCHOR * atoms
    for number, signals in enumerate(map(to_numpy, batches), start=1):
        code = partial(lasso_rows, atoms, _gram(atoms), penalty=penalty, accuracy=_LASSO_ACCURACY)
        blocks = [signals[n : n + _LASSO_BLOCK] for n in range(0, len(signals), _LASSO_BLOCK)]
        codes = np.concatenate(list(parallel_map(code, blocks)))
        memory = (1 - 1 / number) ** 2 if number > 1 else 1.0
        _accumulate(usage, evidence, np.float32(memory), codes, signals)
        for _ in range(sweeps):
            if sweep_atoms(atoms, usage, evidence) < _SETTLED:
                break
    return unit_rows(atoms)


def sweep_atoms(atoms: Array, usage: Array, evidence: Array) -> float:
    """Move each atom in turn to its best place in the unit ball; return the longest move."""
    moves = []
    for first in range(0, len(atoms), _SWEEP_BLOCK):
        block = slice(first, first + _SWEEP_BLOCK)
        # One matrix product serves the block; the kernel adds what its atoms do to each other.
        pull = evidence[block] - usage[block] @ atoms
        moves.append(_settle(atoms[block], usage[block], first, pull))
    return max(map(float, moves))


@own_threads()
def learn_dictionary(
    signals: Array,
    atoms: int | Array = 256,
    *,
    penalty: float = 0.11,
    batches: int = 500,
    batch_size: int = 64,
    normalize: bool = True,
    seed: int = 0,
) -> np.ndarray:
    """Learn a dictionary in which `signals` are sparse.

    Parameters
    ----------
    signals : (length, N) array
        Real or complex.
    atoms : int or (length, atoms) array
        The number of atoms, which then start as randomly chosen signals, or a dictionary to
        start from.
    penalty : float
        The lasso's weight of sparsity.
    batches, batch_size : int
        How many random batches to learn from, and the signals in each.
    normalize : bool
        Scale each signal to unit norm, so that `penalty` does not depend on their units.
    seed : int

    Returns
    -------
    (length, atoms) array
        Atoms of unit norm.
    """
    rng = np.random.default_rng(seed)
    signals = finite(to_numpy(signals), "signals")
    if signals.ndim != 2 or not signals.any():
        raise InputError("The signals must be a (length, N) array that is not all zero.")
    if min(batches, batch_size) < 1 or not penalty >= 0:
        raise InputError("batches and batch_size must be positive, and penalty not negative.")
    if isinstance(atoms, int | np.integer):
        if atoms < 1:
            raise InputError(f"A dictionary needs at least one atom, not {atoms}.")
        nonzero = np.flatnonzero(signals.any(axis=0))
        chosen = unit_rows(
            single(signals.T[rng.choice(nonzero, atoms, replace=bool(len(nonzero) < atoms))])
        )
        # The jitter parts atoms that start from equal signals.
        atoms = (chosen + 0.1 * unit_rows(rng.standard_normal(chosen.shape))).T
    start, rows = as_rows(atoms, signals)

    def draw() -> np.ndarray:
        batch = single(rows[rng.integers(len(rows), size=batch_size)], start)
        return unit_rows(batch) if normalize else batch

    return learn_online(unit_rows(start), (draw() for _ in range(batches)), penalty).T


def _gram(atoms: Array) -> Array:
    """``atoms @ atomsᴴ``. NumPy sees the symmetry, and halves the work, only for real ones."""
    if not np.iscomplexobj(atoms):
        return atoms @ atoms.T
    return _mirrored(cherk(1, atoms.T, trans=2).T)


@kernel
def _mirrored(lower: Array) -> Array:
    for row in range(len(lower)):
        for column in range(row + 1, len(lower)):
            lower[row, column] = lower[column, row].conjugate()
    return lower


@kernel
def _accumulate(usage: Array, evidence: Array, memory: float, codes: Array, signals: Array) -> None:
    """Fade the running sums and add a batch. Codes are sparse, so this beats a matrix product."""
    for sums in (usage.reshape(-1), evidence.reshape(-1)):
        for k in range(len(sums)):
            sums[k] *= memory
    for n in range(len(codes)):
        code, signal = codes[n], signals[n]
        for k in range(len(code)):
            if code[k] != 0:
                weight, used, seen = code[k].conjugate(), usage[k], evidence[k]
                for j in range(len(code)):
                    used[j] += weight * code[j]
                for j in range(len(signal)):
                    seen[j] += weight * signal[j]


@kernel
def _settle(atoms: Array, usage: Array, first: int, pull: Array) -> float:
    count, length = atoms.shape
    step = np.empty(length, atoms.dtype)
    longest = np.float32(0)
    for k in range(count):
        atom, weight = atoms[k], usage[k, first + k].real
        if weight < 1e-20:
            continue
        energy, distance = np.float32(0), np.float32(0)
        for j in range(length):
            step[j] = atom[j] + pull[k, j] * (np.float32(1) / weight)
            energy += squared(step[j])
        shrink = np.float32(1) / np.sqrt(max(energy, np.float32(1)))
        for j in range(length):
            step[j] = step[j] * shrink - atom[j]
            atom[j] += step[j]
            distance += squared(step[j])
        longest = max(longest, distance)
        for later in range(k + 1, count):
            shared, target = usage[later, first + k], pull[later]
            if shared != 0:
                for j in range(length):
                    target[j] -= shared * step[j]
    return np.sqrt(longest)
