"""What lowers a picture's contrast: a background, the detector's blur, and the source's width.

A weak object that is fainter or smoother makes the same frames, so a prior on the object would
decide these unknowns, and wrongly. Each is therefore changed together with the object that makes up
for it to first order. Only what then still changes in the frames measures it, and what that leaves
uncertain is an error of the phase.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from phaseless.backend import Array, dct2, inner, like, single
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model.blur import derivative
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.model.problem import Problem
from phaseless.model.scatter import is_camera
from phaseless.solvers.descent import in_support
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.solvers.uncertainty import Posterior
from phaseless.survey.contest import Contest

# The background is a share of the light, and the blurs are variances in square pixels.
_WIDTHS = {"background": 0.1, "blur": 0.5, "source": 1.0}  # of their priors
_HARMLESS = {"background": 0.02, "blur": 0.08, "source": 0.08}
# Cameras add an offset of some tens of times their read noise, or about so many photons.
_OFFSET, _MOST_OFFSET = 100.0, 0.2  # and as a share of the light
_FOUND_ERROR = 0.3  # of a background found before; the prior is centred on it if it is an offset
_UNDERSTATED = 2.0  # in simulations the estimates scattered by this many of their standard errors
# Pixels. The errors of one frame's material and empty beam do not average out over more.
_MOST_TELLING = 128 * 128
# Times the noise. A larger misfit has other causes, which would bias these. In a large frame the
# steps take as long as all the rest, and are spent only on a fit that is nearly sound.
_MOST_MISFIT, _LARGE = (4.0, 1.0), 160 * 160
_ROUNDS, _STEPS = 6, 8


class _Estimate(NamedTuple):
    """Each array has a row for each unknown."""

    scores: np.ndarray
    information: np.ndarray
    makeups: list[Array]
    """The changes of the `Polar` coefficients that go with them."""
    hidden_delay: float
    """The RMS phase that may follow the amplitude, while those unknowns stand in for it."""


def restore_contrast(contest: Contest, names: Sequence[str]) -> None:
    """By Newton's steps in those unknowns of which the frames clearly show some."""
    problem = contest.fit.problem
    if problem.is_undetermined and problem.empty is None:
        return
    is_large = prod(problem.optics.frames_shape[1:]) > _LARGE
    if misfit_of(with_detector_noise(problem, contest.fit.state.light)) > _MOST_MISFIT[is_large]:
        return
    widths, harmless = (np.array([table[one] for one in names]) for table in (_WIDTHS, _HARMLESS))
    pixels = prod(problem.optics.frames_shape[1:])
    weight = (min(_MOST_TELLING / pixels, 1) if problem.is_undetermined else 1) / _UNDERSTATED**2
    is_background = np.array(names) == "background"
    background = _present(contest.fit, names) * is_background
    centres = background * problem.model.detector.has_offset
    # An offset that has not shown is still likely, so the halving below must not apply to it.
    unseen = np.where(background > 0, _FOUND_ERROR * background, 2 * _usual_offset(problem))
    widths = np.hypot(widths, unseen * is_background)
    first = contest.fit
    for number in range(_ROUNDS + 1):
        fit = contest.fit
        estimate, present = _estimated(fit, names), _present(fit, names)
        information, scores = weight * estimate.information, weight * estimate.scores
        precision = information + np.diag(widths**-2)
        pull = scores + information @ present + centres / widths**2
        errors = np.diag(np.linalg.inv(precision)) ** 0.5
        found = likeliest = _least_positive(precision, pull, np.ones(len(names), bool))
        is_clear = (found > np.maximum(2 * errors, harmless)) | (present > 0)
        if number and not _present(first, names).any() and (found < errors).all():
            contest.fit, present = first, 0 * present  # what chance had shown has gone again
            break
        found = _least_positive(precision, pull, is_clear)
        if number == _ROUNDS or (abs(found - present) < np.maximum(errors, harmless / 2)).all():
            break
        rival = _changed(fit, names, found - present, estimate.makeups).advanced(contest.free)
        if advantage(fit.problem, fit.state, rival.state) > CLEARLY:
            break
        contest.fit = rival
    view = problem.optics.view
    sizes = [float(dct2(one[2], inverse=True)[view].std()) for one in estimate.makeups]
    # Most instruments are free of one that does not show clearly, so that counts half.
    left = np.hypot(likeliest - present, errors) * np.where(present > 0, 1, 0.5)
    contest.errors["contrast"] = float(np.linalg.norm(sizes * left))
    contest.errors["delay"] = estimate.hidden_delay


