"""Matter does not amplify light, but a false field that fits two planes often does."""

import numpy as np
from scipy import ndimage

from phaseless.backend import to_numpy
from phaseless.model.problem import RANDOM_PHASE
from phaseless.stacks.geometry import outer_eighth
from phaseless.survey.contest import Contest

_RIPPLE = 1.1  # times the beam's amplitude; noise and edges stayed below in 200 sound fits
# Radians for the RMS of what exceeds it, and at most. Simulated beads were off by 5 to 10 times.
_OVER_EXCESS, _MOST = 5.0, 0.3
_DARK, _AROUND = 0.2, 2  # of the beam's amplitude, and pixels


def add_amplification_error(contest: Contest) -> None:
    """Where the beam is known: in the places that are held empty, or along a level border."""
    fit, optics = contest.fit, contest.fit.problem.optics
    empty, amplitude = fit.problem.empty, to_numpy(abs(fit.polar.field))[optics.view]
    if optics.frames_shape[0] != 2 or (empty is None and optics.has_free_border):
        return
    is_beam = outer_eighth(amplitude.shape) if empty is None else to_numpy(empty)[optics.view]
    amplitude = amplitude / np.median(amplitude[is_beam])
    error = _OVER_EXCESS * float(np.mean((amplitude - _RIPPLE).clip(min=0) ** 2)) ** 0.5
    if error and not fit.mostly_absorbs:  # it has gone through zero in place of a turn of phase
        is_unknown = ndimage.binary_dilation(amplitude < _DARK, iterations=_AROUND)
        error = max(error, RANDOM_PHASE * float(is_unknown.mean()) ** 0.5)
    contest.errors["amplification"] = min(error, _MOST)
