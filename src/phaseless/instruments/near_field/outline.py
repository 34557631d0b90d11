"""An object that is many fringes wide, of which one frame shows little but the edge.

Its body has as faint a contrast as an uneven beam, so a fit sinks it and leaves a halo.
Held level right up to that edge, the empty beam lifts the body again.
"""

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, dct2, like, power, single, to_numpy
from phaseless.priors.power_law import rings_of
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.halos import height_of

from .optics import near_field

_BLUR, _WIDE = 0.4, 2.5  # fringes; the second is a radius
_EDGE = 0.3  # of the greatest curvature
_GAP = 2  # pixels; so wide a gap in an edge is closed, and so far the blur has moved it out
_DARK = 0.3  # of the mean brightness; an opaque body has no phase to lack
_BODY = 1.0  # radians, about those of a cell
_SUNK = 0.1  # of the phase; in simulations a sound body left a third as much of the other sign


def around_wide_objects(fit: SmoothFit) -> Array | None:
    """The places outside every outline. None if no object is wide, or they crowd the rim."""
    depth, empty = _depth(fit), np.zeros(fit.polar.phase.shape, bool)
    if depth.max() < _WIDE * near_field(fit.problem.model).fringe or _crowds_rim(depth):
        return None
    empty[fit.problem.optics.view] = depth <= _GAP
    return like(empty, fit.polar.phase)


def body_error(fit: SmoothFit) -> float:
    """The RMS phase that such bodies may still lack, if a halo shows that they have sunk."""
    problem, fringes = fit.problem, _depth(fit) / near_field(fit.problem.model).fringe
    is_open = problem.optics.has_free_border and problem.empty is None
    if is_open and _crowds_rim(fringes):  # a texture has no outline
        return 0.0
    brightness = to_numpy(power(fit.field[problem.optics.view]))
    weights = (fringes / 2 - 1).clip(0, 1) * (brightness > _DARK * brightness.mean())
    unseen = float(np.mean(weights**2)) ** 0.5
    height = height_of(fit, 1.5)[0][problem.optics.view]
    halo = float(np.sum(height.clip(max=0) ** 2) / (np.sum(height**2) + 1e-20))
    return _BODY * unseen * min(halo / _SUNK**2, 1)


def _crowds_rim(depth: np.ndarray) -> bool:
    return bool(np.mean(np.concatenate([depth[0], depth[-1], depth[:, 0], depth[:, -1]]) > 0) > 0.5)


def _depth(fit: SmoothFit) -> np.ndarray:
    """How many pixels each place of the view lies within a closed edge."""
    view, width = fit.problem.optics.view, _BLUR * near_field(fit.problem.model).fringe
    amplitude, phase = (to_numpy(one[view]) for one in (abs(fit.field), fit.polar.unwrapped))
    cosines = dct2(single([np.log(amplitude.clip(min=0.01 * amplitude.mean())), phase]))
    squares = (2 * np.pi * width * rings_of(phase.shape).radius) ** 2
    curvature = np.hypot(*dct2(cosines * squares * np.exp(-squares / 2), inverse=True))
    edges = ndimage.binary_dilation(curvature > _EDGE * np.quantile(curvature, 0.99), None, _GAP)
    corners = np.zeros_like(edges)
    corners[np.ix_([0, -1], [0, -1])] = True  # not the whole rim, which a fibre crosses
    inside = ~ndimage.binary_propagation(corners & ~edges, mask=~edges)
    inside = ndimage.binary_erosion(inside, None, _GAP, border_value=1)
    return np.asarray(ndimage.distance_transform_edt(inside))
