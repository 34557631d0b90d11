"""The survey for optics that do not scramble the object, by ascent of the likelihood.

Its residuals understate the noise, because the field is fitted to them, and those of the held-out
pixels overstate it by the same factor. Their geometric mean is the noise, model error included.
"""

import numpy as np

from phaseless.backend import Array, power
from phaseless.methods import Problem
from phaseless.methods.ascent import Ascent
from phaseless.methods.phase_contrast import PhaseContrast
from phaseless.noise import PoissonGaussian

from .noise import Scatter, as_photon_counts
from .residuals import Findings, darkest, find_outliers, may_have_offset, sample_scatter

_ROUNDS, _STEPS = 5, 5
_PLAIN_OFFSET = 0.2  # of the mean intensity
# For telling outliers, the waves are taken to be off by this share of the mean intensity.
_MODEL_ERROR = 0.02


def survey_by_ascent(
    problem: Problem, hidden: Array, usable: Array, exempt: Array, *, find_noise: bool
) -> Findings:
    """As `survey_by_messages`."""
    # Only frames with dark places show their offset.
    find_offset = find_noise and not problem.is_bright_field and may_have_offset(problem)
    offset = darkest(problem) if find_offset else 0.0
    problem.subtract(offset)
    if problem.is_bright_field and problem.bounds is None:
        ascent: Ascent = PhaseContrast(problem)
    else:
        scale = (problem.power / float(power(problem.start).mean())) ** 0.5
        ascent = Ascent(problem, problem.constrain(scale * problem.start))

    for _ in range(_ROUNDS):
        for _ in range(_STEPS):
            ascent.smooth()
        waves = problem.waves(ascent.field)
        if find_noise:
            seen = sample_scatter(problem, waves, 0.0, problem.valid)
            problem.noise = _balanced(seen, sample_scatter(problem, waves, 0.0, hidden, 1), problem)
            shift = seen.fit_offset(problem.noise)[0] if find_offset else 0.0
            # An imperfect field also leaves light where it predicts none, but only a little.
            if offset or shift > _PLAIN_OFFSET * problem.level:
                problem.subtract(shift := min(shift, problem.level / 2))
                offset += shift
        outliers = find_outliers(problem, waves, _MODEL_ERROR * problem.level) & usable & ~exempt
        problem.use(usable & ~outliers & ~hidden)
        ascent.adapt()

    if find_noise and not offset:
        problem.noise = as_photon_counts(seen.measured, problem.noise)
    problem.start = problem.constrain(ascent.field)
    return Findings(outliers, offset)


def _balanced(seen: Scatter, unseen: Scatter, problem: Problem) -> PoissonGaussian:
    noise = seen.fit_noise(problem.noise)
    ratio = unseen.misfit(noise) / seen.misfit(noise) if len(unseen.measured) else 1.0
    factor = float(np.sqrt(np.clip(ratio, 1, 100)))
    return PoissonGaussian(noise.gain * factor, noise.sigma * factor**0.5)
