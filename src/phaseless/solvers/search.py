"""The gradient solver's way to the right minimum: rival starts, chosen by validation pixels."""

from collections import deque
from collections.abc import Generator, Sequence
from math import inf, log

from phaseless.model.parameters import Parameter
from phaseless.model.prediction import advantage
from phaseless.model.scatter import unexplained_share

from .smooth_fit import STEPS, SmoothFit

Rounds = Generator[SmoothFit, None, SmoothFit]
"""Yields the leading fit after every round, and returns it at the end."""

# Of the rounds that thick objects took in simulations: to leave the empty beam, to show which
# minimum a start leads to, and to converge.
_FREE_ROUNDS, TRIAL_ROUNDS, MOST_ROUNDS = 4, 5, 25
_MOST_ESCAPES = 4
_MOST_LEFT = 0.1  # of the contrast; a fit that leaves more may have missed the steep parts
_STALLED = 0.02  # of the scatter in two rounds, which is about how well it is known
_LEAST_GAIN = 0.001  # nats a number; the field has then moved by under 5% of its posterior's width
_CREEPING = 0.02  # radians a round; measured data with a misfit all had larger errors


def converged(fit: SmoothFit, rounds: int = MOST_ROUNDS, free: Sequence[Parameter] = ()) -> Rounds:
    """Advance `fit` until it has converged, for so many `rounds` at most."""
    earlier = deque([fit], maxlen=2)
    for number in range(rounds):
        # What is slow to converge is ill-conditioned, and L-BFGS then needs longer runs.
        is_slow = rounds > 2 * TRIAL_ROUNDS and number >= 3
        fit = fit.advanced(free, 4 * STEPS if is_slow else STEPS)
        yield fit
        # Under a misfit the field can creep on for ever, fitting the model's errors.
        is_stalled = fit.problem.has_misfit and (
            (len(earlier) == 2 and _is_no_better(fit, earlier[0]))
            or (fit.move < _CREEPING and _scatter_change(fit, earlier[-1]) < _STALLED / 2)
        )
        is_stalled = is_stalled or (number > 0 and _gains_nothing(fit, earlier[-1]))
        is_stalled = is_stalled or (number > 1 and _has_come_round(fit, *earlier))
        if (fit.has_converged or is_stalled) and moved_by(free, earlier[-1], fit) <= 0.5:
            break
        earlier.append(fit)
    return fit


def roughly_converged(
    fit: SmoothFit, rounds: int, free: Sequence[Parameter], steps: int = STEPS
) -> SmoothFit:
    """Each round about halves the change, so what is left after the last is harmless."""
    for _ in range(rounds):
        last, fit = fit, fit.advanced(free, steps)
        if fit.has_roughly_converged and moved_by(free, last, fit) < 2:
            break
    return fit


def moved_by(free: Sequence[Parameter], before: SmoothFit, after: SmoothFit) -> float:
    """The largest change of a `free` parameter, in units of the least that does harm."""
    models = before.problem.model, after.problem.model
    return max((one.change(*models) / one.least for one in free if one.comes_to_rest), default=0)


def contending(start: SmoothFit, leader: SmoothFit, free: Sequence[Parameter] = ()) -> Rounds:
    """The trial rounds of a rival. They end once it could not catch up at its present pace."""
    goal, rival = _log_scatter(leader), start
    last = inf
    for number, rival in enumerate(converged(start, TRIAL_ROUNDS, free), start=1):
        yield rival
        last, gain = _log_scatter(rival), last - _log_scatter(rival)
        if last - goal > max(gain, _STALLED) * (TRIAL_ROUNDS - number):
            break
    return rival


def escaped(fit: SmoothFit, *, restart: bool = True) -> Rounds:
    """Try other starts, most of them only while `fit` leaves more than noise, and keep the best."""
    if fit.is_gentle and unexplained_share(fit.problem) < _MOST_LEFT:
        return fit
    if restart and fit.problem.has_misfit:
        plain = SmoothFit.starting(fit.problem, fit.problem.empty_beam).without_priors(_FREE_ROUNDS)
        fit = yield from _better(fit, plain)
    if (
        restart
        and fit.problem.has_misfit
        and fit.problem.material is None
        and not fit.problem.optics.is_bright_field
    ):
        opaque = SmoothFit.starting(fit.problem, fit.problem.empty_beam, absorbing=True)
        fit = yield from _better(fit, opaque)
    for _ in range(_MOST_ESCAPES if not fit.problem.is_real else 0):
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


def _gains_nothing(fit: SmoothFit, last: SmoothFit) -> bool:
    """The field then moves only in what the frames leave open, which never comes to rest."""
    return (
        fit.has_roughly_converged
        and abs(last.negative_log_evidence - fit.negative_log_evidence) < _LEAST_GAIN * fit.freedom
    )


def _has_come_round(fit: SmoothFit, before_last: SmoothFit, last: SmoothFit) -> bool:
    """Two power laws can each call for the other. The rounds then end with the likelier."""
    return _gains_nothing(fit, before_last) and (
        fit.negative_log_evidence < last.negative_log_evidence
    )


def _is_no_better(fit: SmoothFit, earlier: SmoothFit) -> bool:
    is_level = _scatter_change(fit, earlier) < _STALLED
    return is_level or advantage(fit.problem, fit.state, earlier.state) < 1


def _scatter_change(fit: SmoothFit, earlier: SmoothFit) -> float:
    now, before = (one.problem.scatter.variance(one.problem.level) for one in (fit, earlier))
    return float(abs(now - before) / (before + 1e-300))


def _log_scatter(fit: SmoothFit) -> float:
    return log(fit.problem.scatter.variance(fit.problem.level) + 1e-300)


def _better(fit: SmoothFit, start: SmoothFit) -> Rounds:
    for rival in contending(start, fit):
        leads = advantage(fit.problem, rival.state, fit.state) > 0
        yield rival if leads else fit
    return rival if leads else fit
