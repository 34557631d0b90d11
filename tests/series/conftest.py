import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import phaseless as pl


@pytest.fixture(scope="session")
def optics():
    return pl.NearField([0.05], wavelength=6e-11, pixel_size=1e-6, shape=(40, 48))


@pytest.fixture(scope="session")
def holograms(optics):
    """Six X-ray holograms, (T, H, W), of a grain whose δ/β is 100 and which moves."""
    grain = np.zeros(optics.field_shape)
    grain[15:25, 12:20] = 1
    depths = [gaussian_filter(np.roll(grain, 3 * t, axis=1), 1.5) for t in range(6)]
    light = [pl.simulate(np.exp(-depth * (0.01 + 1j)), optics)[0] for depth in depths]
    frames = np.random.default_rng(0).poisson(2e4 * np.array(light)).astype(np.uint16)
    frames.flags.writeable = False
    return frames
