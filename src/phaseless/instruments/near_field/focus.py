"""The distance of a single hologram."""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.integrate import cumulative_trapezoid

from phaseless.backend import taper, to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.optics.propagation import defocus_rate
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest, tried
from phaseless.survey.rule import beats, has_more_evidence

from .optics import NearField

LEAST_RINGS = 2
"""Fewer can be chance, or come from the object's own size."""
ENOUGH_RINGS = 9
"""So many placed measured holograms to 0.4%."""
_STEPS = (0.12, 0.05, 0.02, 0.008)  # the rings of 64-pixel holograms were up to 18% off
_MOST_UNEVEN = 1.45  # simulated beads left up to 1.3 in focus, and 1.6 or more in a false minimum
_NORMAL = 2.198  # the mean square of a normal variable over its median square
_TRIALS = 2000  # at which the peak of a hologram with 300 rings is still sampled


def in_focus(optics: NearField, frame: np.ndarray, valid: np.ndarray) -> tuple[NearField, float]:
    """The optics at the distance whose rings the spectrum shows best, and how many it shows."""
    filled = np.where(valid, frame, frame[valid].mean())
    strength = _ring_strength(filled, optics.wavelength_in_pixels)
    least, greatest = optics.focus_range
    distance = max(np.geomspace(least, greatest, _TRIALS), key=strength)
    focused = optics.at(distance * optics.pixel_size)
    return focused, strength(distance) ** 2


def refocus(contest: Contest, limits: tuple[float, float]) -> None:
    """Try distances on either side, ever nearer. The field is too tied to one for descent."""
    absorbing = contest.fit.mostly_absorbs
    for step in _STEPS:
        leader, problem = contest.fit, contest.fit.problem
        distances = np.outer([1 - step, 1 + step], problem.model.value("distances")).clip(*limits)
        models = (problem.model.with_value("distances", one) for one in distances)
        rivals = (tried(problem.changed(model=one), [], absorbing=absorbing) for one in models)
        best, second, third = sorted([leader, *rivals], key=lambda fit: fit.negative_log_evidence)
        if step == _STEPS[0] and not has_more_evidence(best, third):
            contest.doubts.append(
                "The frame fits about as well at other distances. State the distance."
            )
        # A misfit is least at a distance of its own, so it takes clear evidence to move then.
        if best.problem.has_misfit and best is not leader and not beats(best, leader):
            best, second = leader, best
        contest.fit = best
        if not has_more_evidence(best, second):
            contest.ties = [second]
    if np.isclose(contest.fit.problem.model.value("distances")[0], limits).any():
        contest.doubts.append("The best distance is at the end of the range. Widen the range.")
    contest.stated = contest.fit.problem


def focus_doubts(fit: SmoothFit) -> list[str]:
    """A free field fits one frame at any distance, but only at the right one is it matter."""
    if fit.problem.material is None and fit.amplifies:
        flaw = "is brighter than the beam"
    elif misfit_of(fit.problem) and _unevenness(fit) > _MOST_UNEVEN:
        flaw = "leaves more than noise"
    else:
        return []
    return [f"At the distance that was found, the field {flaw}. State the distance."]


def _unevenness(fit: SmoothFit) -> float:
    """It is 1 for noise of any gain, and more where a few places hold most of the residuals."""
    problem, light = fit.problem, fit.state.light
    squares = (problem.intensities - light) ** 2 / (light + problem.level / 10)
    squares = to_numpy(squares[problem.valid])
    return float(squares.mean() / (_NORMAL * np.median(squares) + 1e-30))


def _ring_strength(frame: np.ndarray, wavelength: float) -> Callable[[float], float]:
    """For any distance, about the root of the number of its rings that the spectrum shows.

    An object and its twin interfere, so the power at each frequency swings with twice the phase
    of the propagation (Thon 1966).
    """
    tapered = (frame - frame.mean()) * taper(frame.shape)
    shape = [2 * length for length in frame.shape]
    spectrum = abs(fft.rfft2(tapered, shape)) ** 2
    radius = np.hypot(*np.ix_(fft.fftfreq(shape[0]), fft.rfftfreq(shape[1])))
    travels = (radius > 0) & (radius < min(0.5, 0.9 / wavelength))
    rings = np.unique(np.rint(radius[travels] * min(shape)), return_inverse=True)[1]
    counts = np.bincount(rings)
    power, centres = (np.bincount(rings, values[travels]) / counts for values in (spectrum, radius))
    rates, logarithm = 2 * defocus_rate(centres**2, wavelength), np.log(power + 1e-30)
    noise = np.quantile(power, 0.15)

    def ring_mean(values: np.ndarray, half: float) -> np.ndarray:
        summed = cumulative_trapezoid(values, rates, initial=0)
        lower, upper = (rates + np.array([[-half], [half]])).clip(rates[0], rates[-1])
        return np.asarray(
            np.diff(np.interp([lower, upper], rates, summed), axis=0)[0] / (upper - lower)
        )

    def strength(distance: float) -> float:
        half = np.pi / distance  # of one ring
        trend = ring_mean(logarithm, half)
        # Twice, or the bend of a falling spectrum would pass for a ring.
        swing = logarithm - trend - ring_mean(logarithm - trend, half)
        is_seen = (rates > half) & (rates < rates[-1] - half) & (np.gradient(rates) < half / 2)
        weights = is_seen * np.clip(1 - noise / np.exp(trend), 0, 1) ** 2 * np.gradient(rates)
        terms = weights * swing * np.exp(1j * distance * rates)
        parts = (
            np.bincount((rates / (2 * half)).astype(int), part) for part in (terms.real, terms.imag)
        )
        # It takes several rings that agree. A swing under a tenth counts for little.
        scatter = sum(np.sum(part**2) for part in parts) + np.sum(weights) * 2 * half * 0.1**2
        return float(abs(terms.sum()) / (scatter + 1e-30) ** 0.5)

    return strength
