"""Fill in the pixels of pictures that were left out."""

import numpy as np
from scipy import ndimage

# Each sweep quarters the error in a pair of adjacent gaps, so 8 leave it far below any noise.
_SWEEPS = 8
_NEIGHBOURS = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


def filled(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Each gap starts from a valid value nearby, and then relaxes to its neighbours' mean."""
    frames = frames.copy()
    for frame, known in zip(frames, valid, strict=True):
        if known.all() or not known.any():
            continue
        gaps = np.argwhere(~known)
        around = (gaps + _NEIGHBOURS[:, None]).clip(0, np.subtract(frame.shape, 1))
        at, beside = tuple(gaps.T), np.ravel_multi_index(tuple(around.T), frame.shape)
        counts = known.flat[beside].sum(axis=1)
        if counts.mean() > 2:  # scattered pixels, for which no search is needed
            sums = np.where(known.flat[beside], frame.flat[beside], 0).sum(axis=1)
            frame[at] = np.where(counts, sums / counts.clip(min=1), frame.mean(where=known))
        else:
            nearest = ndimage.distance_transform_edt(
                ~known, return_distances=False, return_indices=True
            )
            frame[at] = frame[tuple(nearest[:, *at])]
        for _ in range(_SWEEPS):
            frame[at] = frame.take(beside).mean(axis=1)
    return frames


def aligned(frames: np.ndarray, drift: np.ndarray) -> np.ndarray:
    """With each frame's `drift` undone, and its edges drawn into the gaps that this leaves."""
    if not drift.any():
        return frames
    pairs = zip(frames, drift, strict=True)
    return np.stack([ndimage.shift(frame, -move, mode="nearest") for frame, move in pairs])
