"""An object that is many fringes wide, of which one frame shows little but the edge.

Its body has as faint a contrast as an uneven beam, so a fit sinks it and leaves a halo.
Held level right up to that edge, the empty beam lifts the body again.
"""

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, dct2, like, single, to_numpy
from phaseless.priors.power_law import rings_of
from phaseless.solvers.smooth_fit import SmoothFit

from .material import halo_share
from .optics import near_field

# These four are in fringes.
_SHARP, _SOFT = 0.4, 1.0  # blurs, in which a clear edge and a soft object show
_WIDE = 2.5  # the least radius
_SEEN = 2.0  # from an edge; nearer to it, the frame shows the phase
_EDGE, _FAINT = 0.3, 0.15  # of the greatest curvature, in each of those blurs
_GAP = 2  # pixels; the blur moves an edge out by as much, and such gaps in it are closed
_DARK = 0.5  # of the beam's amplitude; the phase of an opaque body does not count
_BODY = 1.0  # radians, about those of a cell
_HALO = 0.1  # of the phase; in simulations a sound body left a third as much of the other sign


def around_wide_objects(fit: SmoothFit) -> Array | None:
    """The places outside every outline and soft object. None unless one is wide and apart."""
    depth, fringe = _depth(fit), near_field(fit.problem.model).fringe
    if depth.max() < _WIDE * fringe or _crowds_rim(depth):
        return None
    is_apart = ndimage.distance_transform_edt(depth == 0) > _SEEN * fringe
    is_soft = is_apart & (_curvature(fit, _SOFT) > _FAINT)
    near_soft = ndimage.binary_dilation(is_soft, iterations=round(_SEEN * fringe))
    empty = np.zeros(fit.polar.phase.shape, bool)
    empty[fit.problem.optics.view] = (depth <= _GAP) & ~ndimage.binary_fill_holes(near_soft)
    return like(empty, fit.polar.phase) if empty.any() else None


def body_error(fit: SmoothFit) -> float:
    """The RMS phase that such bodies may lack if they have a halo, or differ from the beam."""
    problem, fringes = fit.problem, _depth(fit) / near_field(fit.problem.model).fringe
    is_open = problem.optics.has_free_border and problem.empty is None
    # A texture has no outline, and what only absorbs has no phase to lose.
    if fit.mostly_absorbs or (is_open and _crowds_rim(fringes)):
        return 0.0
    amplitude = to_numpy(abs(fit.field[problem.optics.view]))
    beam = np.median(amplitude[fringes == fringes.min()])
    weights = (fringes / _SEEN - 1).clip(0, 1) * (amplitude > _DARK * beam)
    if not weights.any():
        return 0.0
    # By the transport of intensity, an amplitude δa stands for π·δa·r² of phase over r fringes.
    unlike = abs(np.average(amplitude, weights=weights) / beam - 1)
    lack = max(_BODY * (halo_share(fit) / _HALO) ** 2, np.pi * unlike * fringes.max() ** 2)
    return float(min(lack, _BODY) * np.mean(weights**2) ** 0.5)


def _crowds_rim(depth: np.ndarray) -> bool:
    return bool(np.mean(np.concatenate([depth[0], depth[-1], depth[:, 0], depth[:, -1]]) > 0) > 0.5)


def _depth(fit: SmoothFit) -> np.ndarray:
    """How many pixels each place of the view lies within a closed edge."""
    edges = ndimage.binary_dilation(_curvature(fit, _SHARP) > _EDGE, None, _GAP)
    corners = np.zeros_like(edges)
    corners[np.ix_([0, -1], [0, -1])] = True  # not the whole rim, which a fibre crosses
    inside = ~ndimage.binary_propagation(corners & ~edges, mask=~edges)
    inside = ndimage.binary_erosion(inside, None, _GAP, border_value=1)
    return np.asarray(ndimage.distance_transform_edt(inside))


def _curvature(fit: SmoothFit, fringes: float) -> np.ndarray:
    """Of the field's logarithm in a blur of so many `fringes`, over about its greatest."""
    view, width = fit.problem.optics.view, fringes * near_field(fit.problem.model).fringe
    amplitude, phase = (to_numpy(one[view]) for one in (abs(fit.field), fit.polar.unwrapped))
    cosines = dct2(single([np.log(amplitude.clip(min=0.01 * amplitude.mean())), phase]))
    squares = (2 * np.pi * width * rings_of(phase.shape).radius) ** 2
    curvature = np.hypot(*dct2(cosines * squares * np.exp(-squares / 2), inverse=True))
    return np.asarray(curvature / (np.quantile(curvature, 0.99) + 1e-30))
