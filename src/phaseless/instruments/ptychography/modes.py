"""The incoherent modes of the probe, which are added one at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phaseless.backend import fft2, ifft2, inner, power, to_numpy
from phaseless.checks.misfit import misfit_of
from phaseless.model import Model, State
from phaseless.model.prediction import CLEARLY
from phaseless.model.problem import Problem
from phaseless.optics.zero_frequency import mean_slopes
from phaseless.solvers.polar import phase_difference
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.choices import Choice
from phaseless.survey.contest import Contest

from .gauge import mode_shares, orthogonal
from .optics import MOST_MODES, ptychography
from .probe import PROBE

# Of the light. A faint mode grows slowly, and a needless one fades fast.
_FIRST_SHARE, _LEAST_SHARE = 0.15, 0.03
_WORTH_ANOTHER = 0.85  # of the scatter; a mode that leaves more is the last to be tried,
_STRONG_MODE = 0.1  # unless it holds this much light: a source's width gives one for each axis


def _is_plausible(_: Problem, after: Problem) -> bool:
    """A very faint mode mends the detector's blur, and is not worth its time."""
    return bool(mode_shares(after.model.value("probe"))[-1] > _LEAST_SHARE)


_FOR_A_MODE = Choice(PROBE, is_plausible=_is_plausible)


def add_modes(contest: Contest, wanted: int | None) -> None:
    """As many as are `wanted`, or else as long as each is clearly better."""
    contest.rule = contest.rule._replace(least_lead=0.0)  # a needless mode fades by itself
    for _ in range(len(contest.fit.problem.model.value("probe")), wanted or MOST_MODES):
        last, free, before = contest.fit, contest.free, contest.fit.problem
        model, deviations = _with_another_mode(before, last.state)
        # A probe that was fitted has taken up most of what another mode would explain.
        least = CLEARLY if PROBE not in free else -np.inf if misfit_of(before) else 0
        if not (wanted or deviations > least):
            return
        rival, with_probe = replace(last, problem=before.changed(model=model)), [*free, PROBE]
        with_probe = list(dict.fromkeys(with_probe))
        if wanted:
            contest.fit, contest.free = rival, with_probe
            contest.settle()
            continue
        if not contest.race(_FOR_A_MODE, rival.advanced(with_probe)):
            return
        # A needless mode can lead the others out of a false minimum, and then fade.
        if has_faded := not _is_plausible(before, contest.fit.problem):
            contest.fit = _without_weakest_mode(contest.fit)
            contest.settle()
        if contest.fit.negative_log_evidence > last.negative_log_evidence:  # the lead did not last
            contest.fit, contest.free = last, free
        if has_faded or contest.fit is last:
            return
        # The modes that are too faint to be found would move the field further.
        contest.errors["modes"] = lit_difference(last, contest.fit) / 2
        now, earlier = (one.scatter.variance(one.level) for one in (contest.fit.problem, before))
        weakest = mode_shares(contest.fit.problem.model.value("probe"))[-1]
        if now > _WORTH_ANOTHER * earlier and weakest < _STRONG_MODE:
            return


def _without_weakest_mode(fit: SmoothFit) -> SmoothFit:
    optics = ptychography(fit.problem.model)
    optics = optics.with_probe(orthogonal(optics.probe_modes)[:-1])
    return replace(fit, problem=fit.problem.under(optics))


def lit_difference(fit: SmoothFit, other: SmoothFit) -> float:
    """Of the phase where the probe has been, less a tilt."""
    first, second = (fit.problem.optics.where_lit(to_numpy(one.field)) for one in (fit, other))
    ramp = np.tensordot(mean_slopes(first * second.conj()), np.indices(first.shape), 1)
    return phase_difference(first, second * np.exp(1j * ramp))


def _with_another_mode(problem: Problem, state: State) -> tuple[Model, float]:
    """The model with the new mode that the residuals call for most, and by how many deviations."""
    optics, light = ptychography(problem.model), state.light
    precision = problem.weights(slice(None)) / problem.deviance.variance(light)

    def deviations(mode: np.ndarray) -> float:
        alone = replace(
            problem.model, optics=optics.with_probe(mode[None]).changed(stray_light=None)
        )
        extra = problem.changed(model=alone).state(state.field).light
        # What it adds to all frames alike, the present modes can give up.
        extra = extra - light * (extra.sum(axis=0) / (light.sum(axis=0) + 1e-30))
        lever = precision * extra
        return inner(lever, problem.intensities - light) / (inner(lever, extra) + 1e-30) ** 0.5

    modes = optics.probe_modes
    score, mode = max(((deviations(one), one) for one in _candidates(modes)), key=lambda p: p[0])
    beams = optics.propagated(np.concatenate([modes, mode[None]]))
    kept = (power(beams[:-1]).sum(axis=0) / (power(beams).sum(axis=0) + 1e-30)) ** 0.5
    found = optics.with_probe(optics.propagated(beams * kept, backward=True))
    return replace(problem.model, optics=found), score


def _candidates(modes: np.ndarray) -> Iterator[np.ndarray]:
    """A source of some width tilts the probe, and a vibration shifts it."""
    main, flat = modes[0], modes.reshape(len(modes), -1).T
    frequencies = np.meshgrid(*map(np.fft.fftfreq, main.shape), indexing="ij")
    tilted = [(axis - axis.mean()) * main for axis in np.indices(main.shape)]
    for mode in (*tilted, *(ifft2(f * fft2(main)) for f in frequencies)):
        new = mode - (flat @ np.linalg.lstsq(flat, mode.ravel(), rcond=None)[0]).reshape(main.shape)
        yield new * (_FIRST_SHARE * inner(modes, modes) / (inner(new, new) + 1e-30)) ** 0.5
