"""What the frames say of a background or a blur, beyond what the object could make up for.

A weak object that is fainter or smoother makes the same frames, so a prior on the object would
decide these unknowns, and wrongly. Each is therefore changed together with the object that makes up
for it to first order. Only what then still changes in the frames measures it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, dct2, inner, like, single
from phaseless.model.blur import derivative
from phaseless.solvers.descent import in_support
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.solvers.uncertainty import Posterior

WIDTHS = {"background": 0.1, "blur": 0.5, "source": 1.0}
"""Of their priors. The background is a share of the light, and a blur a variance in pixels²."""
UNDERSTATED = 2.0
"""In simulations the estimates scattered by this many of their standard errors."""
_STEPS = 8


class Estimate(NamedTuple):
    """Each array has a row for each unknown."""

    scores: np.ndarray
    information: np.ndarray
    makeups: list[Array]
    """The changes of the `Polar` coefficients that go with them."""
    hidden_delay: float
    """The RMS phase that may follow the amplitude, while those unknowns stand in for it."""


def estimated(fit: SmoothFit, names: Sequence[str]) -> Estimate:
    fit = fit.with_priors_learned()
    problem, polar, light = fit.problem, fit.polar, fit.state.light
    curvature = fit.curvature_and_drift()[0]
    precisions = curvature.precisions(fit.spectra(curvature.rings.centres))
    posterior = Posterior(problem, polar, precisions, curvature)
    weights = problem.weights(slice(None)) / problem.deviance.variance(light)

    def response(coefficients: Array) -> Array:
        return posterior.information.response(in_support(problem, polar.change(coefficients)))

    def split(loss: Array, makeup: Array) -> tuple[Array, Array]:
        """What is left in the light after the `makeup`, and after the field has done its best."""
        effect = loss + response(makeup)
        if problem.model.detector.brightness is not None:  # it would take up each frame's mean
            along, own = ((weights * light * one).sum(axis=(1, 2)) for one in (effect, light))
            effect -= light * (along / (own + 1e-30))[:, None, None]
        by_field = in_support(problem, posterior.information(0 * polar.field, effect))
        other = posterior.solved(by_field, steps=_STEPS)
        return effect - response(other), makeup - other

    changes = [
        *(loss_and_makeup(fit, name) for name in names),
        *((0.0, one) for one in _of_matter(fit)),
    ]
    unexplained, makeups = map(list, zip(*(split(*one) for one in changes), strict=True))
    if "source" in names:
        # The priors smooth an object's edges, and the near planes then seem sharper than the far.
        number = names.index("source")
        smoothed = split(0.0, changes[number][1])[0]
        along, own = (inner(weights * smoothed, one) for one in (unexplained[number], smoothed))
        unexplained[number] -= along / (own + 1e-30) * smoothed
    # The priors were learned from this field, so what they hold against a change is no evidence.
    products = np.array(
        [[inner(weights * one, other) for one in unexplained] for other in unexplained]
    )
    residuals = weights * (problem.intensities - light)
    scores = np.array([inner(one, residuals) for one in unexplained])
    # The material is not known either, and takes its part of each score.
    named, rest = slice(len(names)), slice(len(names), None)
    widths = np.array([WIDTHS[name] for name in names] + [1.0] * (len(changes) - len(names)))
    shares = products[named, rest] @ np.linalg.inv((products + np.diag(widths**-2))[rest, rest])
    information = products[named, named] - shares @ products[rest, named]
    last = np.linalg.inv(products / UNDERSTATED**2 + np.diag(widths**-2))[-1]
    ratio = np.hypot(last @ scores / UNDERSTATED**2, last[-1] ** 0.5) * fit.mostly_absorbs
    delay = float(ratio * dct2(makeups[-1][2], inverse=True)[problem.optics.view].std())
    return Estimate(scores[named] - shares @ scores[rest], information, makeups[named], delay)


def _of_matter(fit: SmoothFit) -> list[Array]:
    """An amplitude that follows the phase; in an object that mostly absorbs, also the reverse.

    The priors hold the two apart, and smooth the fainter one more. The fringes that it then lacks
    would pass for a blur that differs between the planes.
    """
    absorbing, delaying = (0 * fit.polar.coefficients for _ in range(2))
    absorbing[0], delaying[2] = fit.polar.phase, fit.polar.coefficients[0]
    absorbing[0, 0, 0] = delaying[2, 0, 0] = 0
    return [absorbing, *[delaying] * fit.mostly_absorbs]


def loss_and_makeup(fit: SmoothFit, name: str) -> tuple[Array, Array]:
    """The light's derivative, and the change of a weak object that undoes it in the mean frame."""
    problem, light, detail = fit.problem, fit.state.light, fit.polar.coefficients + 0
    detail[:, 0, 0] = 0
    if name == "background":
        return problem.level - light, detail
    (stage,) = (one.stage for one in problem.model.detector.effects if one.parameter.name == name)
    # A blur of variance v multiplies a cosine by 1 − v·Σ 2·sin²(πf).
    down, across = (2 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2 for n in detail.shape[1:])
    distances = problem.model.value("distances")
    share = np.mean(distances**2) / np.max(distances**2) if name == "source" else 1
    return derivative(stage, light), detail * like(
        single(share * np.add.outer(down, across)), detail
    )
