"""Find the colour filters of a camera in its raw frames.

They repeat every two pixels, with the two green ones on a diagonal, and pass the same shares of
a laser's light everywhere and in every frame. Fringes and speckle do not do all of that.
"""

from dataclasses import dataclass

import numpy as np

_LEAST_SIDE, _LEAST_BLOCKS, _MOST_PIXELS = 16, 9, 1 << 21
_LEAST_CONTRAST = 0.05
_SURE, _LIKELY = 8.0, 4.0  # standard errors
_PARTS = 4


@dataclass(frozen=True)
class Filters:
    """A pixel reads ``offset + gain * light``."""

    gains: np.ndarray
    """Of the top left 2×2 pixels; the largest is 1."""
    offset: float

    def tiled(self, shape: tuple[int, ...]) -> np.ndarray:
        """The gain of each pixel of a frame."""
        rows, columns = np.indices(shape[-2:], sparse=True)
        return np.asarray(self.gains[rows % 2, columns % 2])


def bayer_filters(frames: np.ndarray, valid: np.ndarray, *, are_pictures: bool) -> Filters | None:
    """The filters, if the frames clearly show any."""
    if frames.ndim != 3 or min(frames.shape[1:]) < _LEAST_SIDE:
        return None
    some = slice(None, None, frames.size // _MOST_PIXELS + 1)
    frames, valid = frames[some], valid[some]
    blocks = np.stack([_block_sums(*pair) for pair in zip(frames, valid, strict=True)])
    sums, counts = blocks[..., :4], blocks[..., 4:]
    if np.count_nonzero(is_lit := sums.sum(axis=(0, 3)) > 0) < _LEAST_BLOCKS:
        return None
    means = sums.sum(axis=0)[is_lit] / counts.sum(axis=0)[is_lit]
    # A diffraction pattern's darkest pixels read the offset. A picture's read more.
    offset = max(float(np.quantile(frames[valid], 0.01)), 0)
    if are_pictures:
        offset = min(offset, _offset(means))
    light = sums - offset * counts
    # No peak of a diffraction pattern may outweigh the rest.
    totals = light.sum(axis=(0, 3))
    if (bright := np.quantile(totals[is_lit], 0.9)) <= 0:
        return None
    light *= (bright / np.maximum(totals, bright))[..., None]
    if (total := light.sum()) <= 0:
        return None
    shares = light.sum(axis=(0, 1, 2)) / total
    if not (_is_bayer(shares) and _is_significant(light, shares) and _is_everywhere(light)):
        return None
    # A patch of diagonal fringes would pass for a mosaic on an offset.
    if are_pictures and _is_chequered(shares) and not _is_everywhere(sums):
        return None
    return Filters(shares.reshape(2, 2) / shares.max(), offset)


def _block_sums(frame: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """For each block of the frame, the light under the four filters and the number of its terms.

    Each term is interpolated to one place, so that a slope of the light favours no filter.
    """

    def under_filters(image: np.ndarray) -> np.ndarray:
        rows = (image[:-2:2] + image[2::2]) / 2, image[1:-1:2]
        pairs = [((one[:, :-2:2] + one[:, 2::2]) / 2, one[:, 1:-1:2]) for one in rows]
        return np.stack([*pairs[0], *pairs[1]], axis=-1)

    is_whole = (under_filters(valid.astype(np.float32)) == 1).all(axis=-1, keepdims=True)
    terms = np.concatenate([under_filters(frame) * is_whole, is_whole], axis=-1)
    side = np.clip(min(frame.shape) // 16, 2, 8)
    for axis in (0, 1):
        terms = np.add.reduceat(terms, np.arange(0, terms.shape[axis], side), axis, dtype=float)
    return terms


def _offset(means: np.ndarray) -> float:
    """An offset is the same under all filters, so it weakens their pattern where light is dim."""
    pattern = means.mean(axis=0) - means.mean()
    levels = means.mean(axis=1)
    dimness, depths = levels.mean() / levels, means @ pattern / levels
    if not pattern.any() or np.ptp(dimness) < 1e-3:
        return 0.0
    (slope, full_depth), covariance = np.polyfit(dimness, depths, 1, cov=True)
    if full_depth <= 0 or -slope < _LIKELY * covariance[0, 0] ** 0.5:
        return 0.0
    return float(-slope / full_depth * levels.mean())


def _is_bayer(shares: np.ndarray) -> bool:
    contrast = np.ptp(shares)
    between_greens = min(abs(shares[0] - shares[3]), abs(shares[1] - shares[2]))
    return bool(contrast > _LEAST_CONTRAST * shares.max() and between_greens < contrast / 4)


def _is_chequered(shares: np.ndarray) -> bool:
    return bool(abs(shares - shares[::-1]).max() < np.ptp(shares) / 20)


def _is_significant(light: np.ndarray, shares: np.ndarray) -> bool:
    """By the scatter between blocks. Frames do not count apart: they may share a speckle."""
    blocks, pattern = light.sum(axis=0).reshape(-1, 4), shares - 1 / 4
    residuals = (blocks - np.outer(blocks.sum(axis=1), shares)) @ pattern
    return bool((blocks @ pattern).sum() > _SURE * np.linalg.norm(residuals))


def _is_everywhere(light: np.ndarray) -> bool:
    """Whether each part of the light, by frames, rows and columns, has about the same shares."""
    shares = light.sum(axis=(0, 1, 2)) / light.sum()
    for others in ((1, 2), (0, 2), (0, 1)):
        slices = light.sum(axis=others).clip(min=0)
        totals = slices.sum(axis=1)
        parts = (_PARTS * (totals.cumsum() - totals / 2) / totals.sum()).astype(int)
        for part in np.unique(parts[totals > 0]):
            own = slices[parts == part].sum(axis=0)
            if np.linalg.norm(own / own.sum() - shares) > np.linalg.norm(shares - 1 / 4) / 2:
                return False
    return True
