"""Matter does not amplify light, but a false field that fits two planes often does."""

import numpy as np

from phaseless.backend import to_numpy
from phaseless.stacks.geometry import outer_eighth
from phaseless.survey.contest import Contest

_RIPPLE = 1.1  # times the beam's amplitude; noise and edges stayed below in 200 sound fits
# Radians for the RMS of what exceeds it, and at most. Simulated beads were off by 5 to 10 times.
_OVER_EXCESS, _MOST = 5.0, 0.3


def add_amplification_error(contest: Contest) -> None:
    """Where the beam is known: in the places that are held empty, or along a level border."""
    fit, optics = contest.fit, contest.fit.problem.optics
    empty, amplitude = fit.problem.empty, to_numpy(abs(fit.polar.field))[optics.view]
    if optics.frames_shape[0] != 2 or (empty is None and optics.has_free_border):
        return
    is_beam = outer_eighth(amplitude.shape) if empty is None else to_numpy(empty)[optics.view]
    excess = (amplitude / np.median(amplitude[is_beam]) - _RIPPLE).clip(min=0)
    contest.errors["amplification"] = min(_OVER_EXCESS * float(np.mean(excess**2)) ** 0.5, _MOST)
