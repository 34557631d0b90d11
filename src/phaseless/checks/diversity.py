"""Whether the frames of a scan differ enough to tell an unknown probe from the object."""

import numpy as np
from scipy.spatial import KDTree

from phaseless.backend import power
from phaseless.optics import Ptychography
from phaseless.optics.positions import lattice_steps

_LEAST_OVERLAP = 2.0  # frames on a pixel; discs that overlap by a third of their width give this
_SHORTEST_PERIOD = 6  # steps; lattices that repeated within 4 gave false pictures
_SAME, _UNLIKE = 0.8, 0.3  # correlations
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
    if any(_repeats(light, stated, step) for step in lattice_steps(stated)):
        return [
            "The frames repeat every few steps, so the object is periodic and in step with the "
            "scan, and cannot be told from the probe. Use irregular positions or a smaller step, "
            "or keep a known probe: `refine=False`."
        ]
    return []


def _repeats(light: np.ndarray, positions: np.ndarray, step: np.ndarray) -> bool:
    """Whether frames that change from one `step` to the next are the same again after a few."""
    tree, mean, have_changed = KDTree(positions), light.mean(axis=0), False
    for count in range(1, _SHORTEST_PERIOD):
        gaps, others = tree.query(positions + count * step)
        if len(pairs := np.flatnonzero(gaps < 0.5)) < _LEAST_PAIRS:
            return False
        pairs = pairs[:: -(-len(pairs) // _MOST_PAIRS)]
        first, second = (light[one] - mean for one in (pairs, others[pairs]))
        correlation = np.vdot(first, second) / (
            np.linalg.norm(first) * np.linalg.norm(second) + 1e-30
        )
        if have_changed and correlation > _SAME:
            return True
        have_changed |= correlation < _UNLIKE
    return False
