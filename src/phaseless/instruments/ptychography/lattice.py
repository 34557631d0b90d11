"""What the positions of a scan say by themselves."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from phaseless.errors import InputError
from phaseless.optics.checks import unmasked

_OVERHANG = 0.25  # of a window
LEAST_FOR_A_PROBE = 9  # positions
_DARK = 0.05  # of the bright frames' light
# Overlapping windows share over half their light, so an opaque edge dims a frame's neighbours.
_ABRUPT = 0.7


def checked_positions(
    values: Any, window: tuple[int, ...] | None, shape: tuple[int, ...] | None
) -> tuple[np.ndarray, tuple[int, ...] | None]:
    """The windows' corners, and the size of the object as far as it is known."""
    positions = unmasked(values, "positions")
    if positions.ndim != 2 or positions.shape[1] != 2 or not positions.size:
        raise InputError(f"The positions must be (frames, 2), not {positions.shape}.")
    if not np.isfinite(positions).all():
        raise InputError("The positions must be finite.")
    if shape is None:  # the origin of a stage is arbitrary
        positions = positions - np.rint(positions.min(axis=0)).clip(max=0)
    overhang = 0 if shape is None or window is None else _OVERHANG * np.array(window)
    if (positions < -0.5 - overhang).any():
        raise InputError("In an object of a stated `shape`, the positions are pixels from 0 up.")
    if len(positions) > 1 and 0 < np.ptp(positions, axis=0).max() < 1e-2:
        raise InputError("The positions span no pixel. Divide metres by the pixel size.")
    if window is not None:
        extent = tuple(int(n) for n in np.rint(positions).max(axis=0) + window)
        if shape is not None and (np.array(shape) + overhang < extent).any():
            raise InputError(f"The windows need an object of {extent}, not {shape}.")
        shape = shape or extent
    return positions.astype(float), shape


def check_overlap(positions: np.ndarray, window: tuple[int, ...], *, is_blind: bool) -> None:
    """Refuse a scan in which most windows touch no other."""
    distinct = np.unique(positions, axis=0)
    if is_blind and len(distinct) < LEAST_FOR_A_PROBE:
        raise InputError(
            f"A probe can be found from {LEAST_FOR_A_PROBE} different positions or more, and "
            f"there are {len(distinct)}. State the probe."
        )
    if len(distinct) < 2:
        return
    gaps = KDTree(scaled := distinct / window).query(scaled, [2], p=np.inf)[0]
    if np.median(gaps) >= 1:
        raise InputError(
            f"The positions lie {np.median(gaps):.2g} windows apart, so the frames do not overlap. "
            "They must be in the object's pixels: check their unit and the pixel size."
        )


def scan_step(positions: np.ndarray) -> float:
    """The usual way from one position to the nearest other. Repeated ones count once."""
    distinct = np.unique(positions, axis=0)
    return float(np.median(KDTree(distinct).query(distinct, [2])[0]))


def less_affine(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """What is left of each frame's `values` beside their nearest affine function of its place."""
    affine = np.column_stack([positions - positions.mean(axis=0), np.ones(len(positions))])
    return np.asarray(values - affine @ np.linalg.lstsq(affine, values, rcond=None)[0])


def lattice_steps(positions: np.ndarray) -> list[np.ndarray]:
    """The short steps that lead from most positions to another; none if the scan is irregular."""
    if len(positions) < 2:
        return []
    tree = KDTree(positions)
    middle = positions[tree.query(positions.mean(axis=0))[1]]
    steps = positions[tree.query(middle, list(range(2, min(len(positions), 9) + 1)))[1]] - middle
    return [step for step in steps if np.mean(tree.query(positions + step)[0] < 0.1) > 0.6]


def light_nearby(positions: np.ndarray, light: np.ndarray) -> np.ndarray:
    """The light to expect of each frame: the median of its nine nearest windows'.

    An opaque object darkens those as well. But a dark patch of the scan that ends abruptly is the
    shutter's, and is due the light around it.
    """
    light, count = np.nan_to_num(light), len(light)
    around = KDTree(positions).query(positions, list(range(1, min(count, 9) + 1)))[1]
    due = np.median(light[around], axis=1)
    is_dark = light < _DARK * np.sort(light)[-min(count, 3)]
    if not is_dark.any():
        return np.asarray(due)
    pairs = np.nonzero(is_dark[:, None] & is_dark[around])
    links = coo_array((np.ones(len(pairs[0])), (pairs[0], around[pairs])), (count, count))
    patches, bright = csgraph.connected_components(links, directed=False)[1], light[~is_dark]
    beside = light[around[:, :5]].max(axis=1)
    is_edge = is_dark & ~is_dark[around[:, :5]].all(axis=1)
    for patch in np.unique(patches[is_edge]):
        if np.median(beside[is_edge & (patches == patch)]) > _ABRUPT * np.quantile(bright, 0.75):
            due[patches == patch] = np.median(bright)
    return np.asarray(due)