def restore_contrast_by(part: SmoothFit, contest: Contest, names: Sequence[str]) -> None:
    """As the fit of a `part` of the view shows those unknowns."""
    trial, fit = replace(contest, fit=part, free=[]), contest.fit
    restore_contrast(trial, names)  # the two share their errors
    if trial.fit is not part:
        changes = _present(trial.fit, names) - _present(part, names)
        makeups = [_loss_and_makeup(fit, name)[1] for name in names]
        contest.fit = _changed(fit, names, changes, makeups).advanced(contest.free)


def _usual_offset(problem: Problem) -> float:
    """As a share of the light, for a camera that does not count photons."""
    scatter = problem.scatter.variance(problem.level) / problem.level**2
    return min(_OFFSET * scatter, _MOST_OFFSET) * is_camera(problem)


def _least_positive(precision: np.ndarray, pull: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """The minimum of ``x·precision·x/2 − pull·x`` where x ≥ 0, and is 0 unless it `is_open`."""
    found = np.zeros(len(pull))
    if is_open.any():
        root = np.linalg.cholesky(precision[np.ix_(is_open, is_open)])
        found[is_open] = nnls(root.T, np.linalg.solve(root, pull[is_open]))[0]
    return found


def _present(fit: SmoothFit, names: Sequence[str]) -> np.ndarray:
    units = [fit.problem.level if one == "background" else 1 for one in names]
    return np.array([max(float(fit.problem.model.value(one)), 0) for one in names]) / units


def _changed(
    fit: SmoothFit, names: Sequence[str], changes: np.ndarray, makeups: Sequence[Array]
) -> SmoothFit:
    model, coefficients, kept = fit.problem.model, fit.polar.coefficients, 1.0
    for name, change, makeup in zip(names, changes.tolist(), makeups, strict=True):
        if name == "background":
            change = min(change, 0.5)
            kept = 1 - change
        unit = fit.problem.level if name == "background" else 1
        model = model.with_value(name, np.maximum(model.value(name) + unit * change, 0))
        coefficients = coefficients + change * makeup
    scales = like(single([kept**0.5, kept**0.5, 1]), coefficients)[:, None, None]
    polar = fit.polar.with_coefficients(scales * coefficients)
    return replace(fit, problem=fit.problem.changed(model=model), polar=polar)


def _estimated(fit: SmoothFit, names: Sequence[str]) -> _Estimate:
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
        *(_loss_and_makeup(fit, name) for name in names),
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
    widths = np.array([_WIDTHS[name] for name in names] + [1.0] * (len(changes) - len(names)))
    shares = products[named, rest] @ np.linalg.inv((products + np.diag(widths**-2))[rest, rest])
    information = products[named, named] - shares @ products[rest, named]
    last = np.linalg.inv(products / _UNDERSTATED**2 + np.diag(widths**-2))[-1]
    ratio = np.hypot(last @ scores / _UNDERSTATED**2, last[-1] ** 0.5) * fit.mostly_absorbs
    delay = float(ratio * dct2(makeups[-1][2], inverse=True)[problem.optics.view].std())
    return _Estimate(scores[named] - shares @ scores[rest], information, makeups[named], delay)


def _of_matter(fit: SmoothFit) -> list[Array]:
    """An amplitude that follows the phase; in an object that mostly absorbs, also the reverse.

    The priors hold the two apart, and smooth the fainter one more. The fringes that it then lacks
    would pass for a blur that differs between the planes.
    """
    absorbing, delaying = (0 * fit.polar.coefficients for _ in range(2))
    absorbing[0], delaying[2] = fit.polar.phase, fit.polar.coefficients[0]
    absorbing[0, 0, 0] = delaying[2, 0, 0] = 0
    return [absorbing, *[delaying] * fit.mostly_absorbs]


def _loss_and_makeup(fit: SmoothFit, name: str) -> tuple[Array, Array]:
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
