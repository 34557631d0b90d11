"""Carry a contest of pictures on from large pixels to pixels half as large."""

from phaseless.checks.misfit import misfit_of, with_detector_noise
from phaseless.model.background import offset_in_noise
from phaseless.model.problem import Problem
from phaseless.model.scatter import is_camera, sample_step
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.tilt import hold_empty_beam, share_tilt
from phaseless.survey.ambiguity import error_from_ties
from phaseless.survey.calibration import Calibration
from phaseless.survey.choices import FOR_BACKGROUND, Choice
from phaseless.survey.contest import Contest, cleared_of_outliers

from .ladder import doubled_fit
from .optics import near_field
from .slow_rival import add_slow_error
from .sparse_rival import LEAST_FRINGE, doubled_sparse_fit, may_be_sparse, try_total_variation

# At each size above that of the search, rounds go on while they leave under this share of the
# scatter, or move the field by well over its error.
_DETAIL_ROUNDS, _DETAIL_STEPS, _FALLING = 3, 8, 0.75


def enlarged_contest(
    whole: Problem, planes: list[Choice], contest: Contest, known: Calibration | None
) -> Contest:
    """The contest of the `halved` problem, carried on to the `whole` one."""
    coarse = contest.fit.problem
    # A known noise lets the full size tell whether the fit is sound. Else the trial is due anyway.
    is_due = whole.is_undetermined or not whole.model.noise_floor.variance(whole.level)
    if contest.smooth is None:
        may_drift = whole.optics.frames_shape[0] > 1
        # Slow phase comes to rest here for a quarter of the work.
        hold_empty_beam(contest, may_drift=may_drift)
        add_slow_error(contest)
        share_tilt(contest, may_drift=may_drift)
        if may_be_sparse(known) and is_due and near_field(coarse.model).fringe >= LEAST_FRINGE:
            try_total_variation(contest)
    if contest.smooth is not None:
        contest.fit = doubled_sparse_fit(contest.fit, whole)
        return contest
    fit = contest.fit
    contest.errors["ties"] = max(error_from_ties(fit, contest.ties), contest.errors.get("ties", 0))
    contest.stated, contest.ties, contest.choices = whole, [], planes
    contest.rounds, contest.is_brief = _DETAIL_ROUNDS, True
    fit = doubled_fit(fit, whole).advanced(contest.free, _DETAIL_STEPS)
    if fit.problem.has_misfit:
        _add_detail(contest, fit)
    elif whole.is_undetermined:  # its slow phase only drifts, until the empty beam holds it
        contest.fit = cleared_of_outliers(fit)
    else:
        contest.fit = fit
        contest.refine()  # finer fringes show smaller errors of the planes
    # An offset shows in the noise, of which a small problem has few samples. Stray light shows in
    # the darkest fringes, which large pixels fill in.
    is_open = sample_step(coarse) == 1 and not (
        coarse.model.detector.background or whole.is_undetermined
    )
    problem = contest.fit.problem
    # In a series, a detector that has counted photons goes on doing so.
    may_hide = is_camera(problem) or known is None
    is_shown = is_open and (
        problem.has_misfit or (may_hide and offset_in_noise(problem, contest.fit.state))
    )
    if is_shown and contest.guess(FOR_BACKGROUND):
        contest.settle()
    return contest


def _add_detail(contest: Contest, fit: SmoothFit) -> None:
    """Go on from a `fit` that has just been enlarged, and leaves more than noise."""
    whole = contest.stated
    contest.free = fit.called_for((one.parameter for one in contest.choices), contest.free)
    after = fit.problem.scatter.variance(whole.level)
    if not whole.is_undetermined:  # an edge that was too steep for the large pixels has to turn
        fit = fit.without_priors(1, _DETAIL_STEPS)
    for _ in range(_DETAIL_ROUNDS):
        fit = fit.advanced(contest.free, _DETAIL_STEPS)
        before, after = after, fit.problem.scatter.variance(whole.level)
        if after > _FALLING * before and fit.has_roughly_converged:
            break
    contest.fit = cleared_of_outliers(fit)
    # Under a large misfit, more rounds would only fit the model's errors. One frame cannot tell it.
    if whole.is_undetermined:
        return
    if misfit_of(with_detector_noise(contest.fit.problem, fit.state.light)) < 1:
        contest.settle()
