"""Fit a mixture to noisy patches by expectation-maximisation, a step at a time."""

import numpy as np

from phaseless.backend import (
    Array,
    inner,
    is_complex,
    is_numpy,
    like,
    namespace,
    parallel_map,
    power,
    to_numpy,
)
from phaseless.sparse.learning import unit_rows

from .mixture import Mixture, MixtureFilter, centred

_MAX_RANK = 24
_SPARE_VECTORS = 3
# Overlapping patches share their noise, so they count for less than independent ones.
_OVERLAP = 1.2
# The noise's variance is known to about this share.
_NOISE_MARGIN = 0.05
# A Gaussian with less than this share of an even split is started anew, a few in each step.
_IDLE, _RESTARTS = 0.2, 8
# Atoms weaker than this many times the noise hardly bear on where a patch belongs.
_TELLING = 2.0
_BLOCK_PATCHES = 1024


class MixtureLearner:
    """Follows the mixture behind patches whose noise may change from step to step."""

    def __init__(self, patch: int, count: int, rng: np.random.Generator) -> None:
        self.patch, self._count, self.rng = patch, count, rng
        self._max_rank = min(_MAX_RANK, patch**2)
        self.mixture: Mixture | None = None
        self._bases = np.zeros((count, patch**2, 1), np.float32)

    def step(
        self,
        patches: Array,
        noise: float,
        population: int,
        *,
        clean: bool = False,
    ) -> None:
        """Renew `mixture` from `patches`, a sample from `population` patches in white noise.

        `clean` patches hold no noise; `noise` then says which detail is too fine to model.
        """
        patches = centred(patches)
        labels = self._assign(patches, noise)
        sizes = np.bincount(labels, minlength=self._count) + 1e-3
        values, vectors, traces = self._spectra(patches, labels, sizes, noise)

        length = self.patch**2 - (not is_complex(patches))
        aspect = length / sizes
        if clean:
            variances, excess = values * (values > noise), 0 * sizes
        else:
            variances = noise * _unspiked(values / noise, _OVERLAP * aspect[:, None])
            excess = noise * (1 + _NOISE_MARGIN + sizes**-0.5)
        # Power beside the atoms, beyond the noise's, is signal too weak to have a direction.
        unused = length - np.count_nonzero(variances, axis=1)
        tails = (traces - np.sum(values, axis=1, where=variances > 0)) / np.maximum(unused, 1)
        floors = np.maximum(tails - excess, 0) * (unused > 0)
        variances -= floors[:, None]

        groups, columns = np.nonzero(variances > 0)
        self._bases = vectors[..., : columns.max(initial=0) + _SPARE_VECTORS]
        self.mixture = Mixture(
            atoms=vectors[groups, :, columns].T,
            groups=groups,
            variances=variances[groups, columns],
            weights=sizes / sizes.sum(),
            floors=floors,
            leverages=aspect * len(patches) / population,
        )

    def _assign(self, patches: Array, noise: float) -> np.ndarray:
        """The Gaussian that each patch belongs to. Those that have lost theirs start anew."""
        count = len(patches)
        if self.mixture is None:
            labels = np.zeros(count, np.intp)
            idle, candidates = np.arange(1, self._count), np.arange(count)
            return self._seed(patches, labels, idle, candidates)
        sieve = MixtureFilter(self.mixture, noise, patches, _TELLING)
        size = _BLOCK_PATCHES if is_numpy(patches) else count
        blocks = [patches[n : n + size] for n in range(0, count, size)]
        columns = zip(*parallel_map(sieve.classify, blocks), strict=True)
        labels, misfits = (to_numpy(namespace(patches).concat(one)) for one in columns)
        sizes = np.bincount(labels, minlength=self._count)
        idle = np.flatnonzero(sizes < _IDLE * count / self._count)[:_RESTARTS]
        return self._seed(patches, labels, idle, np.argsort(misfits)[-count // 20 :])

    def _seed(
        self, patches: Array, labels: np.ndarray, idle: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """Give each `idle` Gaussian the patches that are most like one of the `candidates`."""
        xp = namespace(patches)
        # Each patch draws its own lot, so that rounding near the cut does not change all the seeds.
        lots = self.rng.random(len(patches))[candidates]
        chosen = np.resize(candidates[np.argsort(lots)], len(idle))
        if not chosen.size:
            return labels
        seeds = patches[like(chosen, patches)]
        likeness = power(seeds.conj() @ patches.T) / (
            xp.linalg.vecdot(patches, patches).real + 1e-30
        )
        likeness, directions = to_numpy(likeness), to_numpy(unit_rows(seeds))
        size = max(len(patches) // (4 * self._count), 1)
        labels[np.argpartition(likeness, -size)[:, -size:]] = idle[:, None]
        self._bases = self._bases.astype(directions.dtype)  # a copy, which no other learner shares
        self._bases[idle] = 0
        self._bases[idle, :, 0] = directions
        return labels

    def _spectra(
        self, patches: Array, labels: np.ndarray, sizes: np.ndarray, noise: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leading eigenvalues and eigenvectors, and the trace, of each Gaussian's covariance.

        The covariance C is never formed. It is applied once to the last step's eigenvectors U,
        and Nyström's approximation CU·(UᴴCU)⁻¹·(CU)ᴴ is decomposed in its place.
        """
        xp = namespace(patches)
        dtype = np.complex64 if is_complex(patches) else np.float32
        known = self._bases[..., : self._max_rank]
        width = min(max(known.shape[2] + 1, 6), self._max_rank)
        fresh = self.rng.standard_normal((self.patch**2, self._max_rank))[:, :width] / self.patch
        probes = np.tile(fresh.astype(dtype), (self._count, 1, 1))
        probes[..., : known.shape[2]] *= ~known.any(axis=1, keepdims=True)
        probes[..., : known.shape[2]] += known
        device_probes = like(probes.conj(), patches)
        order = like(np.argsort(labels, kind="stable"), patches)
        ends = np.append(0, np.cumsum(np.bincount(labels, minlength=self._count))).tolist()

        def apply(gaussian: int) -> tuple[Array, float]:
            members = patches[order[ends[gaussian] : ends[gaussian + 1]]]
            return members.T @ (members @ device_probes[gaussian]).conj(), inner(members, members)

        products, energies = zip(*parallel_map(apply, range(self._count)), strict=True)
        sums = to_numpy(xp.stack(products))
        # A trace of white noise keeps the small matrices definite, double precision accurate.
        traces = np.array(energies) / sizes
        shift = (1e-6 * traces + 1e-3 * noise)[:, None, None]
        images = sums / sizes[:, None, None] + shift * probes
        scales, axes = np.linalg.eigh(probes.conj().mT @ images)
        whiten = axes / np.sqrt(np.maximum(scales[:, None], shift))
        values, turns = np.linalg.eigh(whiten.conj().mT @ (images.conj().mT @ images) @ whiten)
        values, turns = np.maximum(values[:, ::-1], shift[..., 0]), turns[..., ::-1]
        vectors = images @ (whiten @ turns / np.sqrt(values)[:, None])
        return values - shift[..., 0], vectors.astype(dtype), traces


def _unspiked(values: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    """The signal's variance along sample eigenvectors, in noise of variance 1.

    Noise alone spreads eigenvalues up to the Marchenko–Pastur edge, and nothing below it counts.
    Above it, noise inflates an eigenvalue and turns its vector; both are undone here.
    """
    above = values > (1 + np.sqrt(aspect)) ** 2
    shifted = values - 1 - aspect
    signal = np.where(above, (shifted + np.sqrt(np.maximum(shifted**2 - 4 * aspect, 0))) / 2, 1)
    return above * (signal**2 - aspect) / (signal + aspect)
