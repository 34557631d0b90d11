"""A mixture of zero-mean Gaussians over patches: a dictionary whose atoms come in groups."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import Array, is_complex, is_numpy, like, namespace, power, single
from phaseless.records import storable
from phaseless.sparse.patches import PatchGrid

from .denoiser import Denoised
from .shortlist import NEGLIGIBLE, Gaussians, Sieve, posterior_means, scores_of_contenders

# An atom this much weaker than the noise changes nothing.
_FAINT = 0.02
_RARE = 1e-5
# So many atoms of each complex and each real Gaussian shortlist the right one for 98% of patches.
_LEADING = (2, 6)
_WORTH = 2  # times as many atoms, or a shortlist saves nothing


@storable
@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussian k has the covariance ``floors[k]·I + Σ variances[a]·atom·atomᴴ`` over its atoms a.

    Complex Gaussians are circular, which makes them blind to a patch's global phase. Real ones
    describe patches whose mean is removed.
    """

    atoms: Array
    """``(patch², A)``; orthonormal within a group."""
    groups: np.ndarray
    """For each atom, the Gaussian that it belongs to. These rise, and strong atoms come first."""
    variances: np.ndarray
    weights: np.ndarray
    floors: np.ndarray
    leverages: np.ndarray
    """For each Gaussian, the degrees of freedom that learning one atom took from each patch."""

    @property
    def patch(self) -> int:
        return isqrt(self.atoms.shape[0])

    def truncated(self, rank: int) -> Self:
        """With each Gaussian's first atoms alone. The power of the others goes to its floor."""
        leads = np.arange(len(self.groups)) - np.searchsorted(self.groups, self.groups) < rank
        rest = np.bincount(self.groups, self.variances * ~leads, len(self.floors))
        return replace(
            self,
            atoms=self.atoms[:, leads],
            groups=self.groups[leads],
            variances=self.variances[leads],
            floors=self.floors + rest / self.patch**2,
        )


def centred(patches: Array) -> Array:
    """The patches as a mixture sees them."""
    return patches if is_complex(patches) else patches - patches.mean(axis=1, keepdims=True)


class Judge(NamedTuple):
    """A cleaner image, and a filter for its noise, that decide which Gaussians a patch is from."""

    image: Array
    filter: "MixtureFilter"


