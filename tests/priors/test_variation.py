import numpy as np
import pytest
from skimage.restoration import denoise_tv_chambolle

from phaseless.priors.variation import smoothed


@pytest.mark.parametrize("turn", [np.float32(1), np.complex64(0.6 + 0.8j)])
def test_repeated_steps_reach_the_proximal_point(turn):
    picture = np.random.default_rng(0).normal(size=(9, 14)).astype(np.float32)
    dual = np.zeros((2, 9, 14), turn.dtype)
    for _ in range(500):
        found = smoothed(turn * picture, 0.3, dual)
    expected = denoise_tv_chambolle(picture, 0.3, eps=0, max_num_iter=2000)
    np.testing.assert_allclose(found, turn * expected, atol=2e-3)
