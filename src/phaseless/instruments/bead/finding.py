"""Where in a stack a bead lies, and in which plane it is sharpest."""

import numpy as np
from scipy import ndimage

_BLUR = 1 / 24  # of the window; it joins the lobes of an engineered spot
_FAINTEST = 0.15  # of the brightest bead, whose own rings are fainter
_CLEAR = 9.0  # deviations of the noise; it is a maximum over planes, and higher at the edges
_CROWDING = 20.0  # an equal neighbour counts as much as so many times less light
_MOST_PEAKS = 1000


def above_background(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Without hot pixels, which a median of three neighbours removes."""
    levels = [
        np.median(one[used]) if used.any() else 0 for one, used in zip(frames, valid, strict=True)
    ]
    light = (frames - np.reshape(levels, (-1, 1, 1))) * valid
    return np.asarray(np.median([np.roll(light, n, axis=-1) for n in (-1, 0, 1)], axis=0))


def best_bead(light: np.ndarray, side: int, spot: float) -> np.ndarray | None:
    """The pixel of one that is bright, alone in its window, and far from the frames' edges.

    A `spot` in focus is so many pixels wide. None if nothing stands out of the noise.
    """
    sharp = ndimage.gaussian_filter(light, spot / 2, axes=(1, 2))
    sharp -= ndimage.uniform_filter(sharp, side // 2, axes=(1, 2))
    noise, sharp = 1.48 * np.median(abs(sharp)), sharp.max(axis=0)
    is_peak = sharp == ndimage.maximum_filter(sharp, round(spot) | 1)
    places = np.argwhere(is_peak & (sharp > max(_FAINTEST * sharp.max(), _CLEAR * noise)))
    if not len(places):
        return None
    places = places[np.argsort(-sharp[*places.T])[:_MOST_PEAKS]]
    heights = sharp[*places.T]
    apart = abs(places[:, None] - places).max(axis=2) / side
    neighbours = (1 - apart).clip(min=0) * (apart > 0) @ heights
    rooms = np.minimum(places, np.subtract(sharp.shape, places)) / (side / 2)
    seen = ((1 + rooms.clip(max=1)) / 2).prod(axis=1)
    best = places[np.argmax(heights * seen**4 / (1 + _CROWDING * neighbours / heights))]
    # That may be one lobe of an engineered spot, whose middle is where all planes have most light.
    smooth = ndimage.gaussian_filter(light.sum(axis=0), _BLUR * side)
    is_near = np.hypot(*(np.indices(smooth.shape) - best[:, None, None])) < side / 6
    return np.array(np.unravel_index(np.where(is_near, smooth, -np.inf).argmax(), smooth.shape))


def sharpest(light: np.ndarray, distances: np.ndarray) -> float:
    """The distance around which the light is most concentrated."""
    sharpness = np.sum(light**2, axis=(1, 2))
    return float(
        np.average(distances, weights=(sharpness / (sharpness.max() + 1e-30)) ** 4 + 1e-30)
    )
