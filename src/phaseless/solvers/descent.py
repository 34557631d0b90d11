"""Steps towards the likeliest field under a Gaussian prior on its polar coefficients."""

from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from phaseless.backend import Array, inner, like, namespace, single, to_numpy, zeros
from phaseless.model import Model
from phaseless.model.likelihood import Likelihood, likelihood
from phaseless.model.parameters import Coordinates
from phaseless.model.problem import Problem

from .curvature import Curvature, Preconditioner
from .minimisers import Operator, quasi_newton
from .polar import Polar
from .tied import Tied

Field = TypeVar("Field", bound=Polar)


class Stiffness(Protocol):
    """What a descent asks of a `Curvature`."""

    @property
    def mean(self) -> float: ...

    @property
    def pinning(self) -> float: ...

    def preconditioner(self, problem: Problem, precision: Array) -> Operator: ...


class GaussianPrior(NamedTuple):
    """Independent normal distributions for the coefficients of a `Polar` field."""

    precision: Array
    mean: Array = 0.0


def descend(
    problem: Problem,
    polar: Field,
    prior: GaussianPrior,
    curvature: Stiffness,
    steps: int,
    unknowns: Coordinates | None = None,
    *,
    first: Likelihood | None = None,
    is_near: bool = False,
) -> tuple[Field, Model]:
    """Quasi-Newton steps in the field and in the `unknowns` of the model together.

    The `first` likelihood is that at the start, if the caller has it.
    """
    if not steps:
        return polar, problem.model
    unknowns = unknowns or Coordinates(problem, None, ())
    for_field = curvature.preconditioner(problem, prior.precision)
    descent = partial(_descend, problem, curvature, steps, unknowns, first, is_near=is_near)
    if (
        problem.material is None
        or problem.has_envelope
        or not isinstance(for_field, Preconditioner)
    ):
        return descent(polar, prior, for_field)
    tied = Tied.at(polar, problem.material.beam_cosines)
    prior = GaussianPrior(*(tied.packed(one) if np.ndim(one) else one for one in prior))
    found, model = descent(tied, prior, tied.preconditioner(for_field))
    return found.polar, model


def _descend(
    problem: Problem,
    curvature: Stiffness,
    steps: int,
    unknowns: Coordinates,
    first: Likelihood | None,
    polar: Any,
    prior: GaussianPrior,
    for_field: Operator,
    *,
    is_near: bool,
) -> tuple[Any, Model]:
    """The `polar` field may be a `Tied` one."""
    start, xp = polar.coefficients, namespace(polar.coefficients)
    count = start.reshape(-1).shape[0]

    def joined(coefficients: Array, moves: Array) -> Array:
        flat = coefficients.reshape(-1)
        return xp.concat([flat, moves]) if unknowns.count else flat

    def objective(point: Array) -> tuple[float, Array]:
        is_first = point is origin
        trial = polar if is_first else polar.with_coefficients(point[:count].reshape(start.shape))
        values, prior_and_gradient = unknowns.at(to_numpy(point[count:]))
        slopes = (is_first and first) or likelihood(
            problem, in_support(problem, trial.field), values
        )
        value, by_field = _with_knowledge(problem, trial.field, slopes, curvature)
        offset = trial.coefficients - prior.mean
        pull = prior.precision * offset
        energy, by_moves = prior_and_gradient(slopes.by_values)
        energy += inner(offset, pull) / 2
        pull += trial.gradient(by_field)
        return value + energy, joined(pull, like(single(by_moves), pull))

    def precondition(gradient: Array) -> Array:
        coefficients = for_field(gradient[:count].reshape(start.shape))
        return joined(coefficients, gradient[count:])

    origin = joined(start, zeros((unknowns.count,), start))
    point = quasi_newton(objective, origin, precondition, steps, is_near=is_near)
    found = polar.with_coefficients(point[:count].reshape(start.shape))
    model = unknowns.model(to_numpy(point[count:]))
    return found, model


def descend_near(
    problem: Problem, mean: Array, strength: float, field: Array, curvature: Curvature, steps: int
) -> Array:
    """The same from `field`, under a prior on each pixel alone. That needs no cosine transforms."""
    xp, inverse = namespace(field), 1 / (strength + curvature.mean * problem.exposure)

    def parts(values: Array) -> Array:
        return (values.real + 0j if problem.is_real else values).reshape(-1).view(xp.float32)

    def whole(point: Array) -> Array:
        return point.view(xp.complex64).reshape(field.shape)

    def objective(point: Array) -> tuple[float, Array]:
        trial = whole(point)
        slopes = likelihood(problem, in_support(problem, trial))
        value, by_field = _with_knowledge(problem, trial, slopes, curvature)
        offset = trial - mean
        value += strength * inner(offset, offset) / 2
        offset *= strength
        offset += by_field
        return value, parts(offset)

    def precondition(gradient: Array) -> Array:
        return parts(inverse * whole(gradient))

    return whole(quasi_newton(objective, parts(field), precondition, steps, is_near=True))


def _with_knowledge(
    problem: Problem, field: Array, slopes: Likelihood, curvature: Stiffness
) -> tuple[float, Array]:
    """The likelihood's value and gradient, with the support, the bounds and the empty beam."""
    value, by_field = slopes.value, in_support(problem, slopes.by_field)
    if problem.bounds is not None:
        # A wall as stiff as the data, so that the preconditioner still holds.
        beyond, stiffness = field.real - field.real.clip(*problem.bounds), 4 * curvature.mean
        value, by_field = (
            value + stiffness * inner(beyond, beyond) / 2,
            by_field + stiffness * beyond,
        )
    if problem.empty is not None:
        ripple = problem.beam.unevenness(field, field)
        value = value + curvature.pinning * inner(ripple, ripple) / 2
        by_field = by_field + curvature.pinning * ripple
    return value, by_field


def in_support(problem: Problem, field: Array) -> Array:
    """The part of `field` within the support. Beyond it, the field only serves its prior."""
    return field if problem.support is None else field * problem.support
