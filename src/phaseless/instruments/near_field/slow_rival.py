"""A rival with stronger slow phase shows how much of that the frames leave open.

Under a free border, the object beyond the frame bends the phase within. The power law is learned
from the detail, and if it levels off, the fit has no slow phase and seems sure of that.
"""

from dataclasses import replace
from math import inf

import numpy as np

from phaseless.backend import to_numpy
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.priors.power_law import PowerLaw
from phaseless.solvers.smooth_fit import STEPS, SmoothFit
from phaseless.stacks.planes import DRIFT
from phaseless.stacks.tilt import least_seen_by_shifts, slow_variance
from phaseless.survey.contest import Contest

from .optics import near_field

_PERIOD = 5.0  # fringes; at that period the frames show an eighth of the phase, and less beyond
_MEASURED = 10.0  # times the noise's power
# Of the amplitude spectrum. With it the difference matched the error best on simulated stacks of
# photographs and of cells, among slopes of 1, 1.5 and 2.
_SLOPE = 1.5
_ROUNDS = 2
_ON_THE_WAY = 0.8  # of the change; the truth lay about that far from the fit
_BEYOND = 0.4  # of the slowest phase within the frame, in the same simulations
_HOLDING = 0.01  # of absorption to delay; with less, a radian dims the light by under 2%
_AT_RIM = 0.5  # of the phase, in the same simulations


def add_slow_error(contest: Contest) -> None:
    """Once, and so in the largest pixels. Not if anything else holds the slow phase."""
    problem = contest.fit.problem
    is_tied = abs(contest.fit.polar.absorption) > _HOLDING
    is_held = problem.is_real or problem.empty is not None or is_tied
    if problem.optics.has_free_border and not (is_held or "beyond" in contest.errors):
        view = problem.optics.view
        phase = to_numpy(contest.fit.polar.levelled(view)[1].unwrapped)[view]
        # A strong slow phase leaves the rival nothing to add, but has its like beyond the frame.
        unseen = _BEYOND * slow_variance(phase, np.ones(phase.shape, bool)) ** 0.5
        unseen = min(unseen, least_seen_by_shifts(problem.optics))
        contest.errors["beyond"] = max(_ON_THE_WAY * _change(contest), unseen)


def add_rim_error(contest: Contest) -> None:
    """An empty beam does not hold what crosses the rim, and half of its fringes are lost."""
    fit, view = contest.fit, contest.fit.problem.optics.view
    if fit.problem.empty is None or not fit.problem.optics.has_free_border:
        return
    phase, is_empty = to_numpy(fit.polar.unwrapped)[view], to_numpy(fit.problem.empty)[view]
    depth = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) for n in phase.shape))
    is_open = ~is_empty * np.exp(-depth / near_field(fit.problem.model).fringe)
    height = np.minimum(abs(phase - np.median(phase[is_empty])), phase.std())
    error = _AT_RIM * float(np.mean((is_open * height) ** 2) ** 0.5)
    contest.errors["rim"] = min(error, least_seen_by_shifts(fit.problem.optics))


def _slowest_measured(fit: SmoothFit) -> float:
    """The frequency down to which the phase's law rests on the frames; higher in low light."""
    curvature, slowest = fit.curvature_and_drift()[0], 1 / near_field(fit.problem.model).fringe
    frequencies = slowest / np.geomspace(_PERIOD, 2, 8)
    information = np.interp(frequencies, curvature.rings.centres, curvature.phase)
    is_measured = fit.spectra(frequencies)[1] * information > _MEASURED
    return float(frequencies[is_measured.argmax() if is_measured.any() else -1])


def _change(contest: Contest) -> float:
    """The RMS change of the phase if its spectrum goes on rising towards the frame's own size."""
    fit, optics = contest.fit, contest.fit.problem.optics
    fit = fit if fit.laws else fit.with_priors_learned()
    assert fit.laws is not None
    amplitude, phase = fit.laws
    start, knee = _slowest_measured(fit), 0.25 / max(optics.field_shape)
    height = float(phase.spectrum(np.array(start))) * (start / knee) ** (2 * _SLOPE)
    laws, rival = (amplitude, phase._replace(slower=PowerLaw(height, knee, _SLOPE))), fit
    # Under a misfit, a second round would only follow the model's errors.
    for _ in range(1 if misfit_of(with_detector_noise(fit.problem, fit.state.light)) else _ROUNDS):
        # A fit that has not moved yet keeps its laws.
        rival = replace(rival, laws=laws, move=inf).advanced(contest.free, 4 * STEPS)
    polars = [fit.polar, rival.polar]
    if DRIFT in contest.free:  # the tilt then has an error of its own
        polars = [one.levelled(optics.view)[1] for one in polars]
    return float(to_numpy(polars[0].unwrapped - polars[1].unwrapped)[optics.view].std())
