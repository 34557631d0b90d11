"""Compiled loops over those few Gaussians of a mixture that matter for each patch."""

from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import inlined, kernel, single

NEGLIGIBLE = 4.0
"""A Gaussian that is this many nats less likely than a patch's best one is left out."""
_CONTENDERS = 4
_DROPPED = np.float32(-1e20)


class Gaussians(NamedTuple):
    """Atoms as real rows, in which a complex atom's parts alternate. Each has an even number."""

    rows: np.ndarray
    gains: np.ndarray
    """Each atom's Wiener gain, beyond what its Gaussian has `passed`."""
    ends: np.ndarray
    """Gaussian k has the rows from ``ends[k]`` to ``ends[k + 1]``."""
    passed: np.ndarray
    """Each Gaussian's gain beside its atoms."""
    is_complex: bool

    @classmethod
    def of(
        cls, atoms: np.ndarray, groups: np.ndarray, gains: np.ndarray, passed: np.ndarray
    ) -> Self:
        """From the `atoms` in rows, in the order of their `groups`."""
        counts = np.bincount(groups, minlength=len(passed))
        odd = np.cumsum(counts)[counts % 2 == 1]
        rows, gains = (single(np.insert(one, odd, 0, axis=0)) for one in (atoms, gains))
        ends = np.append(0, np.cumsum(counts + counts % 2))
        return cls(rows.view(np.float32), gains, ends, single(passed), np.iscomplexobj(atoms))


class Sieve(NamedTuple):
    """The leading atoms of all Gaussians, which give each a rough score in one matrix product."""

    columns: np.ndarray
    """The first of every Gaussian, then the second, and so on. A complex atom has two."""
    gains: np.ndarray
    passed: np.ndarray
    odds: np.ndarray

    @classmethod
    def of(
        cls,
        atoms: np.ndarray,
        groups: np.ndarray,
        gains: np.ndarray,
        passed: np.ndarray,
        odds: np.ndarray,
    ) -> Self:
        """As for `Gaussians`. The logarithms of the `odds` are in units of energy."""
        ranks = np.arange(len(groups)) - np.searchsorted(groups, groups)
        table = np.zeros((ranks.max() + 1, len(passed), atoms.shape[1]), atoms.dtype)
        weights = np.zeros(table.shape[:2], np.float32)
        table[ranks, groups], weights[ranks, groups] = atoms, gains
        if np.iscomplexobj(atoms):
            table, weights = np.concatenate([table, 1j * table]), np.concatenate([weights, weights])
        columns = table.reshape(-1, atoms.shape[1]).view(np.float32).T
        return cls(columns, weights, single(passed), single(odds))


def scores_of_contenders(
    gaussians: Gaussians, sieve: Sieve, patches: np.ndarray, odds: np.ndarray, sharpness: float
) -> np.ndarray:
    """Each Gaussian's log-probabilities, where its rough score is among a patch's best."""
    parts = patches.view(np.float32)
    rough = (parts @ sieve.columns).reshape(len(parts), *sieve.gains.shape)
    return _scores(parts, rough, *sieve[1:], *gaussians, odds, np.float32(sharpness))


