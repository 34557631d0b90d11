"""Whether a scan, as it was found, can tell the object from its probe and its positions."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from phaseless.backend import power

from .lattice import lattice_steps, less_affine, scan_step
from .optics import Ptychography
from .wavefronts import probe_radius

_LEAST_OVERLAP = 2.0  # frames on a pixel; discs that overlap by a third of their width give this
_LEAST_WIDTH = 1.0  # pixels, as a standard deviation
_SHORTEST_PERIOD = 6  # steps; lattices that repeated within 4 gave false pictures
_LARGEST_JITTER = 3.0  # pixels; so much is found whatever the step
_SAME, _UNLIKE = 0.8, 0.3  # correlations
_DIMMEST, _OPAQUE, _LEAST_GROUP = 0.05, 0.02, 0.01  # of the exposure, the brightness, the light
_LEAST_PAIRS, _MOST_PAIRS = 16, 64


def diversity_doubts(optics: Ptychography, stated: np.ndarray, light: np.ndarray) -> list[str]:
    """For the optics that was found, the `stated` positions, and the `light` that was fitted."""
    alone = np.sum(power(optics.probe_modes).sum(axis=0).astype(float) ** 2)
    overlap = np.sum(optics.coverage.astype(float) ** 2) / (len(light) * alone)
    if overlap < _LEAST_OVERLAP:
        return [
            f"A pixel of the object is seen in only {overlap:.1f} frames, too few to tell the "
            "probe from the object. Scan in smaller steps, or keep a known probe: `refine=False`."
        ]
    if np.linalg.eigvalsh(np.cov(stated.T, bias=True))[0] < _LEAST_WIDTH**2:
        return [
            "The positions lie on a line, so whatever changes across it may be the probe's or the "
            "object's. Scan in two directions, or keep a known probe: `refine=False`."
        ]
    if any(_repeats(light, stated, step) for step in lattice_steps(stated)):
        return [
            "The frames repeat every few steps, so the object is periodic and in step with the "
            "scan, and cannot be told from the probe. Use irregular positions or a smaller step, "
            "or keep a known probe: `refine=False`."
        ]
    return []


def link_doubts(optics: Ptychography, field: np.ndarray) -> list[str]:
    """Two parts of the object have a phase between them only if the probe reaches across the gap.

    The `optics` is that of the frames in use.
    """
    light = optics.where_lit(ndimage.gaussian_filter(power(field), 1), _DIMMEST)
    if not (optics.is_scanned and light.any()):
        return []
    is_open = light > _OPAQUE * np.sum(light**2) / np.sum(light)
    groups = ndimage.label(ndimage.distance_transform_edt(~is_open) <= probe_radius(optics))[0]
    shares = np.bincount(groups[is_open], light[is_open]) / light[is_open].sum()
    if (count := np.count_nonzero(shares > _LEAST_GROUP)) < 2:
        return []
    return [
        f"The light passes in {count} regions that no frame sees together, so the phase between "
        "them is not measured. Reconstruct each by itself, or scan a way from one to the next."
    ]


def position_doubts(stated: np.ndarray, found: np.ndarray) -> list[str]:
    """Positions that were moved past their neighbours were not refined, but made up."""
    if not np.ptp(stated, axis=0).any() or np.array_equal(stated, found):
        return []
    step = scan_step(stated)
    left = less_affine(found, stated)
    if (spread := np.sum(left**2, axis=1).mean() ** 0.5) < max(step, _LARGEST_JITTER):
        return []
    return [
        f"The positions had to move by {spread:.1f} pixels, more than the scan's step. Check that "
        "they are in the order of the frames."
    ]


def _repeats(light: np.ndarray, positions: np.ndarray, step: np.ndarray) -> bool:
    """Whether frames that change from one `step` to the next are the same again after a few."""
    tree, mean, have_changed = KDTree(positions), light.mean(axis=0), False

    def correlation(count: int) -> float:
        """Of frames that lie so many steps apart; NaN if too few do."""
        gaps, others = tree.query(positions + count * step)
        if len(pairs := np.flatnonzero(gaps < 0.5)) < _LEAST_PAIRS:
            return np.nan
        pairs = pairs[:: -(-len(pairs) // _MOST_PAIRS)]
        first, second = (light[one] - mean for one in (pairs, others[pairs]))
        norms = np.linalg.norm(first) * np.linalg.norm(second)
        return float(np.vdot(first, second) / (norms + 1e-30))

    for count in range(1, _SHORTEST_PERIOD):
        # A period that is only near a whole number of steps falls out of step by the second.
        if have_changed and correlation(count) > _SAME and not correlation(2 * count) < _SAME:
            return True
        have_changed |= correlation(count) < _UNLIKE
    return False
