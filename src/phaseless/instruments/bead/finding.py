"""Where in a stack a bead lies, and in which plane it is sharpest."""

import numpy as np
from scipy import ndimage

_BLUR = 1 / 24  # of the window; it joins the lobes of an engineered spot
_CHANCE = 40.0  # χ² of nine numbers exceeds this once in 100,000 times
_FAINTEST = 0.05  # of the brightest bead; a fainter neighbour does no harm


def above_background(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Without hot pixels, which a median of three neighbours removes."""
    levels = [
        np.median(one[used]) if used.any() else 0 for one, used in zip(frames, valid, strict=True)
    ]
    light = (frames - np.reshape(levels, (-1, 1, 1))) * valid
    return np.asarray(np.median([np.roll(light, n, axis=-1) for n in (-1, 0, 1)], axis=0))


def best_bead(light: np.ndarray, side: int) -> np.ndarray:
    """The pixel of one that is bright, alone in its window, and far from the frames' edges."""
    smooth = ndimage.gaussian_filter(light.sum(axis=0), _BLUR * side, mode="constant")
    is_peak = smooth == ndimage.maximum_filter(smooth, side // 4)
    places = np.argwhere(is_peak & (smooth >= _FAINTEST * smooth.max()))
    if not len(places):
        return np.array(smooth.shape) // 2
    heights = smooth[*places.T]
    apart = abs(places[:, None] - places).max(axis=2) / side
    neighbours = (1 - apart).clip(min=0) * (apart > 0) @ heights
    rooms = np.minimum(places, np.subtract(smooth.shape, places)) / (side / 2)
    seen = ((1 + rooms.clip(max=1)) / 2).prod(axis=1)
    return np.asarray(places[np.argmax(heights * seen**4 / (1 + 20 * neighbours / heights))])


def sharpest(light: np.ndarray, distances: np.ndarray) -> float:
    """The distance around which the light is most concentrated."""
    sharpness = np.sum(light**2, axis=(1, 2))
    return float(
        np.average(distances, weights=(sharpness / (sharpness.max() + 1e-30)) ** 4 + 1e-30)
    )


def uneven_background(frames: np.ndarray, is_outside: np.ndarray) -> np.ndarray:
    """The cubic surface of mean 0 that fits the pixels outside the spots, if it is clear."""
    axis, counts = np.linspace(-1, 1, frames.shape[-1]), is_outside.sum(axis=0)
    powers = [(down, across) for down in range(4) for across in range(4 - down)]
    surfaces = np.array([np.outer(axis**down, axis**across) for down, across in powers])
    design = (surfaces * counts**0.5).reshape(len(powers), -1).T
    sums = ((frames * is_outside).sum(axis=0) / counts.clip(min=1) ** 0.5).ravel()
    found, squares, rank, _ = np.linalg.lstsq(design, sums)
    surface = np.tensordot(found, surfaces, 1)
    surface -= np.average(surface, weights=counts + 1e-9)
    noise = squares.sum() / max(np.count_nonzero(counts), 1)
    is_clear = rank == len(powers) and np.sum(counts * surface**2) > _CHANCE * noise
    return np.asarray(surface * is_clear)
