"""How much of the patch prior's field to take, beside that of the smooth priors.

Patches keep edges and clear backgrounds, but in very low light they take noise for detail.
"""

from typing import NamedTuple, Self

import numpy as np

from phaseless.backend import Array, inner
from phaseless.model.problem import Problem

from .descent import in_support

_PRECISION = 4.0  # of a weight's prior, which is 1 ± ½ and falls to ½ as noise reaches the field


class Mix(NamedTuple):
    """A free border has a weight of its own. The denoiser does not see it, so it fits noise."""

    weight: float
    border_weight: float = 1.0
    view: tuple[slice, ...] = ()

    @classmethod
    def judged(
        cls, problem: Problem, smooth: Array, sharp: Array, noise: float, redundancy: float = 1.0
    ) -> Self:
        """The mix that best predicts the validation pixels, by least squares."""
        is_wide = problem.optics.has_free_border and not problem.optics.is_scanned
        view = problem.optics.view if is_wide else ()
        alone = [cls(1.0, 0.0, view), cls(0.0, 1.0, view)][: 1 + is_wide]
        first = problem.state(in_support(problem, smooth)).light
        fields = (in_support(problem, one.of(smooth, sharp)) for one in alone)
        changes = [problem.state(one).light - first for one in fields]
        precision = problem.data.validation / problem.deviance.variance(first)
        columns = [*changes, problem.intensities - first]
        sums = np.array([[inner(precision * one, other) for other in columns] for one in changes])
        normal = sums[:, :-1] + _PRECISION * np.eye(len(alone))
        weights = np.linalg.solve(normal, sums[:, -1] + _PRECISION / (1 + min(noise, 1))).clip(0, 1)
        # Errors that neighbours share also reach the validation pixels, and favour overfitting.
        # A scan has too many frames for the field to follow any one's.
        if problem.optics.scan is None:
            weights = 1 - (1 - weights) / redundancy
        return cls(float(weights[0]), float(weights[-1]), view)

    def of(self, smooth: Array, sharp: Array) -> Array:
        change = sharp - smooth
        mixed = smooth + self.border_weight * change
        mixed[self.view] = smooth[self.view] + self.weight * change[self.view]
        return mixed
