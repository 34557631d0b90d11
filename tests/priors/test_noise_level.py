import numpy as np
import pytest

from phaseless.priors import difference_noise
from phaseless.priors.noise_level import wavelet_noise


def test_measures_complex_noise_on_a_smooth_image():
    noise = np.random.default_rng(0).normal(0, 0.3 / 2**0.5, (200, 200, 2)) @ [1, 1j]
    assert difference_noise(np.arange(200.0) + noise) == pytest.approx(0.3, rel=0.03)


def test_wavelets_see_past_curvature_and_a_cliff():
    rows, columns = np.indices((150, 200))
    surface = 0.02 * rows * columns + 20 * (rows > columns)
    noise = np.random.default_rng(0).normal(0, 0.01, surface.shape)
    assert wavelet_noise(surface + noise) == pytest.approx(0.01, rel=0.06)


def test_wavelets_read_only_the_support():
    support = np.zeros((200, 300), bool)
    support[20:120, 150:280] = True
    noise = np.random.default_rng(0).normal(0, 0.3, support.shape)
    assert wavelet_noise(noise * support, support) == pytest.approx(0.3, rel=0.05)
