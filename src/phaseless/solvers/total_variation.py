"""Accelerated proximal steps (Beck and Teboulle 2009) on the amplitude misfit and total variation.

The objective is ``½ Σ (|A field| − √intensities)² / ‖A‖² + weight · Σ |∇field|``, the first sum
over the fitted pixels. Dividing by ‖A‖² makes a weight mean the same for any number of frames.
"""

import numpy as np

from phaseless.backend import Array, inner, normal, positive, to_numpy, zeros
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.optics.base import AS_STATED
from phaseless.priors.variation import smoothed

STAGES, STEPS = 5, 80
WEIGHTS = (0.03, 0.0003)
"""The first and last stage's, for an object of unit power. Measured holograms did best at 0.01."""

# Power iteration approaches ‖A‖² from below, and accelerated steps diverge beyond 4/3 of 1/‖A‖².
_POWER_STEPS, _POWER_MARGIN = 12, 1.1


def fit_total_variation(problem: Problem, field: Array, weight: float, steps: int) -> Array:
    """The field after `steps` steps from `field`, within `problem.constrain`."""
    norm = _squared_norm(problem)
    amplitudes = positive(problem.intensities) ** 0.5
    weights = problem.valid * (0 * amplitudes + 1 / norm)
    ahead = field = problem.constrain(field + 0j)
    dual = zeros((2, *field.shape), field)

    def correction(frames: slice, optics: Optics) -> Array:
        waves = optics.forward(ahead if problem.bounds is None else ahead + 0j)
        lack = amplitudes[frames] / (_modulus(problem, frames, optics, waves) + 1e-12) - 1
        # A blur is its own transpose.
        lack = problem.model.detector.affected(lack * weights[frames], AS_STATED, frames)
        return optics.adjoint(optics.weighted(waves, lack))

    for step in range(steps):
        moved = problem.sum_over_frames(correction)
        moved += ahead
        if problem.bounds is not None:
            moved = moved.real
        if weight:
            moved = smoothed(moved, weight, dual)
        last, field = field, problem.constrain(moved)
        ahead = field - last  # in place from here, since new arrays cost as much as the sums
        ahead *= step / (step + 3)
        ahead += field
    return field


def amplitude_misfit(problem: Problem, field: Array, pixels: Array) -> float:
    """Half the sum over `pixels` of the squared errors of the amplitudes that `field` predicts."""

    def misfit(frames: slice, optics: Optics) -> float:
        modulus = _modulus(problem, frames, optics, optics.forward(field + 0j))
        errors = modulus - positive(problem.intensities[frames]) ** 0.5
        return inner(errors, errors * pixels[frames]) / 2

    return float(problem.sum_over_frames(misfit))


def _modulus(problem: Problem, frames: slice, optics: Optics, waves: Array) -> Array:
    if not (detector := problem.model.detector).has_effect:
        return optics.modulus(waves)
    return detector.affected(optics.light(waves), AS_STATED, frames) ** 0.5


def _squared_norm(problem: Problem) -> float:
    """The largest eigenvalue of AᴴA."""
    if problem.normal.is_diagonal:
        return float(problem.normal.coverage.max())
    optics = problem.optics
    if (optics.is_bright_field or optics.scan) and (exposure := optics.exposure) is not None:
        return float(to_numpy(exposure).max())
    # An even field is near the top for pictures, and noise reaches all other directions.
    vector = 1 + normal(np.random.default_rng(0), problem.normal.coverage + 0j)
    for _ in range(_POWER_STEPS):
        vector = problem.optics.gram(vector / inner(vector, vector) ** 0.5)
    return float(_POWER_MARGIN * inner(vector, vector) ** 0.5)
