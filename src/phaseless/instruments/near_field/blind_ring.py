"""The frequency at which one frame does not show matter that both delays and absorbs light.

It darkens the frame where it lies, and brightens it by focusing. A weak object's contrast is
``sin χ − |β/δ|·cos χ`` with ``χ = πλz·f²``, which is zero on a ring of frequencies. Such waves are
free unless a border or an empty beam holds them. The posterior misses them, since its curvature is
measured in whole octaves.
"""

from math import atan, pi

import numpy as np

from phaseless.backend import dct2, to_numpy
from phaseless.priors.power_law import rings_of
from phaseless.solvers.smooth_fit import SmoothFit

from .optics import near_field

_NEARBY = 1.4  # times the ring's frequency; the object has about as much power within that factor


def blind_ring_error(fit: SmoothFit) -> float:
    """The RMS phase that the object would have in those waves."""
    problem, optics = fit.problem, near_field(fit.problem.model)
    is_open = problem.optics.has_free_border and problem.empty is None
    if not is_open or np.ptp(optics.distances) or fit.polar.absorption * optics.distances[0] >= 0:
        return 0.0
    ring = (atan(abs(fit.polar.absorption)) / pi) ** 0.5 / optics.fringe
    cosines = to_numpy(dct2(fit.polar.unwrapped[problem.optics.view]))
    frequencies = rings_of(cosines.shape).radius
    nearby = cosines[(frequencies > ring / _NEARBY) & (frequencies < ring * _NEARBY)]
    count = 4 * ring * sum(cosines.shape)  # two for each of their periods along the rim
    return float(count * np.sum(nearby**2) / max(nearby.size, 1) / cosines.size) ** 0.5
