"""How many slices a thick sample needs, and whether one that was taken for thin is thick."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, log2, pi

import numpy as np

from phaseless.backend import Array, dct2, fft2, ifft2, inner, like, power, single, to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.model.parameters import Parameter
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.optics.propagation import transfer_function
from phaseless.priors.power_law import rings_of
from phaseless.solvers.descent import in_support
from phaseless.solvers.polar import Polar
from phaseless.solvers.slice_fit import SliceFit
from phaseless.solvers.slices import Slices
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.rule import Rule, beats

from .modes import lit_difference
from .optics import MOST_SLICES, mean_frame, ptychography
from .probe import PROBE
from .wavefronts import from_axis

_LAG = 0.5  # radians, of the usual ray from one slice to the next
_FIRST_STEPS = 6
_CLEAR = 5.0  # deviations; thick samples gave 14 to 200, and thin ones less than 0
# The blur fills a column's false hollow, and takes about half of its height.
_BLUR, _OVERSHOOT, _MOST_TRIALS = 1.15, 3.0, 5
MOST, SOME = 0.5, 0.2
"""Shares of a misfit."""


def mean_square_frequency(problem: Problem) -> float:
    """Of the light that leaves the sample, in cycles a pixel."""
    optics = ptychography(problem.model)
    pattern = power(fft2(optics.probe_modes)).sum(axis=0)
    if not optics.is_bright_field:
        pattern = mean_frame(to_numpy(problem.intensities), to_numpy(problem.valid)).clip(min=0)
    squares = np.sum(from_axis(pattern[None] ** 0.5) ** 2, axis=0)
    return float(np.average(squares, weights=pattern))


def likely_count(problem: Problem) -> int:
    """One more than a power of 2, so that every other slice stays where there are fewer."""
    optics = ptychography(problem.model)
    assert optics.thickness and optics.wavelength and optics.pixel_size  # noqa: PT018
    rate = pi * optics.wavelength * mean_square_frequency(problem) / optics.pixel_size**2
    return min(2 ** max(ceil(log2(rate * optics.thickness / _LAG)), 0) + 1, MOST_SLICES)


def at_entrance(problem: Problem) -> Problem:
    """A probe that was found for a thin object is that in the middle of a thick one."""
    optics = ptychography(problem.model)
    assert optics.thickness and optics.wavelength and optics.pixel_size  # noqa: PT018
    lengths = -optics.thickness / 2, optics.wavelength, optics.pixel_size
    spectra = fft2(optics.probe_modes) * transfer_function(optics.frames_shape[1:], *lengths)
    return problem.under(optics.with_probe(ifft2(spectra)))


def first_fit(
    problem: Problem, count: int, free: Sequence[Parameter], phase: Array = 0.0
) -> SliceFit:
    """Of matter that only delays the light and is alike at every depth, from that `phase`."""
    coefficients = Polar.unwrapping(problem, problem.empty_beam).coefficients
    coefficients[2] += phase
    fit = SliceFit.tempered(problem, Slices.sharing(Polar(coefficients), count))
    return fit.advanced(steps=_FIRST_STEPS).advanced(free)


def may_lack_turns(fit: SliceFit) -> bool:
    return bool(np.ptp(to_numpy(dct2(fit.polar.projected_phase, inverse=True))) > pi)


def with_turns_found(fit: SliceFit, problem: Problem, free: Sequence[Parameter]) -> SliceFit:
    """From below, a column of atoms can come to rest a whole turn short. So come from above too."""
    radius = rings_of(tuple(fit.field.shape)).radius
    lens = np.exp(-_BLUR * radius**2 / mean_square_frequency(problem))
    for _ in range(_MOST_TRIALS):
        if not may_lack_turns(fit):
            break
        phase = fit.polar.projected_phase
        above = _OVERSHOOT * like(single(lens), phase) * phase
        rival = first_fit(problem, len(fit.polar.field), free, above)
        last, fit = fit, rival if mends(rival, fit, 0.0) else fit
        if not mends(rival, last, SOME):
            break
    return fit


def released(fit: SliceFit, free: Sequence[Parameter]) -> SliceFit:
    """With all the light, and with slices that may differ and absorb."""
    fit = replace(fit.advanced(free), is_even=False)
    while fit.is_tempered:
        fit = fit.advanced(free)
    return fit


def mends(rival: SmoothFit, leader: SmoothFit, share: float) -> bool:
    """Whether `rival` clearly leads, and removes that `share` of the misfit."""
    is_enough = Rule(least_share=share).mends_enough(rival, leader)
    return is_enough and advantage(leader.problem, rival.state, leader.state) > CLEARLY


def choose_count(contest: Contest) -> None:
    """Double the gaps as long as that is better, or else halve them."""

    def resliced(fit: SmoothFit, count: int) -> SliceFit:
        assert isinstance(fit, SliceFit)
        rival = SliceFit.resuming(fit.problem, fit.polar.resliced(count))
        return rival.advanced(contest.free).advanced(contest.free)

    first = rival = contest.fit
    while (count := len(rival.polar.field)) > 2:
        rival = resliced(rival, count // 2 + 1)
        if beats(contest.fit, rival):
            # The error falls as the square of the gap, so a third of the difference is left.
            contest.errors["slices"] = lit_difference(contest.fit, rival) / 3
            break
        contest.fit = rival if beats(rival, contest.fit) else contest.fit
    # More slices are only worth their time where these leave a misfit.
    while contest.fit is first and misfit_of(first.problem):
        count = 2 * len(first.polar.field) - 1
        if count > MOST_SLICES or not mends(rival := resliced(first, count), first, SOME):
            break
        contest.errors["slices"] = lit_difference(rival, first) / 3
        contest.fit = first = rival


def is_too_thick(fit: SmoothFit, free: Sequence[Parameter]) -> bool:
    """Whether two slices, about a depth of focus apart, mend a thin fit and change its field."""
    problem, light, slices = fit.problem, fit.state.light, Slices.sharing(fit.polar, 2)
    optics = ptychography(problem.model)
    precision = problem.valid / problem.deviance.variance(light)

    def score(deep: Problem) -> float:
        change = deep.state(in_support(deep, slices.field)).light - light
        lever = precision * change
        return inner(lever, problem.intensities - light) / (inner(lever, change) + 1e-20) ** 0.5

    # Only λ·thickness/pixel² counts, so any lengths serve where none are known.
    wavelength, pixel = optics.wavelength or 1e-10, optics.pixel_size or 1e-8
    depth = pixel**2 / (pi * wavelength * mean_square_frequency(problem))
    deep = problem.under(optics.changed(thickness=depth, wavelength=wavelength, pixel_size=pixel))
    # A found probe lies in the sample's middle, and a stated one on its first face.
    if score(deep := at_entrance(deep) if PROBE in free else deep) <= _CLEAR:
        return False
    rival = SliceFit.resuming(deep, slices).advanced(free)
    return mends(rival, fit, MOST) and lit_difference(fit, rival) >= 2 * fit.rough_phase_error
