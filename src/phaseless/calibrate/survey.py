"""A quick first reconstruction, which finds out what a method needs to be told.

It runs expectation propagation with the object's own spectrum as the only prior. That predicts
every pixel without having seen it, so noise, offset and outliers can be read from the residuals
and are not fitted away.
"""

from functools import partial

from phaseless.backend import Array, power
from phaseless.methods import Problem
from phaseless.methods.levelling import Leveller
from phaseless.methods.messages import Messages
from phaseless.priors import wiener

from .noise import as_photon_counts
from .residuals import Findings, darkest, find_outliers, may_have_offset, sample_scatter

_SETTLED = 0.8  # the least that three iterations must leave of the error
_FILLING, _COOLING = 0.15, 0.65
_LEAST_ITERATIONS, _MOST_ITERATIONS = 8, 80


def survey_by_messages(
    problem: Problem, hidden: Array, usable: Array, exempt: Array, *, find_noise: bool
) -> Findings:
    """Improve `problem`: its start and, with `find_noise`, its noise and offset; drop outliers.

    Of the `usable` pixels, the `hidden` ones stay unseen and the `exempt` ones are no outliers.
    """
    offset = darkest(problem) if find_noise else 0.0
    find_offset = find_noise and may_have_offset(problem)
    problem.subtract(offset)
    known = 1 - problem.start_variance
    field = problem.start * (known * problem.power / float(power(problem.start).mean())) ** 0.5
    messages, leveller = Messages(problem, field, 1 - known), Leveller(problem)
    spreads, outliers = [], usable & ~usable

    for iteration in range(_MOST_ITERATIONS):
        if find_noise:
            scatter = sample_scatter(problem, messages.waves, messages.spread, problem.valid)
            problem.noise = scatter.fit_noise(problem.noise)
            shift, error = (
                scatter.fit_offset(problem.noise) if find_offset and iteration >= 3 else (0.0, 0.0)
            )
            # A poor prediction looks like an offset too, but only by about its own variance.
            if offset or abs(shift) > 2 * messages.spread + 5 * error:
                problem.subtract(shift := min(shift, problem.level / 2))
                offset += shift
        if iteration % 3 == 2:
            outliers = find_outliers(problem, messages.waves, messages.spread) & usable & ~exempt
            problem.use(usable & ~outliers & ~hidden)

        evidence = messages.listen()
        denoiser = partial(wiener, total=problem.power)
        noise = leveller.noise(evidence)
        if leveller.has_gaps:
            noise = max(noise, _FILLING * _COOLING**iteration)  # a bold prior fills gaps quickly
        field, divergence = leveller.denoise(denoiser, evidence, field, noise)
        messages.answer(field, divergence)
        spreads.append(messages.spread)
        if iteration >= _LEAST_ITERATIONS and spreads[-1] > _SETTLED * spreads[-4]:
            break

    if find_noise and not offset:
        problem.noise = as_photon_counts(scatter.measured, problem.noise)
    problem.start, problem.start_variance = field, messages.spread / problem.level
    return Findings(outliers, offset)
