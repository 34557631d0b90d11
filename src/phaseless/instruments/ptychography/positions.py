"""Where the windows of a scan really lay. What all have in common stays: the field would follow."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from phaseless.model import State
from phaseless.model.basis import Basis, by_frame, measured, responses_to
from phaseless.model.parameters import Parameter, rms_distance
from phaseless.model.problem import Problem
from phaseless.solvers.smooth_fit import STEPS, SmoothFit

from .lattice import less_affine
from .optics import Ptychography

_STEP = 0.01  # pixels, for the derivatives
_FIRST_DEVIATION, _REACH, _LEAST = 0.5, 1.0, 0.05  # pixels
_NEIGHBOURS, _FOLLOWED = 9, 0.8  # frames; and the share of their mean move, in simulated scans
# Deviations. The field takes up most of a rotation, so a hint is worth a trial. But a real stage
# scatters up to twice as much as the noise allows, and shows no misfit.
_HINTED, _CLEAR = 1.5, 5.0
_LEAST_TURN = 0.02  # radians; a trial found up to 0.018 in simulated scans that had none
_SLOW_MOVES, _DRIFTED = 6, 50.0  # each way; and their χ², of which a wrong scale gives up to 45
_ANY = np.eye(4)
_SAME_AREA, _TURN = _ANY[:3] - np.outer([1, 0, 0], _ANY[3]), _ANY[1:2] - _ANY[2]


def _geometry_basis(problem: Problem, state: State, matrices: np.ndarray = _ANY) -> Basis:
    """Each of the flattened `matrices` moves the centred positions."""
    places, responses = problem.model.value("places"), responses_to(problem, state, "places", _STEP)
    directions = np.kron(places - places.mean(axis=0), np.eye(2)) @ np.transpose(matrices)
    return by_frame(problem, state, responses, directions, reach=_REACH)


def is_stretched(problem: Problem, state: State) -> bool:
    """The field stretches with the scan, and leaves of any error, or of noise, a small part."""
    return bool(abs(_geometry_basis(problem, state).newton).max() > 2)


GEOMETRY = Parameter("places", _geometry_basis, _LEAST, rms_distance("places"))
"""The scan's scale, rotation and shear."""
DISTORTION = replace(GEOMETRY, basis=partial(_geometry_basis, matrices=_SAME_AREA))
"""The same but for the overall scale, which a near-field probe's curvature can stand in for."""
ROTATION = replace(GEOMETRY, basis=partial(_geometry_basis, matrices=_TURN), steps=2 * STEPS)
"""The one part of it that no defocus or astigmatism of the probe can stand in for."""


def rotated(fit: SmoothFit, free: list[Parameter]) -> SmoothFit | None:
    """The fit after a round with the `ROTATION` free, if the frames show one."""
    deviations = abs(ROTATION.basis(fit.problem, fit.state).newton[0])
    if deviations < _HINTED:
        return None
    rival = fit.advanced([*free, ROTATION])
    before, after = (one.problem.model.value("places") @ [1, 1j] for one in (fit, rival))
    turn = np.angle(np.vdot(before - before.mean(), after))
    return rival if deviations > _CLEAR or abs(turn) > _LEAST_TURN else None


def jitter(stated: np.ndarray) -> Parameter:
    """Each position's departure from the nearest affine image of the `stated` scan."""
    return replace(GEOMETRY, basis=partial(departures_basis, "places", stated, _FIRST_DEVIATION))


def has_drifted(problem: Problem, state: State) -> bool:
    """Whether the residuals call for slow moves in the frames' order, though for no frame's own."""
    places, responses = problem.model.value("places"), responses_to(problem, state, "places", _STEP)
    times = (np.arange(len(places)) + 0.5) / len(places)
    moves = less_affine(np.cos(np.pi * np.outer(times, 1 + np.arange(_SLOW_MOVES))), places)
    squares = 0.0
    for information, scores in measured(problem, state, responses).transpose(2, 0, 1):
        along = scores @ moves
        squares += along @ np.linalg.pinv((moves.T * information) @ moves) @ along
    return bool(squares > _DRIFTED)


def is_jitter(parameter: Parameter) -> bool:
    return parameter.name == "places" and parameter not in (GEOMETRY, DISTORTION, ROTATION)


def distortion_error(stated: np.ndarray, found: Ptychography, field: np.ndarray) -> float:
    """Of the phase, if the positions had to move. The field can follow a smooth part of that."""
    moves = less_affine(found.positions, stated)
    smooth = moves[KDTree(stated).query(stated, min(_NEIGHBOURS, len(stated)))[1]].mean(axis=1)
    lit = found.where_lit(field)
    steps = [one[1:] * one[:-1].conj() for one in (lit, lit.T)]
    slopes = sum(np.average(np.angle(one) ** 2, weights=abs(one) + 1e-30) for one in steps)
    return float(_FOLLOWED * smooth.std() * slopes**0.5)


def departures_basis(
    name: str, stated: np.ndarray, deviation: float, problem: Problem, state: State
) -> Basis:
    """For a value with two numbers a frame, beside what is affine in the `stated` positions.

    Their prior has the variance that they show so far, and at first that `deviation`. It holds
    windows that see little.
    """
    departures = partial(less_affine, positions=stated)
    basis = by_frame(problem, state, responses_to(problem, state, name, _STEP), reach=_REACH)
    present, errors = departures(problem.model.value(name)), basis.spread(np.ones(basis.count))
    variance = float(np.mean(present**2) + np.median(errors) ** 2)
    variance += deviation**2 * (abs(present).max() < 1e-6)
    return replace(
        basis,
        spread=lambda moves: departures(basis.spread(moves)),
        gather=lambda slope: basis.gather(departures(slope)),
        precision=lambda places: departures(places) / variance,
    )