def posterior_means(
    gaussians: Gaussians, patches: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means, each Gaussian's share in each, and the variance of its parts about each.

    `scores` has a row of log-probabilities for each Gaussian, of which a patch's best is 0.
    """
    means, shares = np.empty_like(patches), np.zeros_like(scores)
    variances = _means(patches.view(np.float32), scores, *gaussians, means.view(np.float32), shares)
    return means, shares, variances


@kernel
def _scores(
    patches: np.ndarray,
    projections: np.ndarray,
    rough_gains: np.ndarray,
    rough_passed: np.ndarray,
    rough_odds: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    ends: np.ndarray,
    passed: np.ndarray,
    is_complex: bool,
    odds: np.ndarray,
    sharpness: float,
) -> np.ndarray:
    count = len(passed)
    scores = np.full((count, len(patches)), _DROPPED)
    rough, turned = np.empty(count, np.float32), np.empty(patches.shape[1], np.float32)
    for n in range(len(patches)):
        norm = _norm_and_turned(patches, n, turned, is_complex)
        for k in range(count):
            rough[k] = rough_odds[k] + rough_passed[k] * norm
        for rank in range(len(rough_gains)):
            for k in range(count):
                rough[k] += rough_gains[rank, k] * projections[n, rank, k] ** 2
        for _ in range(min(_CONTENDERS, count)):
            k, best = 0, rough[0]
            for other in range(1, count):
                if rough[other] > best:
                    k, best = other, rough[other]
            energy = passed[k] * norm
            for row in range(ends[k], ends[k + 1], 2):
                a, b, c, d = _along_pair(patches, n, turned, rows, row, is_complex)
                energy += gains[row] * (a * a + b * b) + gains[row + 1] * (c * c + d * d)
            scores[k, n], rough[k] = sharpness * energy + odds[k], _DROPPED
    return scores


@kernel
def _means(
    patches: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    ends: np.ndarray,
    passed: np.ndarray,
    is_complex: bool,
    means: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    length = patches.shape[1]
    variances, chosen = np.empty(len(patches), np.float32), np.empty(len(scores), np.int64)
    turned, to_turn = np.empty(length, np.float32), np.empty(length, np.float32)
    for n in range(len(patches)):
        count, total, through = 0, np.float32(0), np.float32(0)
        for k in range(len(scores)):
            if scores[k, n] > -NEGLIGIBLE:
                shares[k, n], chosen[count] = np.exp(scores[k, n]), k
                count, total = count + 1, total + shares[k, n]
        for k in chosen[:count]:
            shares[k, n] /= total
            through += shares[k, n] * passed[k]
        norm, energy = _norm_and_turned(patches, n, turned, is_complex), np.float32(0)
        for j in range(length):
            means[n, j], to_turn[j] = through * patches[n, j], 0
        for k in chosen[:count]:
            share = shares[k, n]
            energy += share * passed[k] * passed[k] * norm
            for row in range(ends[k], ends[k + 1], 2):
                a, b, c, d = _along_pair(patches, n, turned, rows, row, is_complex)
                one, other = share * gains[row], share * gains[row + 1]
                energy += one * (a * a + b * b) * (gains[row] + 2 * passed[k])
                energy += other * (c * c + d * d) * (gains[row + 1] + 2 * passed[k])
                a, b, c, d = one * a, one * b, other * c, other * d
                for j in range(length):
                    means[n, j] += a * rows[row, j] + c * rows[row + 1, j]
                for j in range(length * is_complex):
                    to_turn[j] += b * rows[row, j] + d * rows[row + 1, j]
        for j in range(length // 2 * is_complex):
            means[n, 2 * j] -= to_turn[2 * j + 1]
            means[n, 2 * j + 1] += to_turn[2 * j]
        if count > 1:
            for j in range(length):
                energy -= means[n, j] * means[n, j]
        variances[n] = energy if count > 1 else 0
    return variances


@inlined
def _norm_and_turned(
    patches: np.ndarray, n: int, turned: np.ndarray, is_complex: bool
) -> np.float32:
    """A patch's energy. A complex one is also written to `turned`, times −i."""
    for j in range(patches.shape[1] // 2 * is_complex):
        turned[2 * j], turned[2 * j + 1] = patches[n, 2 * j + 1], -patches[n, 2 * j]
    norm = np.float32(0)
    for j in range(patches.shape[1]):
        norm += patches[n, j] * patches[n, j]
    return norm


@inlined
def _along_pair(
    patches: np.ndarray, n: int, turned: np.ndarray, rows: np.ndarray, row: int, is_complex: bool
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The real and imaginary part of a patch's coefficient along one atom, and along the next."""
    a = b = c = d = np.float32(0)
    if is_complex:
        for j in range(patches.shape[1]):
            a += rows[row, j] * patches[n, j]
            b += rows[row, j] * turned[j]
            c += rows[row + 1, j] * patches[n, j]
            d += rows[row + 1, j] * turned[j]
    else:
        for j in range(patches.shape[1]):
            a += rows[row, j] * patches[n, j]
            c += rows[row + 1, j] * patches[n, j]
    return a, b, c, d
