import numpy as np
import pytest
from scipy.stats import norm, poisson

import phaseless as pl
from phaseless.noise import posterior


def likelihood(noise, measured, intensity):
    if not noise.gain:
        return norm.pdf(measured, intensity, noise.sigma)
    if not noise.sigma:
        return poisson.pmf(np.rint(measured / noise.gain), intensity / noise.gain)
    counts = np.arange(120)
    read = norm.pdf(measured, noise.gain * counts, noise.sigma)
    return poisson.pmf(counts, intensity[..., None] / noise.gain) @ read


@pytest.mark.parametrize("spread", [0.3, 0.03])
@pytest.mark.parametrize(
    ("noise", "tolerance"),
    [
        (pl.Poisson(10), 0.03),
        (pl.Poisson(0.1), 0.01),
        (pl.Gaussian(1.3), 0.1),
        (pl.Gaussian(0.2), 0.05),
        (pl.PoissonGaussian(0.1, 0.2), 0.12),
    ],
)
def test_moments_against_integration_over_the_plane(noise, tolerance, spread):
    rng = np.random.default_rng(0)
    axis = np.linspace(-4, 4, 61) * spread**0.5
    errors = axis + 1j * axis[:, None]
    exact, found = [], []
    for expected in np.sqrt(rng.exponential(size=20)):
        wave = expected + (spread / 2) ** 0.5 * (rng.standard_normal(2) @ [1, 1j])
        measured = noise.sample(np.array([abs(wave) ** 2]), rng)
        weights = np.exp(-(abs(errors) ** 2) / spread)
        weights *= likelihood(noise, measured, abs(expected + errors) ** 2)
        shift = np.average(errors, weights=weights)
        exact.append([shift.real, np.average(abs(errors - shift) ** 2, weights=weights)])
        factor, variance = posterior(
            np.array([expected**2]), spread, measured, noise.gain, noise.sigma
        )
        found.append([(factor[0] - 1) * expected, variance[0]])
    miss = np.linalg.norm(np.subtract(found, exact), axis=0) / np.linalg.norm(exact, axis=0)
    assert miss.max() < tolerance
