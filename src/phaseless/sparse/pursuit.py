"""Orthogonal matching pursuit (Algorithm 1 of the DLPR paper) for many signals at once."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse

from phaseless.backend import Array, inlined, is_numpy, kernel, own_threads, parallel_map, single
from phaseless.errors import InputError

from . import twins
from .atoms import as_rows, finite, squared, strongest

_BLOCK_SIGNALS = 2048
# An atom with less than this share of its energy outside the chosen ones adds only rounding.
_DEPENDENT = 1e-5
# Nor does one that would explain less than this share of the signal's energy.
_NEGLIGIBLE = 1e-12
# A residual under this share of the energy that it was subtracted from is mostly rounding.
_CANCELLED = 1e-4


class Codes(NamedTuple):
    """Signal n is the sum of ``weights[n, i] * atoms[indices[n, i]]`` over ``i < counts[n]``."""

    indices: Array
    weights: Array
    counts: Array


class Pursuit:
    """Codes signals over fixed atoms of unit norm. Atoms and signals are rows.

    Correlations are kept as planes, all real parts and then all imaginary parts, because loops
    over interleaved complex numbers do not vectorise.
    """

    def __init__(self, atoms: Array) -> None:
        planes = [atoms, 1j * atoms] if np.iscomplexobj(atoms) else [atoms]
        self._analysis = np.concatenate(planes).view(np.float32).T
        self._gram = atoms.view(np.float32) @ self._analysis

    def code(self, signals: Array, max_atoms: int, tolerance: float, refit: bool = False) -> Codes:
        """Take at least one atom, then more until the squared residual is within `tolerance`."""
        parts = signals.view(np.float32)
        indices, weights, counts = _pursue(
            self._gram,
            self._analysis.T,
            parts @ self._analysis,
            parts,
            max_atoms,
            np.float32(tolerance),
            refit,
        )
        return Codes(indices, weights if np.iscomplexobj(signals) else weights.real, counts)


def approximator(atoms: Array, most: int, tolerance: float) -> Callable[[Array], tuple[Array, int]]:
    """A function from signals to their approximations, and the atoms that took in all."""
    if not is_numpy(atoms):
        return partial(twins.approximate, atoms, most=most, tolerance=tolerance)
    pursuit = Pursuit(atoms)

    def approximate(signals: Array) -> tuple[Array, int]:
        codes = pursuit.code(signals, most, tolerance)
        return _synthesize(atoms, *codes), int(codes.counts.sum())

    return approximate


@own_threads()
def omp(
    dictionary: Array,
    signals: Array,
    max_atoms: int | None = None,
    tolerance: float | None = None,
    *,
    order_recursive: bool = False,
) -> scipy.sparse.csc_array:
    """Approximate each signal by a few atoms, chosen greedily.

    Parameters
    ----------
    dictionary : (length, atoms) array
        Real or complex. Atoms need not have unit norm.
    signals : (length, N) array
    max_atoms : int, optional
        Stop at this many atoms.
    tolerance : float, optional
        Stop once a signal's *squared* residual is at most this. A signal that is not zero
        takes at least one atom. Give `max_atoms`, `tolerance` or both.
    order_recursive : bool
        Choose the atom that leaves the least residual after refitting, as SPAMS does. That is
        a little slower, and closer where atoms resemble each other.

    Returns
    -------
    (atoms, N) sparse array
        Codes such that ``dictionary @ codes`` approximates `signals`.

    Notes
    -----
    Each step adds the atom most correlated with the residual and refits all weights by least
    squares. The residual is never formed: one matrix product gives the first correlations, and
    the Gram matrix updates them.
    """
    atoms, signals = as_rows(dictionary, signals)
    if max_atoms is None and tolerance is None:
        raise InputError("Say when to stop: give max_atoms, tolerance or both.")
    if max_atoms is not None and not 1 <= max_atoms <= len(atoms):
        raise InputError(
            f"max_atoms must be from 1 to the dictionary's {len(atoms)} atoms, not {max_atoms}."
        )
    if tolerance is not None and not tolerance >= 0:
        raise InputError(f"The tolerance must not be negative, but is {tolerance}.")
    most = min(max_atoms or len(atoms), atoms.shape[1])
    norms = np.linalg.norm(atoms, axis=1)
    norms[norms == 0] = 1
    pursuit = Pursuit(atoms / norms[:, None])

    def work(first: int) -> Codes:
        block = finite(single(signals[first : first + _BLOCK_SIGNALS], atoms), "signals")
        indices, weights, counts = pursuit.code(block, most, tolerance or -1.0, order_recursive)
        used = np.arange(most) < counts[:, None]
        indices = indices[used]
        return Codes(indices, weights[used] / norms[indices], counts)

    blocks = parallel_map(work, range(0, len(signals), _BLOCK_SIGNALS))
    indices, weights, counts = map(np.concatenate, zip(*blocks, strict=True))
    starts = np.concatenate([[0], np.cumsum(counts)])
    return scipy.sparse.csc_array((weights, indices, starts), shape=(len(atoms), len(signals)))


@kernel
def _pursue(
    gram: Array,
    planes: Array,
    correlations: Array,
    signals: Array,
    most: int,
    tolerance: float,
    refit: bool,
) -> tuple[Array, Array, Array]:
    count, (atoms, width) = len(signals), gram.shape
    indices = np.zeros((count, most), np.int32)
    weights = np.zeros((count, most), np.complex64)
    counts = np.zeros(count, np.int32)
    # Row i: the correlation of every atom with the i-th chosen one, once that is made orthogonal
    # to those before it. `lengths` holds the squared length that this leaves it.
    basis = np.empty((most, width), np.float32)
    lengths = np.empty(most, np.float32)
    shared = np.empty((most, most), np.complex64)  # how much of basis vector j is in atom i
    scores = np.empty(atoms, np.float32)
    novelty = np.empty(atoms, np.float32)  # each atom's energy outside the chosen ones

    for n in range(count):
        energy = np.float32(0)
        for i in range(signals.shape[1]):
            energy += signals[n, i] * signals[n, i]
        residual, last_exact, taken = energy, energy, 0
        if refit:
            novelty[:] = 1

        while True:
            _score(scores, correlations, n)
            if refit:
                for k in range(atoms):
                    scores[k] = scores[k] / novelty[k] if novelty[k] > 10 * _DEPENDENT else 0
            best = strongest(scores)
            outside = np.float32(1)
            for i in range(taken):
                overlap = _entry(basis, i, best, atoms)
                shared[taken, i] = overlap.conjugate() * (np.float32(1) / lengths[i])
                outside -= squared(overlap) / lengths[i]
            if outside < _DEPENDENT or scores[best] <= _NEGLIGIBLE * energy:
                break
            weight = _entry(correlations, n, best, atoms) * (np.float32(1) / outside)
            indices[n, taken], weights[n, taken], lengths[taken] = best, weight, outside
            residual -= squared(weight) * outside
            new, taken = taken, taken + 1
            if taken == most:
                break
            if max(residual, tolerance) < _CANCELLED * last_exact and tolerance > 0:
                found = _substituted(weights[n, :taken].copy(), shared)
                residual = last_exact = _residual(signals[n], planes, indices[n], found, atoms)
            if residual <= tolerance:
                break

            for k in range(width):
                basis[new, k] = gram[best, k]
            for i in range(new):
                _subtract(basis, new, shared[new, i], basis, i, atoms)
            _subtract(correlations, n, weight, basis, new, atoms)
            if refit:
                _score(scores, basis, new)
                for k in range(atoms):
                    novelty[k] -= scores[k] / outside

        _substituted(weights[n, :taken], shared)
        counts[n] = taken
    return indices, weights, counts


@inlined
def _substituted(weights: Array, shared: Array) -> Array:
    """Weights of the orthogonal basis, turned in place into weights of the atoms."""
    for i in range(len(weights) - 2, -1, -1):
        for j in range(i + 1, len(weights)):
            weights[i] -= shared[j, i] * weights[j]
    return weights


@inlined
def _residual(signal: Array, planes: Array, indices: Array, weights: Array, atoms: int) -> Array:
    left = signal.astype(np.float64)
    for i in range(len(weights)):
        left -= np.float64(weights[i].real) * planes[indices[i]]
        if len(planes) > atoms:
            left -= np.float64(weights[i].imag) * planes[atoms + indices[i]]
    return np.float32(np.sum(left * left))


@inlined
def _entry(planes: Array, row: int, atom: int, atoms: int) -> np.complex64:
    imaginary = planes[row, atoms + atom] if planes.shape[1] > atoms else np.float32(0)
    return np.complex64(complex(planes[row, atom], imaginary))


@inlined
def _score(scores: Array, planes: Array, row: int) -> None:
    atoms = np.uint64(len(scores))  # unsigned indices need no check for negative ones
    if planes.shape[1] == len(scores):
        for k in range(atoms):
            scores[k] = planes[row, k] ** 2
    else:
        for k in range(atoms):
            scores[k] = planes[row, k] ** 2 + planes[row, atoms + k] ** 2


@inlined
def _subtract(target: Array, to: int, factor: complex, source: Array, row: int, atoms: int) -> None:
    """``target[to] -= factor * source[row]``, in one or two planes."""
    half = np.uint64(atoms)
    if target.shape[1] == atoms:
        for k in range(half):
            target[to, k] -= factor.real * source[row, k]
    else:
        for k in range(half):
            real, imaginary = source[row, k], source[row, half + k]
            target[to, k] -= factor.real * real - factor.imag * imaginary
            target[to, half + k] -= factor.real * imaginary + factor.imag * real


@kernel
def _synthesize(atoms: Array, indices: Array, weights: Array, counts: Array) -> Array:
    signals = np.zeros((len(counts), atoms.shape[1]), atoms.dtype)
    for n in range(len(counts)):
        signal = signals[n]
        for i in range(counts[n]):
            atom, weight = atoms[indices[n, i]], weights[n, i]
            for j in range(len(signal)):
                signal[j] += weight * atom[j]
    return signals
