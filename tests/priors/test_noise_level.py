import numpy as np
import pytest

from phaseless.priors import difference_noise


def test_measures_complex_noise_on_a_smooth_image():
    noise = np.random.default_rng(0).normal(0, 0.3 / 2**0.5, (200, 200, 2)) @ [1, 1j]
    assert difference_noise(np.arange(200.0) + noise) == pytest.approx(0.3, rel=0.03)
