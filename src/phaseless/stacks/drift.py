"""Pictures that have moved sideways from one plane of a stack to the next."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import fft

from phaseless.backend import Array, inner, positive, taper
from phaseless.model import Model, State
from phaseless.model.problem import Problem
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest
from phaseless.survey.effects import try_afresh_with_effects

from .planes import DRIFT, anchored, contrasts

_WIDEST_TILT = 1 / 16  # the farthest plane's drift, as a share of the frame
_TRIAL_STEPS = 6


def _guesses(problem: Problem, _: State) -> Iterator[Model]:
    """Drifts of a pixel or more. They can be false, so small steps from none are tried first.

    Two planes fit any drift with a tilt, so theirs shows in no misfit.
    """
    if not (problem.has_misfit or problem.optics.frames_shape[0] == 2):
        return
    guesses = [correlated_drift(problem)]
    if problem.has_misfit:
        guesses.append(_best_tilt(problem, anchored(problem) @ problem.model.value("distances")))
    far = [problem.model.with_value("drift", one) for one in guesses if abs(one).max() >= 1]
    if far and not problem.model.value("drift").any():
        yield problem.model
    yield from far


FOR_DRIFT = Choice(DRIFT, _guesses)


def try_drift_beside_blur(contest: Contest) -> None:
    """Under a blur that is not yet known, a false drift can fit better than the true one."""
    problem = contest.fit.problem
    detector = problem.model.detector
    may_blur = detector.effects and detector.repeats == 1  # larger pixels would hide it
    if not (may_blur and DRIFT in contest.free and problem.has_misfit):
        return
    drift = correlated_drift(problem)
    if abs(drift - problem.model.value("drift")).max() > 1:
        try_afresh_with_effects(contest, problem.model.with_value("drift", drift))


def try_drift_beside_empty_beam(contest: Contest) -> None:
    """A tilt about each particle can stand in for a drift, until the beam around it is held."""
    problem = contest.fit.problem
    if problem.empty is None or FOR_DRIFT not in contest.choices or DRIFT in contest.free:
        return
    if correlated_drift(problem).any():
        contest.race(FOR_DRIFT, contest.fit.advanced([*contest.free, DRIFT]))


def correlated_drift(problem: Problem) -> np.ndarray:
    """To half a pixel, from the frames alone."""
    distances, anchor = problem.model.value("distances"), anchored(problem)
    shows = anchor.any(axis=1) | (anchor.sum(axis=0) != 0)
    drift = np.zeros((len(distances), 2))
    drift[shows] = _correlated(contrasts(problem)[shows], distances[shows])
    return np.asarray(anchor @ drift)


def _correlated(contrast: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Where each plane's picture lies, in pixels, relative to the first.

    Defocus reverses the contrast of some frequencies, so two planes need not correlate at all. But
    it does so evenly in all directions: the cross-spectrum is the drift's ramp but for its signs,
    and its square peaks at twice the drift.
    """
    shape = np.array(contrast.shape[1:])
    spectra = fft.rfft2(contrast * taper(contrast.shape[1:]))
    drift = np.zeros((len(contrast), 2))
    for last, this in pairwise(np.argsort(distances)):
        cross = spectra[this] * spectra[last].conj()
        # Partly whitened, so that neither a few coarse fringes nor the noise decide.
        match = fft.irfft2(cross**2 / (abs(cross) ** 1.5 + 1e-30), tuple(shape))
        peak = np.array(np.unravel_index(match.argmax(), match.shape))
        drift[this] = drift[last] + ((peak + shape // 2) % shape - shape // 2) / 2
    return drift


def _best_tilt(problem: Problem, heights: np.ndarray) -> np.ndarray:
    """A drift that grows with the distance, as when the stage is not parallel to the beam.

    A strong object's planes look too unlike to be correlated, so each trial is a short fit.
    """
    lever = heights[:, None] / max(abs(heights).max(), 1e-30)
    reach = _WIDEST_TILT * min(problem.optics.frames_shape[1:])
    misfits: dict[tuple[int, int], float] = {}
    best, last = (0, 0), None
    while best != last:
        for down, across in ((0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)):
            if (tilt := (best[0] + down, best[1] + across)) not in misfits and max(
                map(abs, tilt)
            ) <= reach:
                model = problem.model.with_value("drift", lever * tilt)
                misfits[tilt] = _misfit_of_short_fit(problem.changed(model=model))
        best, last = min(misfits, key=misfits.__getitem__), best
    return np.asarray(lever * best)


def _misfit_of_short_fit(problem: Problem) -> float:
    def amplitude_error(light: Array, intensities: Array) -> Array:
        return (positive(intensities) / (light + 1e-24)) ** 0.5 - 1

    field = problem.empty_beam
    for _ in range(_TRIAL_STEPS):
        field = field + problem.backproject(field, amplitude_error) / problem.normal.coverage
    error = (
        problem.state(field).light ** 0.5 - positive(problem.intensities) ** 0.5
    ) * problem.valid
    return inner(error, error)
