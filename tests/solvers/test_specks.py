"""Single pixels in the dark, whose false minima a free probe would cover up."""

import numpy as np
import pytest

import phaseless as pl

RADII = np.hypot(*(np.indices((24, 24)) - 12))
PROBE = np.exp(3j * (RADII / 7) ** 2) / (1 + np.exp((RADII - 7) / 0.8))
INSIDE = np.s_[10:-10, 10:-10]


@pytest.mark.parametrize("seed", [1, 3])
def test_they_are_found_and_the_probe_is_kept(seed):
    rng, field = np.random.default_rng(seed), np.zeros((48, 48), complex)
    field[*rng.integers(4, 44, (2, 32))] = np.exp(2j * np.pi * rng.random(32))
    corners = 4 * np.argwhere(np.ones((6, 6))) + rng.integers(1, 4, (36, 2))
    optics = pl.Ptychography(PROBE, corners, centered=False, shape=field.shape)
    frames = pl.simulate(100 * field, optics, pl.Poisson())
    result = pl.reconstruct(frames, optics, pl.Adaptive(iterations=4))
    found, truth = result.field[INSIDE], field[INSIDE]
    assert abs(np.vdot(found, truth)) > 0.99 * np.linalg.norm(found) * np.linalg.norm(truth)
    np.testing.assert_array_equal(result.optics.probe, optics.probe)
