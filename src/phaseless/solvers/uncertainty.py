"""The posterior variance of the phase, with the likelihood linearised at the solution."""

import numpy as np

from phaseless.backend import Array, dct2, inner, like, power, single
from phaseless.model.likelihood import Information
from phaseless.model.problem import Problem
from phaseless.optics.base import WELL_LIT
from phaseless.priors.power_law import Rings

from .curvature import Curvature
from .descent import in_support
from .minimisers import conjugate_gradients
from .polar import Polar, polar_precision

DETAIL = 8.0
"""Phase that survives a Gaussian blur of this deviation, in pixels, is slow; the rest is detail."""
_STEPS = 25
_TOLERANCE = 0.03  # of the variance; a third of this raised the error by 5% at most
# The solve gave 1.2 to 3.5 times the error of frequencies that are each measured alone. Beside an
# ambiguity of this many times that error, it would change the whole by 15% at most.
_OUTWEIGHED = 6.0
_BRIGHT = 0.1  # of the mean brightness


class Posterior:
    """Of the `Polar` coefficients near a field, under a prior with those `precisions` by ring."""

    def __init__(
        self, problem: Problem, polar: Polar, precisions: np.ndarray, curvature: Curvature
    ) -> None:
        self._problem, self._polar, self._curvature = problem, polar, curvature
        self._precision = polar_precision(curvature.rings.spread(single(precisions)), polar.phase)
        self.information = Information(problem, in_support(problem, polar.field))

    def solved(self, by_field: Array, steps: int, **ending: float) -> Array:
        """The covariance times a gradient. The `ending` is that of `conjugate_gradients`."""
        precondition = self._curvature.preconditioner(self._problem, self._precision)
        target = self._polar.gradient(by_field)
        return conjugate_gradients(self._apply, target, precondition, steps, **ending)

    def _apply(self, coefficients: Array) -> Array:
        problem, polar = self._problem, self._polar
        change = polar.change(coefficients)
        by_field = self.information(in_support(problem, change))
        if problem.empty is not None:
            by_field += self._curvature.pinning * problem.beam.unevenness(change, polar.field)
        return polar.gradient(in_support(problem, by_field)) + self._precision * coefficients


def detail_shares(rings: Rings) -> np.ndarray:
    """Of each ring's power."""
    return np.asarray((1 - np.exp(-2 * (np.pi * DETAIL * rings.centres) ** 2)) ** 2)


def phase_errors(
    problem: Problem, polar: Polar, precisions: np.ndarray, curvature: Curvature
) -> tuple[float, float]:
    """The expected RMS error of the phase where the object is lit, and that of its detail.

    This is Hutchinson's estimate of the covariance's trace, by one solve. Its probe has equal
    power in every cosine, and since those are nearly eigenvectors, one probe is enough.
    """
    rings = curvature.rings
    passed = detail_shares(rings)
    total, detail = (curvature.variances(precisions, one)[1] ** 0.5 for one in (1.0, passed))
    if problem.ambiguity > _OUTWEIGHED * total:
        return total, detail
    posterior = Posterior(problem, polar, precisions, curvature)
    field, exposure = in_support(problem, polar.field), problem.exposure
    brightness = power(field)
    lit = (exposure > WELL_LIT * exposure.max()) & (brightness > _BRIGHT * brightness.mean())
    count = max(int(lit.sum()), 1)
    signs = like(problem.rng.choice(single([-1, 1]), field.shape), field)
    probe = dct2(signs, inverse=True) * lit
    probe = (probe - probe.sum() / count) * lit  # a constant phase is no error
    turn = 1j * field * lit / (brightness + 1e-30)

    solution = posterior.solved(
        turn * probe, _STEPS, beside=count * problem.ambiguity**2, tolerance=_TOLERANCE
    )
    response = (turn.conj() * polar.change(solution)).real
    response = (response - response.sum() / count) * lit
    by_cosine = dct2(response) * signs / count
    total = float(by_cosine.sum())
    detail = inner(by_cosine, like(rings.spread(single(passed)), by_cosine))
    return max(total, 0) ** 0.5, min(max(detail, 0), max(total, 0)) ** 0.5
