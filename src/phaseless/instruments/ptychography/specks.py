"""A smooth fit misses isolated specks, and would blame the optics. Sweeps find them."""

from phaseless.backend import Array, inner, normal, power, total
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.solvers.search import TRIAL_ROUNDS, converged, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest
from phaseless.survey.trials import Trial

_SWEEPS = 60
# Specks have many false minima. In simulations two random starts in five led to the true one.
_RESTARTS = 4
_FAINT_BEAM = 0.1  # of the light; a brighter unscattered beam makes an even start the best


def try_sweeps(contest: Contest) -> None:
    """From an empty beam and, while a field without one leaves a misfit, from random phases."""
    problem = contest.fit.problem
    if not problem.has_misfit:
        return
    fits = [_fit_after_sweeps(problem, problem.empty_beam)]
    restarts = _RESTARTS * (_unscattered_share(fits[0]) < _FAINT_BEAM)
    while fits[-1].problem.has_misfit and len(fits) <= restarts:
        start = problem.empty_beam * normal(problem.rng, problem.empty_beam)
        fits.append(_fit_after_sweeps(problem, start))
    best = min(fits, key=lambda one: one.problem.scatter.variance(problem.level))
    if advantage(problem, best.state, contest.fit.state) > CLEARLY:
        contest.fit = best


def _unscattered_share(fit: SmoothFit) -> float:
    exposure = fit.problem.exposure
    beam = abs(complex((exposure * fit.field).sum())) ** 2
    return beam / (total(exposure) * inner(exposure, power(fit.field)))


def _fit_after_sweeps(problem: Problem, start: Array) -> SmoothFit:
    swept = Trial(problem.changed(start=start), with_probe=False).advanced(_SWEEPS).problem.start
    return finished(converged(SmoothFit.starting(problem, swept), TRIAL_ROUNDS))
