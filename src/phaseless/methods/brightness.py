"""The scale of a field that the proximal step at the detector has dimmed."""

from phaseless.backend import Array, inner
from phaseless.model.problem import Problem
from phaseless.optics import Optics

# Each round makes up for the light that the last one lost to the bounds. GS-F at 1.2 photons, on an
# image at 0.9 of its upper bound, has 0.82 of the mean amplitude after 3 rounds and 0.87 after 8.
_ROUNDS_WITHIN_BOUNDS = 8


def at_measured_light(problem: Problem, field: Array) -> Array:
    """`field` times its `light_factor`, within the bounds."""
    return problem.constrain(light_factor(problem, field) * field)


def light_factor(problem: Problem, field: Array) -> float:
    """The factor with which `field`, once clipped, sends the measured light to the valid pixels.

    The proximal step pulls each modulus toward the root of a count. With few photons the mean of
    that root is far under the root of the mean, so the field settles at a fraction of its
    amplitude. The sum of the counts has no such bias.
    """

    def light(frames: slice, optics: Optics) -> float:
        waves = optics.forward(field + 0j)
        return inner(waves, optics.weighted(waves, problem.valid[frames]))

    if not (predicted := problem.sum_over_frames(light)):
        return 1.0
    factor: float = (problem.level * float(problem.valid.sum()) / predicted) ** 0.5
    if problem.bounds is None:
        return factor

    def passed(image: Array) -> float:
        return inner(image, problem.normal.coverage * image)

    wanted = factor**2 * passed(field)
    for _ in range(_ROUNDS_WITHIN_BOUNDS):
        factor *= (wanted / passed(problem.constrain(factor * field))) ** 0.5
    return factor
