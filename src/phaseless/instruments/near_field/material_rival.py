"""An object of one material as a rival to a free one, where there is only one picture."""

from typing import Protocol

from phaseless.backend import Array, power
from phaseless.checks.misfit import misfit_of
from phaseless.model.problem import Problem
from phaseless.priors.material import HOLDING
from phaseless.solvers.border import padded, with_free_border
from phaseless.stacks.empty_beam import find_empty_beam, pin_empty_beam
from phaseless.survey.ambiguity import error_from_ties
from phaseless.survey.contest import Contest

from .material import (
    cost_of,
    error_by_false_sign,
    halo_share,
    has_level_rim,
    in_uneven_beam,
    level_rim,
    likeliest_material,
    material_error,
    rules_out,
)
from .outline import around_wide_objects
from .part import part_of

_LEFT_BY_HOLDING = 0.4  # over ninety simulated holograms
_SUNK = 0.2  # of the phase; holding the halos mends so much of the other sign
_MENDABLE = 10.0  # times the noise: the misfit that a false minimum of one frame may leave


class Search(Protocol):
    def __call__(self, problem: Problem, *, is_focused: bool) -> Contest: ...


def or_of_one_material(
    mixed: Contest, problem: Problem, search: Search, *, is_focused: bool
) -> Contest:
    """The likelier of `mixed` and a `search` under one material, which is then set free."""
    optics = mixed.fit.problem.optics
    is_isolated = not optics.has_free_border
    if not is_isolated and misfit_of(mixed.fit.problem) > _MENDABLE:
        mixed.errors["free amplitude"] = material_error(mixed.fit)
        return mixed

    def tried(empty: Array | None) -> list[Contest]:
        """The likeliest first. One material fits any frame, unless the slow phase is held."""
        mask = problem.empty if empty is None else padded(empty[optics.view], problem.optics)
        own, is_level = problem.changed(empty=mask), is_isolated or empty is not None
        found = _of_one_material(mixed, own, search, is_level, is_focused=is_focused)
        return sorted(found, key=lambda one: cost_of(one.fit, mixed.fit.freedom))

    contests = tried(find_empty_beam(mixed.fit))
    # Flat places keep clear of soft objects, but an outline comes closer to a wide one.
    is_sunk = problem.empty is None and halo_share(contests[0].fit) > _SUNK
    if is_sunk and (outside := around_wide_objects(mixed.fit)) is not None:
        contests = min(contests, tried(outside), key=lambda some: halo_share(some[0].fit))
    tied = contests[0]
    is_held = tied.fit.problem.empty is not None
    # A blur widens the lead of a free amplitude, which leaves the phase its edges and their halos.
    if rules_out(mixed.fit, tied.fit) and rules_out(mixed.fit, tied.fit, by_halo=True):
        mixed.errors["free amplitude"] = (is_isolated or is_held) * material_error(mixed.fit)
        return mixed
    losers = [one for one in (mixed, *contests) if one is not tied]
    if has_level_rim(tied.fit):
        return _set_free(tied, losers, is_level=True)
    if abs(tied.fit.polar.absorption) > HOLDING and rules_out(tied.fit, mixed.fit, by_halo=True):
        tied.errors["free amplitude"] = error_from_ties(tied.fit, [mixed.fit])
        return _set_free(tied, losers, is_level=False)
    # Beside an empty beam, the mixed fit is off by no more than the object's contrast.
    field = mixed.fit.polar.field[optics.view]
    contrast = float(power(field / field.mean() - 1).mean()) ** 0.5
    tie = error_from_ties(mixed.fit, [one.fit for one in contests])
    mixed.errors["free amplitude"] = min(tie, contrast) if is_held else tie
    return mixed


def renew_material_error(contest: Contest) -> None:
    """Holding the empty beam mends much of that error, and hides the halo that showed it."""
    problem = contest.fit.problem
    is_found = problem.material is None or problem.material.is_rough
    if "material" in contest.errors and is_found and problem.empty is not None:
        before = _LEFT_BY_HOLDING * contest.errors["material"]
        contest.errors["material"] = max(before, error_by_false_sign(contest.fit))


def _of_one_material(
    mixed: Contest, problem: Problem, search: Search, is_isolated: bool, *, is_focused: bool
) -> list[Contest]:
    """As an object that only delays light, and of its likeliest material."""
    if is_isolated and is_focused and (part := part_of(problem)) is not None:
        material = in_uneven_beam(problem, likeliest_material(part).absorption)
        return [search(problem.changed(material=material), is_focused=True)]
    contests = [search(problem.changed(material=in_uneven_beam(problem)), is_focused=is_focused)]
    focused = min(mixed, *contests, key=lambda one: one.fit.negative_log_evidence)
    trial = focused.stated
    is_isolated = is_isolated or has_level_rim(contests[0].fit)  # fringes may have freed the border
    if mixed.fit.problem.optics.has_free_border:  # as under an uneven beam
        trial = with_free_border(trial.changed(empty=problem.empty)) or trial
    # With no empty beam to hold the slow phase, only the material's own absorption can.
    least = 0.0 if is_isolated else HOLDING
    if ratio := likeliest_material(part_of(trial) or trial, least).absorption:
        material = in_uneven_beam(trial, ratio)
        stated = focused.stated.changed(material=material, empty=problem.empty)
        # What mostly absorbs has been focused as such; a thick delay has misled the focus.
        contests.append(search(stated, is_focused=is_focused or abs(ratio) > 1))
        contests[-1].doubts += focused.doubts
    return contests


def _set_free(winner: Contest, losers: list[Contest], *, is_level: bool) -> Contest:
    """With its material as a mere tendency, and with the `losers` that may be right as ties."""
    for other in losers:
        if not (other.fit.amplifies or rules_out(winner.fit, other.fit, by_halo=True)):
            winner.ties += [other.fit, *other.ties]
    winner.errors["material"] = material_error(winner.fit)
    # A wider empty beam is held later on. Where noise hides that, the rim is all that is known.
    if is_level and winner.fit.problem.empty is None and find_empty_beam(winner.fit) is None:
        pin_empty_beam(winner, level_rim(winner.fit))
    winner.fit = winner.fit.with_free_amplitude().advanced().advanced()
    return winner
