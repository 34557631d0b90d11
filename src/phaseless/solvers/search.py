"""The gradient solver's way to the right minimum: rival starts, chosen by validation pixels."""

from collections import deque
from collections.abc import Generator, Sequence

from phaseless.prediction import advantage
from phaseless.unknowns import Unknown

from .smooth_fit import SmoothFit

Rounds = Generator[SmoothFit, None, SmoothFit]
"""Yields the leading fit after every round, and returns it at the end."""

# Of the rounds that thick objects took in simulations: to leave the empty beam, to show which
# minimum a start leads to, and to converge.
_FREE_ROUNDS, TRIAL_ROUNDS, _MOST_ROUNDS = 4, 5, 25
_MOST_ESCAPES = 4


def settled(fit: SmoothFit, rounds: int = _MOST_ROUNDS, free: Sequence[Unknown] = ()) -> Rounds:
    """Advance `fit` until it has converged, for so many `rounds` at most."""
    earlier = deque([fit], maxlen=2)
    for _ in range(rounds):
        fit = fit.advanced(free)
        yield fit
        # Under a misfit the field can creep on for ever, fitting the model's errors.
        is_stalled = (
            fit.problem.has_misfit
            and len(earlier) == 2
            and advantage(fit.problem, fit.state, earlier[0].state) < 1
        )
        if fit.has_converged or is_stalled:
            break
        earlier.append(fit)
    return fit


def escaped(fit: SmoothFit) -> Rounds:
    """Try other starts, most of them only while `fit` leaves more than noise, and keep the best."""
    if fit.problem.has_misfit:
        plain = SmoothFit.starting(fit.problem, fit.problem.empty_beam).without_priors(_FREE_ROUNDS)
        fit = yield from _better(fit, plain)
    for _ in range(_MOST_ESCAPES if fit.problem.bounds is None else 0):
        last, fit = fit, (yield from _better(fit, fit.without_vortices()))
        if not fit.problem.has_misfit or advantage(fit.problem, fit.state, last.state) < 2:
            break
    return fit


def finished(rounds: Rounds) -> SmoothFit:
    """The fit that the `rounds` end with."""
    try:
        while True:
            next(rounds)
    except StopIteration as end:
        fit: SmoothFit = end.value
        return fit


def _better(fit: SmoothFit, start: SmoothFit) -> Rounds:
    for rival in settled(start, TRIAL_ROUNDS):
        leads = advantage(fit.problem, rival.state, fit.state) > 0
        yield rival if leads else fit
    return rival if leads else fit
