"""Sweeps over a scan, a few frames at a time: rPIE (Maiden, Johnson and Li 2017).

They leave a wrong probe or a false minimum in a tenth of the passes that full gradients take, but
have no prior and never come to rest in noise.
"""

import itertools
from collections.abc import Iterator
from math import prod

import numpy as np

from phaseless.backend import Array, like, positive, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.stages import Traced, gradients

_GROUP_PIXELS = 1 << 13  # fewer would spend the time on Python's calls
_PROBE_STEP = 0.5


def sweeps(
    problem: Problem,
    field: Array,
    *,
    with_probe: bool,
    damping: float = 0.25,
    floor: float = 0.0,
) -> Iterator[tuple[Array, np.ndarray]]:
    """The field and the probe's modes after each sweep, without end.

    With a `floor` of 0, waves get the measured modulus. With one photon's light they are pulled
    towards the mean count, and not towards its root, which in low light is far less.
    """
    scan = problem.optics.scan
    assert scan is not None
    count, pixels = scan.frames_shape[0], prod(scan.frames_shape[1:])
    size = min(-(-max(_GROUP_PIXELS, scan.least_group // 2) // pixels), -(-count // 8))
    order = problem.rng.permutation(count)
    groups = [np.sort(order[first : first + size]) for first in range(0, count, size)]
    indices = [like(frames, field) for frames in groups]
    parts = [scan.select(frames) for frames in groups]
    modes, field = like(scan.probe_modes, field), field + 0j
    for number in itertools.count():
        for index in problem.rng.permutation(len(groups)):
            frames, part = indices[index], parts[index]
            inputs = {"field": Traced(field), "probe": Traced(modes)}
            has_probe = with_probe and number > 0  # an even field says nothing of the probe
            values = {"probe": inputs["probe"] if has_probe else modes} if with_probe else {}
            traced = part.light(part.waves(inputs["field"], values))
            light, measured = traced.value, positive(problem.intensities[frames])
            pull = (measured - light) / (light + (light * measured) ** 0.5 + floor + 1e-20)
            slopes = gradients(traced, pull * problem.valid[frames] / 2, inputs)
            step = part.preconditioned(slopes["field"], modes, damping)
            if has_probe:
                modes = modes + _PROBE_STEP * slopes["probe"] / part.windows_power(field).max()
            field = problem.constrain(field + step)
        yield field, single(to_numpy(modes))
