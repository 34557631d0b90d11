"""Total variation, the usual prior of compressive holography."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import ClassVar

import numpy as np

from phaseless.model.problem import Iterate, Problem
from phaseless.records import storable
from phaseless.solvers.border import with_free_border
from phaseless.solvers.total_variation import (
    STAGES,
    STEPS,
    WEIGHTS,
    amplitude_misfit,
    fit_total_variation,
)

from .method import Method


@storable
@dataclass(frozen=True, kw_only=True)
class TV(Method):
    """The amplitude misfit plus the total variation of the complex field, on any optics.

    A hologram's field is padded, and the padding left free.

    Parameters
    ----------
    iterations : int
        Stages. The last repeats the best of the others, with the held-out pixels.
    steps : int
        Accelerated steps in each stage.
    weight : float, optional
        Of the total variation, for an object of unit power. Left out, it falls from 0.03 to 0.0003
        over the stages, and the stage is kept that predicts the validation pixels best.
    """

    name: ClassVar[str] = "tv"
    has_free_border: ClassVar[bool] = True
    iterations: int = STAGES + 1
    steps: int = STEPS
    weight: float | None = None

    @property
    def judged_iteration(self) -> int:
        return max(self.iterations - 1, 1)

    def validates(self, problem: Problem) -> bool:
        return self.weight is None

    def run(self, problem: Problem) -> Iterator[Iterate]:
        wide = with_free_border(problem) or problem
        view = ... if wide is problem else wide.optics.view
        weights = np.geomspace(*WEIGHTS, self.judged_iteration).tolist()
        if self.weight is not None:
            weights = [self.weight] * len(weights)
        # In pictures the survey's field may hold a twin image, which would be slow to go.
        is_fresh = problem.optics.is_bright_field and not problem.start_is_given
        field = best = wide.empty_beam if is_fresh else wide.start
        least, chosen = inf, weights[0]
        for weight in weights:
            field = fit_total_variation(wide, field, weight, self.steps)
            # With one weight no pixel is kept for validation, and each stage replaces the last.
            if (misfit := amplitude_misfit(wide, field, wide.data.validation)) <= least:
                best, least, chosen = field, misfit, weight
            yield Iterate(best[view], figures={"weight": chosen})
        if self.iterations > 1:
            field = fit_total_variation(wide.with_all_pixels, best, chosen, self.steps)
            yield Iterate(field[view], figures={"weight": chosen})
