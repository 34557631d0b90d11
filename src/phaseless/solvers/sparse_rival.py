"""Total variation as a rival to the power laws, for pictures.

A twin image has the object's own spectrum, so no power law can remove it. But the twin is spread
out and the object is not, which total variation can tell. It also keeps empty places level, where
a power law would follow the errors of a real instrument's model.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import numpy as np

from phaseless.backend import Array, blur, dct2, inner
from phaseless.model.problem import Problem

from .polar import Polar, phase_difference
from .smooth_fit import SmoothFit
from .total_variation import STAGES, STEPS, WEIGHTS, amplitude_misfit, fit_total_variation

# In simulations, a pure object's weaker part stays under a tenth of the stronger, and a twin's is
# about as strong.
_PURE = 0.25
_DETAIL = 16.0  # pixels; slower changes of amplitude are the illumination's
_GAIN = 0.15  # of the validation misfit; after a stage that gains less, the next only fits noise
# Held-out pixels favour the smoother field, and cannot see slow phase, which under a free border
# is better left level. So total variation may leave this many times the misfit there.
_ALLOWED = 1.5


def against_total_variation(fit: SmoothFit) -> Iterator[SmoothFit]:
    """The leader after each stage, as the weight falls; nothing if `fit` is beyond doubt."""
    problem, view = fit.problem, fit.problem.optics.view
    has_twin = problem.is_undetermined and _is_mixed(fit)
    floor = problem.model.noise_floor.variance(problem.level)
    is_explained = (
        problem.scatter.variance(problem.level) < 1.5 * floor and not problem.model.noise_is_fitted
    )
    is_picture = problem.optics.is_bright_field and problem.optics.scan is None
    # From one frame it would take a thick object's slow phase for amplitude, and predict as well.
    is_sound = is_explained or (problem.is_undetermined and not fit.amplifies)
    if not is_picture or problem.material or (is_sound and not has_twin):
        return
    pixels, field, leader, least = problem.data.validation, problem.empty_beam, fit, inf
    to_beat = inf if has_twin else amplitude_misfit(problem, fit.polar.field, pixels)
    to_beat *= _ALLOWED if problem.optics.has_free_border else 1 - _GAIN / 2
    for weight in np.geomspace(*WEIGHTS, STAGES).tolist():
        field, _ = fit_total_variation(problem, field, weight, STEPS)
        if (misfit := amplitude_misfit(problem, field, pixels)) < min(to_beat, least):
            leader = fit.replaced_by(Polar.unwrapping(problem, field))
            # Both fields fit the frames, so their difference is what the frames cannot tell.
            ambiguity = max(
                phase_difference(field[view], fit.polar.field[view]) / 2, problem.ambiguity
            )
            leader = replace(leader, problem=leader.problem.changed(ambiguity=ambiguity))
        yield leader
        if misfit > (1 - _GAIN) * least or _has_fitted_noise(problem, field):
            return
        least = misfit


def _has_fitted_noise(problem: Problem, field: Array) -> bool:
    """Whether the fitted pixels are left with under half of their noise."""
    noise = problem.model.noise_floor.variance(problem.level) / (4 * problem.level)
    return amplitude_misfit(problem, field, problem.valid) < noise * float(problem.valid_count) / 4


def _is_mixed(fit: SmoothFit) -> bool:
    """Whether the detail of the field's amplitude and phase is more than one material's."""
    view = fit.problem.optics.view
    modulus, turns = abs(fit.polar.field[view]), dct2(fit.polar.phase, inverse=True)[view]
    parts = modulus - blur(modulus, _DETAIL), modulus * (turns - blur(turns, _DETAIL))
    least, most = np.linalg.eigvalsh([[inner(one, other) for one in parts] for other in parts])
    return bool(least > _PURE**2 * most)
