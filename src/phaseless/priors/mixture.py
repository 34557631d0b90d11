"""A mixture of zero-mean Gaussians over patches: a dictionary whose atoms come in groups."""

from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, is_complex, like, namespace, power, single
from phaseless.records import storable
from phaseless.sparse.patches import PatchGrid

from .denoiser import Denoised

# An atom this much weaker than the noise changes nothing.
_FAINT = 0.02
_RARE = 1e-5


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
    """For each atom, the Gaussian that it belongs to."""
    variances: np.ndarray
    weights: np.ndarray
    floors: np.ndarray
    leverages: np.ndarray
    """For each Gaussian, the degrees of freedom that learning one atom took from each patch."""

    @property
    def patch(self) -> int:
        return isqrt(self.atoms.shape[0])


def centred(patches: Array) -> Array:
    """The patches as a mixture sees them."""
    return patches if is_complex(patches) else patches - patches.mean(axis=1, keepdims=True)


class Judge(NamedTuple):
    """A cleaner image, and a filter for its noise, that decide which Gaussians a patch is from."""

    image: Array
    filter: "MixtureFilter"


class MixtureFilter:
    """The posterior of patches under a mixture, in white noise of variance `noise`."""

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

        def place(values: np.ndarray) -> Array:
            return like(single(values), reference)

        self._alive = like(alive, reference)
        self._atoms = place(mixture.atoms[:, strong].T + (0 if is_real else 0j))
        self._conjugates = self._atoms.conj()
        self._gains = place(np.hstack([gains, passed]))
        self._squared_gains = place(np.hstack([gains * (gains + 2 * passed), passed**2]))
        self._sharpness = half / noise
        # A Gaussian fits the patches it was learned from too well, by its parameters per patch.
        self._log_odds = place(np.log(mixture.weights[alive]) - half * (log_volume + learned))
        self._freedom = place(gains.sum(axis=1) + length * passed[:, 0] + is_real + learned)

    def classify(self, patches: Array) -> tuple[Array, Array]:
        """The likeliest Gaussian of each `centred` patch, and the energy that it leaves over."""
        xp = namespace(patches)
        _, squares = self._analyse(patches)
        explained = self._gains @ squares
        best = xp.argmax(self._sharpness * explained + self._log_odds[:, None], axis=0)
        return self._alive[best], squares[-1] - xp.max(explained, axis=0)

    def filter(self, patches: Array, scores: Array | None = None) -> tuple[Array, Array]:
        """The posterior means, and the degrees of freedom of each, those of learning included.

        `scores` replace the Gaussians' own log-probabilities for each patch.
        """
        xp = namespace(patches)
        seen = centred(patches)
        coefficients, squares = self._analyse(seen)
        scores = self._scores(squares) if scores is None else scores
        # The floor keeps subnormal numbers, which are slow, out of the products that follow.
        shares = xp.exp((scores - xp.max(scores, axis=0)).clip(min=-30))
        shares /= xp.sum(shares, axis=0)
        gains = self._gains.T @ shares
        coefficients *= gains[:-1]
        means = coefficients.T @ self._atoms
        means += gains[-1][:, None] * seen
        # By Tweedie's formula, the divergence is the posterior's variance over the noise's.
        energies = xp.sum(shares * (self._squared_gains @ squares), axis=0)
        disagreement = (energies - xp.vecdot(means, means).real) / self._noise
        freedom = self._freedom @ shares + disagreement.clip(0, self.patch**2 / 2)
        if seen is not patches:
            means += patches - seen
        return means, freedom

    def _scores(self, squares: Array) -> Array:
        return self._sharpness * (self._gains @ squares) + self._log_odds[:, None]

    def _analyse(self, patches: Array) -> tuple[Array, Array]:
        """For each patch a column of coefficients, and one of their squares and its own."""
        xp = namespace(patches)
        coefficients = self._conjugates @ patches.T
        norms = xp.vecdot(patches, patches).real
        return coefficients, xp.concat([power(coefficients), norms[None]])

    def denoise(self, image: Array, grid: PatchGrid, judge: Judge | None = None) -> Denoised:
        """Filter overlapping patches and average them, the more certain ones with more weight."""
        # A pixel lies under more large patches than small ones, and can afford to pick among them.
        # That sharpens the cliffs of a smooth field, but flattens the texture of a real picture.
        choosiness = max(self.patch / 8, 1) if is_complex(image) else 1

        def work(block: PatchGrid) -> tuple[Array, Array, Array]:
            scores = None
            if judge is not None:
                _, squares = judge.filter._analyse(centred(block.extract(judge.image)))
                scores = judge.filter._scores(squares)
            means, freedom = self.filter(block.extract(image), scores)
            weights = (1 + freedom) ** -choosiness
            means *= weights[:, None]
            return block.add_up(means), block.spread(weights * freedom), block.spread(weights)

        total, spent, weight = grid.sum_blocks(image, work)
        return Denoised(total / weight, spent / (weight * self.patch**2))
