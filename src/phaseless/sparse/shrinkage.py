"""The lasso, by coordinate descent on a working set of atoms."""

import numpy as np
import scipy.sparse

from phaseless.backend import Array, inlined, kernel, own_threads, parallel_map, single
from phaseless.errors import InputError

from .atoms import as_rows, finite, squared, strongest

_BLOCK_SIGNALS = 256
# Atoms that join the working set in one round. More would mostly be near twins that leave again.
_NEWCOMERS = 8
_MAX_ROUNDS = 2000
_MAX_SWEEPS = 20


def lasso_rows(atoms: Array, gram: Array, signals: Array, penalty: float, accuracy: float) -> Array:
    """Dense lasso codes, for atoms and signals in rows and ``gram = atoms @ atomsᴴ``."""
    return _descend(gram, signals @ atoms.conj().T, np.float32(penalty), np.float32(accuracy))


@own_threads()
def lasso(
    dictionary: Array, signals: Array, penalty: float, accuracy: float = 1e-5
) -> scipy.sparse.csc_array:
    """Minimise ``½‖signal − dictionary @ code‖² + penalty·‖code‖₁`` for each signal.

    Parameters
    ----------
    dictionary : (length, atoms) array
        Real or complex. The norm of a complex code is the sum of its moduli.
    signals : (length, N) array
    penalty : float
        The weight λ of sparsity.
    accuracy : float
        How far the conditions for a minimum may be missed, as a share of a signal's largest
        correlation with an atom.

    Returns
    -------
    (atoms, N) sparse array
    """
    atoms, signals = as_rows(dictionary, signals)
    if not penalty >= 0:
        raise InputError(f"The penalty must not be negative, but is {penalty}.")
    gram = atoms @ atoms.conj().T

    def work(first: int) -> scipy.sparse.csr_array:
        block = finite(single(signals[first : first + _BLOCK_SIGNALS], atoms), "signals")
        return scipy.sparse.csr_array(lasso_rows(atoms, gram, block, penalty, accuracy))

    blocks = parallel_map(work, range(0, len(signals), _BLOCK_SIGNALS))
    return scipy.sparse.vstack(list(blocks), format="csr").T


@kernel
def _descend(gram: Array, correlations: Array, penalty: float, accuracy: float) -> Array:
    count, atoms = correlations.shape
    codes = np.zeros((count, atoms), gram.dtype)
    left = np.empty(atoms, gram.dtype)  # each atom's correlation with the residual
    scores = np.empty(atoms, np.float32)
    working = np.empty(atoms, np.int64)
    scratch = np.empty((atoms + 2, atoms), gram.dtype)

    for n in range(count):
        code, size, slack, settled = codes[n], 0, np.float32(0), True
        for turn in range(_MAX_ROUNDS):
            for k in range(atoms):
                left[k] = correlations[n, k]
            kept = 0
            for i in range(size):
                weight, row = code[working[i]], gram[working[i]]
                if weight != 0:
                    working[kept] = working[i]
                    kept += 1
                    for k in range(atoms):
                        left[k] -= weight * row[k]
            for k in range(atoms):
                scores[k] = squared(left[k])
            if turn == 0:
                slack = accuracy * np.sqrt(scores[strongest(scores)])
            for i in range(kept):
                scores[working[i]] = 0

            size = kept
            while size < kept + _NEWCOMERS:
                best = strongest(scores)
                if scores[best] <= (penalty + slack) ** 2:
                    break
                working[size], scores[best] = best, 0
                size += 1
            if settled and size == kept:
                break
            # While atoms still join, a rough solution is enough to find the next ones.
            sweeps = _MAX_SWEEPS if size == kept else 2
            settled = _sweep(gram, working[:size], code, left, penalty, slack, sweeps, scratch)
    return codes


@inlined
def _sweep(
    gram: Array,
    working: Array,
    code: Array,
    correlations: Array,
    penalty: float,
    slack: float,
    sweeps: int,
    scratch: Array,
) -> bool:
    """Minimise over each working atom in turn; say whether the weights came to rest."""
    size = len(working)
    weights, left, small_gram = scratch[0], scratch[1], scratch[2:]
    for i in range(size):
        weights[i], left[i] = code[working[i]], correlations[working[i]]
        for j in range(size):
            small_gram[i, j] = gram[working[i], working[j]]

    settled = False
    for _ in range(sweeps):
        settled = True
        for i in range(size):
            row = small_gram[i]
            curvature = row[i].real
            pull = left[i] + weights[i] * curvature
            shrink = max(np.float32(1) - penalty / np.sqrt(squared(pull)), np.float32(0))
            step = pull * (shrink / curvature) - weights[i] if pull != 0 else -weights[i]
            if step != 0:
                weights[i] += step
                settled &= squared(step * curvature) <= slack * slack
                for j in range(size):
                    left[j] -= step * row[j]
        if settled:
            break
    for i in range(size):
        code[working[i]] = weights[i]
    return settled