class MixtureFilter:
    """The posterior of patches under a mixture, in white noise of variance `noise`."""

    _log_odds: Array

    def __init__(
        self, mixture: Mixture, noise: float, reference: Array, faint: float = _FAINT
    ) -> None:
        """Atoms weaker than `faint` times the noise are left out."""
        self.patch, self._noise = mixture.patch, noise
        is_real = not is_complex(reference)
        alive = np.flatnonzero(mixture.weights > _RARE)
        strong = np.flatnonzero(
            (mixture.variances > faint * noise) & np.isin(mixture.groups, alive)
        )
        length, half = self.patch**2 - is_real, 0.5 if is_real else 1.0

        # One row for each Gaussian: its Wiener gain along each atom, and beside the atoms.
        base = noise + mixture.floors[alive, None]
        total = base + (mixture.groups[strong] == alive[:, None]) * mixture.variances[strong]
        gains, passed = noise / base - noise / total, 1 - noise / base
        log_volume = np.log(total / base).sum(axis=1) + length * np.log(base[:, 0] / noise)
        learned = gains.sum(axis=1) * mixture.leverages[alive]

        atoms = single(mixture.atoms[:, strong].T + (0 if is_real else 0j))
        groups = np.searchsorted(alive, mixture.groups[strong])
        self._parts = atoms, groups, gains.sum(axis=0), passed[:, 0]
        self._alive, self._conjugates = alive, like(atoms.conj(), reference)
        self._sharpness, self._sieve, rank = half / noise, None, _LEADING[is_real]
        if is_numpy(reference) and len(strong) > _WORTH * rank * len(alive):
            rough = MixtureFilter(mixture.truncated(rank), noise, reference, faint)
            self._sieve = Sieve.of(*rough._parts, rough._log_odds / self._sharpness)
        # A Gaussian fits the patches it was learned from too well, by its parameters per patch.
        log_odds = np.log(mixture.weights[alive]) - half * (log_volume + learned)
        freedom = gains.sum(axis=1) + length * passed[:, 0] + is_real + learned
        self._gains, self._passed, self._log_odds, self._freedom = (
            like(single(one), reference) for one in (gains, passed, log_odds, freedom)
        )

    def classify(self, patches: Array) -> tuple[Array, Array]:
        """The likeliest Gaussian of each `centred` patch, and the energy that it leaves over."""
        xp = namespace(patches)
        norms = xp.linalg.vecdot(patches, patches).real
        scores = self._scores(patches)
        best = xp.argmax(scores, axis=0)
        explained = (xp.max(scores, axis=0) - self._log_odds[best]) / self._sharpness
        return like(self._alive, best)[best], norms - explained

    def scores(self, patches: Array) -> Array:
        """Each Gaussian's log-probabilities for `centred` patches, less each patch's greatest."""
        xp = namespace(patches)
        scores = self._scores(patches)
        return scores - xp.max(scores, axis=0)

    def filter(self, patches: Array, scores: Array | None = None) -> tuple[Array, Array]:
        """The posterior means, and the degrees of freedom of each, those of learning included.

        `scores` replace the Gaussians' own.
        """
        seen = centred(patches)
        scores = self.scores(seen) if scores is None else scores
        if is_numpy(patches):
            means, shares, variances = posterior_means(self._gaussians, seen, scores)
        else:
            means, shares, variances = self._batched_means(seen, scores)
        if seen is not patches:
            means += patches - seen
        # By Tweedie's formula, the divergence is the posterior's variance over the noise's.
        return means, self._freedom @ shares + (variances / self._noise).clip(0, self.patch**2 / 2)

    @cached_property
    def _gaussians(self) -> Gaussians:
        return Gaussians.of(*self._parts)

    def _batched_means(self, patches: Array, scores: Array) -> tuple[Array, Array, Array]:
        """`posterior_means` by products with all atoms, which suit a GPU better than choices."""
        xp, gains, passed = namespace(patches), self._gains, self._passed
        shares = xp.exp(scores) * (scores > -NEGLIGIBLE)
        shares /= xp.sum(shares, axis=0)
        coefficients = self._conjugates @ patches.T
        means = (coefficients * (gains.T @ shares)).T @ self._conjugates.conj()
        means += (shares.T @ passed) * patches
        energies = (gains * (gains + 2 * passed)) @ power(coefficients)
        energies += passed**2 * xp.linalg.vecdot(patches, patches).real
        return (
            means,
            shares,
            xp.sum(shares * energies, axis=0) - xp.linalg.vecdot(means, means).real,
        )

    def _scores(self, patches: Array) -> Array:
        """The log-probabilities."""
        if self._sieve is not None:
            return scores_of_contenders(
                self._gaussians, self._sieve, patches, self._log_odds, self._sharpness
            )
        explained = self._gains @ power(self._conjugates @ patches.T)
        explained += self._passed * namespace(patches).linalg.vecdot(patches, patches).real
        explained *= self._sharpness
        explained += self._log_odds[:, None]
        return explained

    def denoise(self, image: Array, grid: PatchGrid, judge: Judge | None = None) -> Denoised:
        """Filter overlapping patches and average them, the more certain ones with more weight."""
        # A pixel lies under more large patches than small ones, and can afford to pick among them.
        # That sharpens the cliffs of a smooth field, but flattens the texture of a real picture.
        choosiness = max(self.patch / 8, 1) if is_complex(image) else 1

        def work(block: PatchGrid) -> tuple[Array, Array, Array]:
            scores = None
            if judge is not None:
                scores = judge.filter.scores(centred(block.extract(judge.image)))
            means, freedom = self.filter(block.extract(image), scores)
            weights = (1 + freedom) ** -choosiness
            means *= weights[:, None]
            return block.add_up(means), block.spread(weights * freedom), block.spread(weights)

        total, spent, weight = grid.sum_blocks(image, work)
        inverse = 1 / weight
        return Denoised(total * inverse, spent * inverse / self.patch**2)
