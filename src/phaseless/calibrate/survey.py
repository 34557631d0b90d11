"""A quick first reconstruction, which finds out what a method needs to be told.

It runs expectation propagation with the object's own spectrum as the only prior. That predicts
every pixel without having seen it, so noise, offset and outliers can be read from the residuals
and are not fitted away.
"""

from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, namespace, power, to_numpy
from phaseless.methods import Problem
from phaseless.methods.levelling import Leveller
from phaseless.methods.messages import Messages
from phaseless.priors import wiener

from .noise import Scatter, as_photon_counts
from .outliers import unexplained

_LEAST_ITERATIONS, _MOST_ITERATIONS = 8, 80
_SAMPLE_PIXELS = 60_000


class Findings(NamedTuple):
    outliers: Array
    offset: float


def survey(
    problem: Problem, hidden: Array, usable: Array, exempt: Array, *, find_noise: bool
) -> Findings:
    """Improve `problem`: its start and, with `find_noise`, its noise and offset; drop outliers.

    Of the `usable` pixels, the `hidden` ones stay unseen and the `exempt` ones are no outliers.
    """
    offset = _darkest(problem) if find_noise else 0.0
    problem.subtract(offset)
    known = 1 - problem.start_variance
    field = problem.start * (known * problem.power / float(power(problem.start).mean())) ** 0.5
    messages, leveller = Messages(problem, field, 1 - known), Leveller(problem)
    spreads, outliers = [], usable & ~usable

    for iteration in range(_MOST_ITERATIONS):
        if find_noise:
            scatter = _scatter(messages)
            problem.noise = scatter.fit_noise(problem.noise)
            shift, error = scatter.fit_offset(problem.noise) if iteration >= 3 else (0.0, 0.0)
            # A poor prediction looks like an offset too, but only by about its own variance.
            if offset or abs(shift) > 2 * messages.spread + 5 * error:
                problem.subtract(shift := min(shift, problem.level / 2))
                offset += shift
        if iteration % 3 == 2:
            outliers = _outliers(messages) & usable & ~exempt
            problem.use(usable & ~outliers & ~hidden)

        evidence = messages.listen()
        denoiser = partial(wiener, total=problem.power)
        field, divergence = leveller.denoise(denoiser, evidence, field, leveller.noise(evidence))
        messages.answer(field, divergence)
        spreads.append(messages.spread)
        if iteration >= _LEAST_ITERATIONS and spreads[-1] > 0.93 * spreads[-4]:
            break

    if find_noise and not offset:
        problem.noise = as_photon_counts(_scatter(messages).measured, problem.noise)
    problem.start, problem.start_variance = field, messages.spread / problem.level
    return Findings(outliers, offset)


def _darkest(problem: Problem) -> float:
    """A first guess of the offset: speckle has dark pixels, so the darkest should read zero."""
    values = to_numpy(problem.intensities[problem.valid])
    darkest = float(np.quantile(values[:: len(values) // _SAMPLE_PIXELS + 1], 0.001))
    return darkest if 0.02 < darkest / problem.level < 0.999 else 0.0


def _scatter(messages: Messages) -> Scatter:
    """An even sample of the valid pixels, with their predictions."""
    problem = messages.problem
    step = -(-prod(problem.optics.frames_shape) // _SAMPLE_PIXELS) | 1
    pairs = []
    for (frames, _), waves in zip(problem.groups, messages.waves, strict=True):
        arrays = (problem.valid[frames], problem.intensities[frames], waves)
        valid, measured, waves = (to_numpy(array.reshape(-1)[::step]) for array in arrays)
        pairs.append([measured[valid], power(waves[valid])])
    measured, predicted = np.hstack(pairs, dtype=float)
    return Scatter(measured, predicted, messages.spread)


def _outliers(messages: Messages) -> Array:
    problem = messages.problem
    found = [
        unexplained(problem.intensities[frames], power(waves), messages.spread, problem.noise)
        for (frames, _), waves in zip(problem.groups, messages.waves, strict=True)
    ]
    return namespace(problem.valid).concat(found)
