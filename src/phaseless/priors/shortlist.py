"""Compiled loops over those few Gaussians of a mixture that matter for each patch."""

from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import inlined, kernel, single

NEGLIGIBLE = 4.0
"""A Gaussian that is this many nats less likely than a patch's best one is left out."""
_CONTENDERS = 4
_DROPPED = np.float32(-1e20)


class Gaussians(NamedTuple):
    """Atoms as pairs of real rows. A complex atom a is a and i·a, with its parts alternating."""

    rows: np.ndarray
    gains: np.ndarray
    """Each row's Wiener gain, beyond what its Gaussian has `passed`."""
    ends: np.ndarray
    """Gaussian k has the rows from ``ends[k]`` to ``ends[k + 1]``."""
    passed: np.ndarray
    """Each Gaussian's gain beside its atoms."""

    @classmethod
    def of(
        cls, atoms: np.ndarray, groups: np.ndarray, gains: np.ndarray, passed: np.ndarray
    ) -> Self:
        """From the `atoms` in rows, in the order of their `groups`."""
        counts = np.bincount(groups, minlength=len(passed))
        if np.iscomplexobj(atoms):
            rows = np.stack([atoms, 1j * atoms], axis=1).view(np.float32)
            rows, gains, counts = rows.reshape(-1, 2 * atoms.shape[1]), gains.repeat(2), 2 * counts
        else:
            odd = np.cumsum(counts)[counts % 2 == 1]
            rows, gains = (np.insert(one, odd, 0, axis=0) for one in (atoms, gains))
            counts += counts % 2
        return cls(single(rows), single(gains), np.append(0, np.cumsum(counts)), single(passed))


def explained_by_contenders(
    gaussians: Gaussians, patches: np.ndarray, rough: np.ndarray
) -> np.ndarray:
    """The energy that the atoms take for signal where a `rough` score is among a patch's best."""
    return _explained(patches.view(np.float32), rough.T.copy(), *gaussians[:3])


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
def _explained(
    patches: np.ndarray, rough: np.ndarray, rows: np.ndarray, gains: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    explained = np.full(rough.shape[::-1], _DROPPED)
    for n in range(len(patches)):
        for _ in range(min(_CONTENDERS, len(explained))):
            k, best, energy = 0, rough[n, 0], np.float32(0)
            for other in range(1, len(explained)):
                if rough[n, other] > best:
                    k, best = other, rough[n, other]
            for row in range(ends[k], ends[k + 1], 2):
                first, second = _along_pair(patches, n, rows, row)
                energy += gains[row] * first * first + gains[row + 1] * second * second
            explained[k, n], rough[n, k] = energy, _DROPPED
    return explained


@kernel
def _means(
    patches: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    ends: np.ndarray,
    passed: np.ndarray,
    means: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    variances, chosen = np.empty(len(patches), np.float32), np.empty(len(scores), np.int64)
    for n in range(len(patches)):
        count, total, through = 0, np.float32(0), np.float32(0)
        for k in range(len(scores)):
            if scores[k, n] > -NEGLIGIBLE:
                shares[k, n], chosen[count] = np.exp(scores[k, n]), k
                count, total = count + 1, total + shares[k, n]
        for k in chosen[:count]:
            shares[k, n] /= total
            through += shares[k, n] * passed[k]
        norm, energy = np.float32(0), np.float32(0)
        for j in range(patches.shape[1]):
            norm += patches[n, j] * patches[n, j]
            means[n, j] = through * patches[n, j]
        for k in chosen[:count]:
            share = shares[k, n]
            energy += share * passed[k] * passed[k] * norm
            for row in range(ends[k], ends[k + 1], 2):
                first, second = _along_pair(patches, n, rows, row)
                one, other = share * gains[row] * first, share * gains[row + 1] * second
                energy += one * first * (gains[row] + 2 * passed[k])
                energy += other * second * (gains[row + 1] + 2 * passed[k])
                for j in range(patches.shape[1]):
                    means[n, j] += one * rows[row, j] + other * rows[row + 1, j]
        if count > 1:
            for j in range(patches.shape[1]):
                energy -= means[n, j] * means[n, j]
        variances[n] = energy if count > 1 else 0
    return variances


@inlined
def _along_pair(
    patches: np.ndarray, n: int, rows: np.ndarray, row: int
) -> tuple[np.float32, np.float32]:
    first, second = np.float32(0), np.float32(0)
    for j in range(patches.shape[1]):
        first += rows[row, j] * patches[n, j]
        second += rows[row + 1, j] * patches[n, j]
    return first, second
