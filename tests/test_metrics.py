import numpy as np
import pytest

from phaseless.errors import InputError
from phaseless.metrics import align, phase_rmse, psnr, ssim

PHASE = np.random.default_rng(0).uniform(-20, 20, (12, 14))
FIELD = np.exp(1j * PHASE)
RIPPLE = 0.3 * (-1.0) ** np.arange(14)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_phase_rmse_ignores_global_phase_and_scale(scale):
    estimate = (scale * np.exp(1j * (PHASE + RIPPLE + 3))).astype(np.complex64)
    assert phase_rmse(estimate, (scale * FIELD).astype(np.complex64)) == pytest.approx(0.3)


def test_real_arrays_are_phases():
    assert phase_rmse(PHASE + RIPPLE + 4 * np.pi, FIELD) == pytest.approx(0.3)


def test_zero_estimate_scores_like_a_random_one():
    assert phase_rmse(np.zeros_like(FIELD), FIELD) == pytest.approx(np.pi / np.sqrt(3), rel=0.15)


def test_pixels_outside_where_are_not_read():
    where = PHASE > 0
    assert phase_rmse(np.where(where, 1j * FIELD, np.nan), FIELD, where) < 1e-12


def test_align_keeps_the_amplitude():
    np.testing.assert_allclose(align(2j * FIELD, FIELD), 2 * FIELD)


def test_psnr_of_a_known_error():
    truth = np.full((4, 5), 100, np.uint8)
    assert psnr(truth - 20, truth, peak=200) == pytest.approx(20)
    assert psnr(truth, truth) == np.inf


@pytest.mark.parametrize("shape", [(11, 15), (3, 11, 15)])
def test_ssim_of_flat_images_is_the_luminance_term(shape):
    expected = (2 * 0.2 * 0.6 + 0.01**2) / (0.2**2 + 0.6**2 + 0.01**2)
    assert ssim(np.full(shape, 0.2), np.full(shape, 0.6)) == pytest.approx(expected)


@pytest.mark.parametrize("score", [phase_rmse, align, psnr, ssim])
def test_shapes_do_not_broadcast(score):
    with pytest.raises(InputError, match="must match"):
        score(PHASE[:1], PHASE)


@pytest.mark.parametrize(
    ("score", "arguments", "cause"),
    [
        (phase_rmse, (FIELD, FIELD, PHASE > 99), "selects 0"),
        (phase_rmse, (FIELD, FIELD, PHASE.T > 0), "shape"),
        (psnr, (FIELD, FIELD), "real images"),
        (psnr, (PHASE, PHASE, 0), "positive"),
        (ssim, (PHASE[:5], PHASE[:5]), "at least 11"),
    ],
)
def test_bad_input_is_refused(score, arguments, cause):
    with pytest.raises(InputError, match=cause):
        score(*arguments)
