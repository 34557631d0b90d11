"""Each stage's gradient against finite differences."""

import numpy as np
import pytest

from phaseless import stages
from phaseless.backend import Windows

RNG = np.random.default_rng(0)


def waves(*shape):
    return RNG.normal(size=(*shape, 2)) @ [1, 1j]


MATRIX, RATE = waves(4, 5), RNG.random((5, 6))
# The last window hangs over the edge, and so repeats a column.
WINDOWS = Windows(np.array([[0, 1], [2, 3], [1, 2]]), np.array([[0, 1], [3, 4], [5, 5]]), (5, 6))


def illuminated(image, probes):
    return stages.illuminated(image, WINDOWS, probes)


def through_slices(slices, probes):
    return stages.through_slices(slices, WINDOWS, probes, MATRIX[:2, :2])


CASES = {
    "linear": (lambda x: stages.linear(x, MATRIX.__matmul__, MATRIX.conj().T.__matmul__), waves(5)),
    "add": (stages.add, waves(3, 5, 6), RNG.random((3, 1, 1))),
    "scaled": (lambda x: stages.scaled(x, -2.5), waves(5)),
    "product": (stages.product, waves(2, 1, 5, 6), waves(3, 5, 6)),
    "product with a real factor": (stages.product, waves(3, 5, 6), RNG.random((5, 6))),
    "an input used twice": (lambda x: stages.product(x, stages.spectrum(x)), waves(5, 6)),
    "intensity": (stages.intensity, waves(3, 5, 6)),
    "modes": (lambda x: stages.intensity(x, has_modes=True), waves(2, 3, 5, 6)),
    "reshaped": (lambda x: stages.reshaped(x, (3, 1, 2)), waves(6)),
    "of_frames": (lambda x: stages.of_frames(x, slice(1, 3)), RNG.random((4, 2))),
    "on_device": (lambda x: stages.on_device(x, RATE), waves(5)),
    "spectrum": (stages.spectrum, waves(2, 5, 6)),
    "padded spectrum": (lambda x: stages.spectrum(x, (8, 7)), waves(2, 5, 6)),
    "waves_of": (stages.waves_of, waves(2, 5, 6)),
    "cropped waves_of": (lambda x: stages.waves_of(x, (3, 4)), waves(2, 5, 6)),
    "shifted": (stages.shifted, waves(5, 6), RNG.random((3, 2))),
    "shifted modes": (stages.shifted, waves(2, 1, 5, 6), RNG.random((3, 2))),
    "illuminated": (illuminated, waves(5, 6), waves(2, 3, 2, 2)),
    "illuminated by one probe": (illuminated, waves(5, 6), waves(2, 1, 2, 2)),
    "through slices": (through_slices, waves(3, 5, 6), waves(2, 3, 2, 2)),
    "one probe through slices": (through_slices, waves(2, 5, 6), waves(2, 1, 2, 2)),
    "defocused": (lambda x, z: stages.defocused(x, z, RATE), waves(3, 5, 6), RNG.random(3)),
}


def like(values):
    return waves(*values.shape) if np.iscomplexobj(values) else RNG.normal(size=values.shape)


@pytest.mark.parametrize("name", CASES)
def test_the_gradient_by_each_input(name):
    stage, *inputs = CASES[name]
    traced = {str(number): stages.Traced(one) for number, one in enumerate(inputs)}
    result = stage(*traced.values())
    weights = like(result.value)
    found = stages.gradients(result, weights, traced)
    for number, one in enumerate(inputs):
        step = 1e-3 * like(one)
        ahead, behind = (
            stage(*inputs[:number], one + sign * step, *inputs[number + 1 :]) for sign in (1, -1)
        )
        expected = np.vdot(weights, ahead - behind).real / 2
        assert np.vdot(found[str(number)], step).real == pytest.approx(expected, rel=2e-3)
