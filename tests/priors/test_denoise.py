"""The learned prior alone, beside scikit-image's total variation."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.restoration import denoise_tv_chambolle

import phaseless as pl
from phaseless.priors.noise_level import patch_noise

PHASE = pl.objects.surface("truncated_gaussian", (64, 64))
FIELD = np.exp(1j * PHASE)
NOISE = np.random.default_rng(0).normal(size=(64, 64, 2))
PICTURE = 100 + 40 * np.cos(PHASE)


def rms(values):
    return np.sqrt(np.nanmean(abs(values) ** 2))


def wrap(phase):
    return np.angle(np.exp(1j * phase))


def test_a_field_beats_total_variation_at_its_best_weight_in_any_unit():
    parts = np.dstack([FIELD.real, FIELD.imag]) + 0.2 * NOISE
    rivals = (denoise_tv_chambolle(parts, w, channel_axis=-1) for w in (0.05, 0.1, 0.2, 0.4))
    least = min(pl.metrics.phase_rmse(one @ [1, 1j], FIELD) for one in rivals)
    clean = pl.denoise(1e-9 * parts @ [1, 1j]) / 1e-9
    assert pl.metrics.phase_rmse(clean, FIELD) < 0.5 * least
    assert abs(clean).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "noise", [NOISE[..., 0], NOISE @ [1, 1j] / 2**0.5], ids=["real", "complex"]
)
def test_the_noise_is_estimated_beside_fringes_and_a_masked_half(noise):
    image = (np.cos(PHASE) + 0.1 * noise) * (np.arange(64) > 30)
    assert patch_noise(image, np.random.default_rng(0)) == pytest.approx(0.1, rel=0.15)


def test_a_fine_texture_of_the_phase_is_not_taken_for_noise():
    grain = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(64, 64)), 0.4)
    field = np.exp(0.4j * grain)
    assert pl.metrics.phase_rmse(pl.denoise(field + 0.03 * NOISE @ [1, 1j]), field) < 0.04


@pytest.mark.parametrize("lowest", [-np.pi, 0])
def test_a_wrapped_phase_is_known_and_keeps_its_range(lowest):
    clean = pl.denoise((PHASE + 0.6 * NOISE[..., 0] - lowest) % (2 * np.pi) + lowest)
    assert rms(wrap(clean - PHASE)) < 0.25
    assert lowest <= clean.min() < clean.max() <= lowest + 2 * np.pi


def test_a_picture_that_happens_to_span_a_turn_is_no_phase():
    noisy = PICTURE + 8 * NOISE[..., 0]
    noisy = 6.2 * (noisy - noisy.min()) / np.ptp(noisy)
    np.testing.assert_array_equal(pl.denoise(noisy), pl.denoise(noisy, wrapped=False))


def test_colours_whole_numbers_and_gaps():
    noisy = np.rint(PICTURE + 8 * NOISE[..., 0])
    colours = pl.denoise(np.dstack([noisy] * 3).astype(np.uint8), 8)
    assert rms(colours - PICTURE[..., None]) < 3.5
    noisy[:20, :20] = np.nan
    clean = pl.denoise(noisy)
    np.testing.assert_array_equal(np.isnan(clean), np.isnan(noisy))
    assert rms(clean - PICTURE) < 3.5


def test_a_prior_of_the_class_helps_a_small_image():
    noisy = (FIELD + 0.4 * NOISE @ [1, 1j])[16:40, 16:40]
    prior = pl.learn([FIELD.T, FIELD[::-1]], pl.Adaptive(patches=(7,), gaussians=16))
    errors = [rms(pl.denoise(noisy, prior=one) - FIELD[16:40, 16:40]) for one in (prior, None)]
    assert errors[0] < 0.9 * errors[1]
    with pytest.raises(pl.InputError, match="real images"):
        pl.denoise(PICTURE, prior=prior)


def test_no_noise_changes_nothing():
    np.testing.assert_allclose(pl.denoise(FIELD, 0), FIELD)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(20),), "2-D"),
        ((np.ones((4, 40)),), "at least 8"),
        ((np.full((9, 9), np.inf),), "infinite"),
        ((PICTURE, -1), "sigma"),
        ((PICTURE, [1, 2]), "sigma"),
        ((PICTURE, None, "prior.h5"), "learn"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(pl.InputError, match=cause):
        pl.denoise(*arguments)
