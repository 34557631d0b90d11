"""Where slow phase is missed, an object sinks and draws the beam around it down: a halo.

The frames hardly show a phase without curvature, and such a phase is extreme at its boundary. So a
halo is deepest right beside the object. A bubble among cells is deepest in its own middle, and is
left as it is.
"""

import numpy as np
from scipy import ndimage

from phaseless.backend import blur, like, to_numpy
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.rule import beats

from .empty_beam import takes_the_lead

_BESIDE = 4  # pixels, in which a blurred edge rises
_CLEAR = 0.1  # of the beam's amplitude; a halo absorbs no more
_ROUNDS, _LEAST_GROWTH = 3, 0.05  # of what is not empty
_LEAST_FILLING = 0.1  # a wider prior would outweigh the hold on the empty beam
# Standard errors. The wider prior lets more noise through, and so in simulations fits that were
# nearer the truth predicted up to 8 worse.
_MOST_BEHIND = 9.0
_UPSIDE_DOWN = 0.5  # radians; a weaker object is too nearly linear to have a false minimum


def pin_halos(contest: Contest) -> None:
    """Add them to the empty beam, if there is one."""
    if contest.fit.problem.empty is None or contest.fit.problem.is_real:
        return
    # A halo too can pass for a particle that is upside down, so in haste that trial comes last.
    for step in (_grow_empty_beam, _try_turned_over)[:: 1 if contest.is_brief else -1]:
        step(contest)


def _grow_empty_beam(contest: Contest) -> None:
    for number in range(_ROUNDS - contest.is_brief):
        fit, view = contest.fit, contest.fit.problem.optics.view
        empty, amplitude = to_numpy(fit.problem.empty), to_numpy(blur(abs(fit.polar.field), 1.0))
        is_clear = abs(amplitude / amplitude[empty].mean() - 1) < _CLEAR
        is_halo = halos_of(height_of(fit)[0][view]) & is_clear[view]
        grown = empty.copy()
        grown[view] |= ndimage.binary_opening(is_halo, iterations=2)
        if number and (grown & ~empty).sum() < _LEAST_GROWTH * (~empty[view]).sum():
            return
        filling = max(1 - float(grown[view].mean()), _LEAST_FILLING)
        problem = fit.problem.changed(empty=like(grown, fit.problem.empty), filling=filling)
        if not takes_the_lead(contest, problem, _MOST_BEHIND):
            return


def height_of(fit: SmoothFit, width: float = 1.0) -> tuple[np.ndarray, float]:
    """The blurred phase over the beam's, with the sign that makes most of it positive; the sign."""
    phase, view = to_numpy(blur(fit.polar.unwrapped, width)), fit.problem.optics.view
    empty = fit.problem.empty
    phase = phase - np.median(phase[view] if empty is None else phase[to_numpy(empty)])
    sign = 1.0 if np.sum(phase[view] ** 3) > 0 else -1.0
    return sign * phase, sign


def halos_of(height: np.ndarray) -> np.ndarray:
    """The hollows beside whose deepest point the `height` rises to half as much above zero."""
    from skimage.segmentation import watershed  # slow to import

    hollows = watershed(height, mask=height < 0, connectivity=2)
    near = ndimage.maximum_filter(height, 2 * _BESIDE + 1)
    is_deepest = height == ndimage.minimum_filter(height, 3)
    return np.isin(hollows, hollows[is_deepest & (near > -height / 2)]) & (hollows > 0)


def _try_turned_over(contest: Contest) -> None:
    """A small, thick particle can settle upside down, which no small step undoes."""
    fit = contest.fit
    height, sign = height_of(fit)
    if height[fit.problem.optics.view].min() < -_UPSIDE_DOWN:
        polar = fit.polar.less_phase(2 * sign * height.clip(max=0)).without_envelope()
        start = SmoothFit.resuming(fit.problem, polar)
        # With the distances free, the planes would move to negate the whole field.
        rival = finished(converged(start, TRIAL_ROUNDS))
        contest.fit = rival if beats(rival, fit) else fit
