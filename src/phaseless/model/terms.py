"""A few numbers of a model, found together by regressing the residuals on their effects.

Behind random masks no field can imitate an error of the instrument, so Gauss–Newton steps at a
fixed field converge. Each step starts from all the terms. Those that the frames do not clearly call
for return to their stated values: the least clear first, since two may explain the same.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, namespace, parallel_map, power, to_numpy
from phaseless.optics import Optics
from phaseless.optics.base import AS_STATED

from .problem import Problem
from .residuals import pooled
from .state import Model, State

# Pixels: enough to show any error that does harm, and to measure one that has been found.
_FIRST_SAMPLE, _SAMPLE = 1 << 15, 1 << 18
_CLEAR = 4.5  # standard errors; among a dozen terms, chance gives that once in 10,000 scans
_HARMLESS = 0.01  # of the light, RMS
_STEP = 0.005  # of a term's width, for the derivatives
_SAME = 1e-4  # of their information; such steps make terms that are the same differ by less
_SIDE = 4  # pixels, within which the errors of oversampled speckle are alike


class Term(NamedTuple):
    """One number of a named value of the optics or of the detector."""

    name: str
    position: int
    width: float
    """A large error. It is also the longest step, and tells apart terms that explain the same."""
    is_positive: bool = False


class Step(NamedTuple):
    model: Model
    change: float
    """How much it changes the light, as a share of the light, RMS."""


def regressed(problem: Problem, state: State, terms: Sequence[Term], stated: Model) -> Step:
    """One step in the `terms`. Its model is the problem's own if none departs from the `stated`."""
    if not terms:
        return Step(problem.model, 0.0)
    model, widths = problem.model, np.array([one.width for one in terms])
    present, centres = (_numbers(one, terms) / widths for one in (model, stated))
    sample = _FIRST_SAMPLE if np.array_equal(present, centres) else _SAMPLE
    information, scores, of_light = _normal_equations(problem, state, terms, sample)
    precision, pull = information + np.eye(len(terms)), scores + information @ (present - centres)
    is_positive = np.array([one.is_positive for one in terms])
    # A step that changes the light by a share c is itself wrong by about c².
    squared_change = scores @ np.linalg.solve(precision, scores) / of_light
    least = max(
        _CLEAR**2, max(_HARMLESS, min(squared_change, squared_change**0.5 / 3)) ** 2 * of_light
    )
    kept = _called_for(precision, pull, least, is_positive & (centres == 0))
    found = np.zeros(len(terms))
    found[kept] = np.linalg.solve(precision[np.ix_(kept, kept)], pull[kept])
    move = centres + found - present
    if not (len(kept) or move.any()):
        return Step(model, 0.0)
    shortening = max(abs(move).max(), 1)
    numbers = _numbers(stated, terms) + widths * found - widths * move * (1 - 1 / shortening)
    numbers[is_positive] = numbers[is_positive].clip(min=0)
    change = float(abs(move @ information @ move) / of_light) ** 0.5
    return Step(_with_numbers(model, terms, numbers), change)


def _called_for(
    precision: np.ndarray, pull: np.ndarray, least: float, cannot_fall: np.ndarray
) -> np.ndarray:
    """The terms that each gain at `least` that χ² beside the others, and are possible."""
    kept = np.arange(len(pull))
    while len(kept):
        covariance = np.linalg.inv(precision[np.ix_(kept, kept)])
        departures = covariance @ pull[kept]
        gains = departures**2 / np.diag(covariance) * ~(cannot_fall[kept] & (departures < 0))
        if gains.min() >= least:
            break
        kept = np.delete(kept, gains.argmin())
    return kept


def _numbers(model: Model, terms: Sequence[Term]) -> np.ndarray:
    return np.array([model.value(one.name).flat[one.position] for one in terms])


def _with_numbers(model: Model, terms: Sequence[Term], numbers: np.ndarray) -> Model:
    values = {one.name: np.array(model.value(one.name)) for one in terms}
    for one, number in zip(terms, numbers, strict=True):
        values[one.name].flat[one.position] = number
    for name, value in values.items():
        model = model if np.array_equal(value, model.value(name)) else model.with_value(name, value)
    return model


def _normal_equations(
    problem: Problem, state: State, terms: Sequence[Term], sample: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """The terms' information and scores, in widths; and the information on the light's scale.

    That scale is free, and so is an offset: a prior shrinks the field, and its light's contrast.
    """
    groups, field = problem.groups, state.field + 0j
    count = -(-sample // prod(groups[0][1].frames_shape))

    def work(group: tuple[slice, Optics]) -> list[np.ndarray]:
        frames, optics = group
        model, light = problem.model.under(optics), state.light[frames]
        waves = optics.forward(field)
        own = model.detector.affected(power(waves), AS_STATED, frames)
        responses = [_response(model, one, field, waves, frames) for one in terms]
        variance = problem.deviance.variance(light) + state.spread * (2 * light - state.spread)
        roots = (problem.weights(frames) / variance) ** 0.5
        design = namespace(light).stack([own, 0 * own + problem.level, *responses]) * roots
        products = design * ((problem.intensities[frames] - light) * roots)
        in_squares = pooled(products, _SIDE) if light.ndim > 1 else products
        design, products, in_squares = (
            one.reshape(len(one), -1) for one in (design, products, in_squares)
        )
        sums = design @ design.T, products.sum(axis=1), (in_squares**2).sum(axis=1)
        return [to_numpy(one).astype(float) for one in sums]

    parts = zip(*parallel_map(work, groups[:: -(-len(groups) // count)]), strict=True)
    information, scores, spreads = (np.sum(one, axis=0) for one in parts)
    # Neighbours that err together, and a misfit, make the scores scatter more than noise would.
    excess = max(float(np.median(spreads / (np.diag(information) + 1e-30))), 1.0)
    information, scores = information / excess, scores / excess
    through = information[2:, :2] @ np.linalg.pinv(information[:2, :2])
    sizes = np.diag(information)[2:] ** 0.5 + 1e-30
    left = (information[2:, 2:] - through @ information[:2, 2:]) / np.outer(sizes, sizes)
    values, vectors = np.linalg.eigh(left)
    values, vectors = values[values > _SAME], vectors[:, values > _SAME]
    scores = vectors @ (vectors.T @ ((scores[2:] - through @ scores[:2]) / sizes)) * sizes
    return vectors * values @ vectors.T * np.outer(sizes, sizes), scores, information[0, 0] + 1e-30


def _response(model: Model, term: Term, field: Array, waves: Array, frames: slice) -> Array:
    """The derivative of the light by the term, in its widths. The `field` makes those `waves`."""
    number = _numbers(model, [term])
    step = -_STEP if term.is_positive and number > term.width / 2 else _STEP
    changed = _with_numbers(model, [term], number + step * term.width)
    if changed.optics is model.optics:
        light = power(waves)
        after, before = (
            one.detector.affected(light, AS_STATED, frames) for one in (changed, model)
        )
        return (after - before) / step
    change = (waves.conj() * (changed.optics.forward(field) - waves)).real * (2 / step)
    return model.detector.affected(change, AS_STATED, frames)
