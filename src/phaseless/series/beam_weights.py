"""The weights w in ``y = Σ w·u + a + noise``, where the object a is not known.

First w is fitted to the wavelet details of y, each weighted by one over the residual's variance
around it. The details hold nothing of a smooth object, and count little where it has structure.
What they do not decide is held by the spread that w had among the flats.

Then, since an object only absorbs, the beam is lowered onto y from above. If it comes to rest on
an area where y is beam and noise alone, that is air, and decides the beam's slow changes too.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

Image = NDArray[Any]

_PRIOR_VARIANCE = 2  # times that among the flats, which see only part of the drift
_ROUNDS = 4
_AIR_BLOCK = 4  # pixels each way, so that an edge's bright and dark fringes cancel
_LOWERINGS = 24
_LEAST_AIR = 0.1  # of the view


@dataclass(frozen=True)
class Components:
    """The u, each as large as it typically is among the flats."""

    details: list[Image]
    """For each scale, (K, 3, h, w)."""
    blocks: Image
    """(K + 1, n): their means over blocks, and a constant for the beam's brightness."""
    noise: float
    """The variance of a pixel of y."""

    @classmethod
    def of(cls, images: Image, noise: float, flats: int) -> Self:
        """From the u, which were found among so many `flats`."""
        details = [_denoised(one, noise / flats) for one in _details(images)]
        blocks = _block_means(images)
        return cls(details, np.vstack([blocks, np.ones(blocks.shape[1])]), noise)

    def weights(self, measured: Image) -> Image:
        """`measured` is y, and NaN where it is not known."""
        weights = self._by_details(_details(measured))
        in_air = self._by_air(_block_means(measured), weights)
        return weights if in_air is None else in_air

    def _by_details(self, details: list[Image]) -> Image:
        """By iteratively reweighted least squares."""
        count = len(self.blocks) - 1
        weights: Image = np.zeros(count)
        for _ in range(_ROUNDS):
            precision, right = np.eye(count) / _PRIOR_VARIANCE, np.zeros(count)
            for measured, basis in zip(details, self.details, strict=True):
                is_known = np.isfinite(measured)
                measured = np.where(is_known, measured, 0)
                residual = is_known * (measured - np.tensordot(weights, basis, 1))
                variance = uniform_filter((residual**2).mean(axis=0), 3)
                excess = np.maximum(variance - 2 * self.noise, 0)
                weighted = (basis * (is_known / (self.noise + excess))).reshape(count, -1)
                precision += weighted @ basis.reshape(count, -1).T
                right += weighted @ measured.ravel()
            weights = np.linalg.solve(precision, right)
        return weights

    def _by_air(self, means: Image, first: Image) -> Image | None:
        """None if there is too little air. What the air does not decide stays at `first`."""
        is_known = np.isfinite(means)
        if not is_known.any():
            return None
        basis, prior = (
            self.blocks[:, is_known],
            np.pad(np.eye(len(first)) / _PRIOR_VARIANCE, (0, 1)),
        )
        left = means[is_known] - first @ basis[:-1]
        residual, deviation = left - left.max(), self.noise**0.5 / _AIR_BLOCK
        for width in np.geomspace(max(left.std(), 2 * deviation), 2 * deviation, _LOWERINGS):
            # A block far below the beam is object, and one far above it a bright fringe.
            ratio = residual / width
            trust = np.where(ratio < 0, np.exp(-(ratio**2) / 2), 1 / (1 + (ratio / 4) ** 2))
            weighted = basis * (trust + 1e-12) / width**2
            change = np.linalg.solve(prior + weighted @ basis.T, weighted @ left)
            residual = left - change @ basis
        is_air = abs(residual) < 2 * deviation
        return first + change[:-1] if is_air.mean() >= _LEAST_AIR else None


def _details(images: Image) -> list[Image]:
    """Haar's, less their neighbours. White noise keeps its variance at every scale."""
    details = []
    while min(images.shape[-2:]) >= 6:
        height, width = (length // 2 * 2 for length in images.shape[-2:])
        a, b, c, d = (images[..., y:height:2, x:width:2] / 2 for y in (0, 1) for x in (0, 1))
        steps = np.stack([a + b - c - d, a - b + c - d, a - b - c + d], axis=-3)
        details.append(_less_neighbours(steps))
        images = a + b + c + d
    return details


def _less_neighbours(steps: Image) -> Image:
    """Less the mean of the four around each, which leaves nothing of a slope or a curvature."""
    around = (
        steps[..., :-2, 1:-1] + steps[..., 2:, 1:-1] + steps[..., 1:-1, :-2] + steps[..., 1:-1, 2:]
    )
    return (steps[..., 1:-1, 1:-1] - around / 4) / 1.25**0.5


def _denoised(details: Image, noise: float) -> Image:
    """By Wiener's filter. Noise in the components would shrink their fitted weights."""
    power = (details**2).mean(axis=(-2, -1), keepdims=True)
    return details * (1 - noise / np.maximum(power, noise))


def _block_means(images: Image) -> Image:
    """In one row for each image."""
    rows, columns = (length // _AIR_BLOCK for length in images.shape[-2:])
    whole = images[..., : rows * _AIR_BLOCK, : columns * _AIR_BLOCK]
    blocks = whole.reshape(*images.shape[:-2], rows, _AIR_BLOCK, columns, _AIR_BLOCK)
    return blocks.mean(axis=(-3, -1)).reshape(*images.shape[:-2], rows * columns)
