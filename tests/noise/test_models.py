import numpy as np
import pytest

import phaseless as pl

MISFITS = {
    pl.Poisson(2.0): lambda b, measured, level: b**2 - measured * np.log(b**2),
    pl.Gaussian(0.5): lambda b, measured, level: (b**2 - measured) ** 2 / (1e-3 * level),
}


@pytest.mark.parametrize("weight", [0.001, 1.0, 10.0])
@pytest.mark.parametrize("noise", MISFITS)
def test_proximal_step_against_a_grid_search(noise, weight):
    rng = np.random.default_rng(0)
    modulus = rng.uniform(0.01, 3, 200).astype(np.float32)
    measured = noise.sample(rng.exponential(1, 200), rng).astype(np.float32)
    grid = np.linspace(1e-6, 5, 20001)[:, None]
    cost = weight * MISFITS[noise](grid, measured, 2.0) + (grid - modulus) ** 2
    best = grid[cost.argmin(axis=0), 0]
    np.testing.assert_allclose(noise.proximal(modulus, measured, weight, 2.0), best, atol=1e-3)


@pytest.mark.parametrize("noise", [*MISFITS, pl.PoissonGaussian(2, 1)])
def test_samples_have_the_stated_moments(noise):
    samples = noise.sample(np.full(100_000, 3.0), np.random.default_rng(0))
    assert samples.mean() == pytest.approx(3, rel=0.01)
    assert samples.var() == pytest.approx(noise.variance(3.0), rel=0.03)
    assert noise.scaled(10).variance(30.0) == pytest.approx(100 * noise.variance(3.0))


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
@pytest.mark.parametrize("model", [pl.Poisson, pl.Gaussian])
def test_bad_parameters(model, value):
    with pytest.raises(ValueError, match="must be"):
        model(value)
