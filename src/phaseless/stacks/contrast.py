"""What lowers a picture's contrast: a background, the detector's blur, and the source's width.

Those that the frames clearly show are fitted, and what stays uncertain is an error of the phase.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
from scipy.optimize import nnls

from phaseless.backend import Array, dct2, like, single
from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model.background import unseen_offset
from phaseless.model.prediction import CLEARLY, advantage
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.survey.contest import Contest

from .contrast_estimate import UNDERSTATED, WIDTHS, estimated, loss_and_makeup

_HARMLESS = {"background": 0.02, "blur": 0.08, "source": 0.08}
_FOUND_ERROR = 0.3  # of a background found before; the prior is centred on it if it is an offset
# Pixels. The errors of one frame's material and empty beam do not average out over more.
_MOST_TELLING = 128 * 128
# Times the noise. A larger misfit has other causes, which would bias these. In a large frame the
# steps take as long as all the rest, and are spent only on a fit that is nearly sound.
_MOST_MISFIT, _LARGE = (4.0, 1.0), 160 * 160
_ROUNDS = 6


def restore_contrast(contest: Contest, names: Sequence[str]) -> None:
    """By Newton's steps in those unknowns of which the frames clearly show some."""
    problem = contest.fit.problem
    if problem.is_undetermined and problem.empty is None:
        return
    is_large = prod(problem.optics.frames_shape[1:]) > _LARGE
    if misfit_of(with_detector_noise(problem, contest.fit.state.light)) > _MOST_MISFIT[is_large]:
        return
    first, harmless = contest.fit, np.array([_HARMLESS[one] for one in names])
    centres, widths = _prior(first, names)
    pixels = prod(problem.optics.frames_shape[1:])
    weight = (min(_MOST_TELLING / pixels, 1) if problem.is_undetermined else 1) / UNDERSTATED**2
    for number in range(_ROUNDS + 1):
        fit = contest.fit
        estimate, present = estimated(fit, names), _present(fit, names)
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
        makeups = [loss_and_makeup(fit, name)[1] for name in names]
        contest.fit = _changed(fit, names, changes, makeups).advanced(contest.free)


def _prior(fit: SmoothFit, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Its centres and widths."""
    problem, is_background = fit.problem, np.array(names) == "background"
    background = _present(fit, names) * is_background
    extra = np.where(
        background > 0, _FOUND_ERROR * background, unseen_offset(problem) * is_background
    )
    widths = np.hypot([WIDTHS[one] for one in names], extra)
    return background * problem.model.detector.has_offset, widths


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
