import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

import phaseless as pl

SHAPE = (64, 72)
ROWS, COLUMNS = np.indices(SHAPE) - 31.5
OCTANTS = np.exp(1j * pl.objects.surface("octants", SHAPE))
OPTICS = pl.CodedDiffraction(pl.random_masks(12, SHAPE), centered=False)


def run(truth, photons, method="adaptive", **options):
    frames = pl.simulate(truth, OPTICS, pl.noise_for(truth, OPTICS, photons))
    result = pl.reconstruct(frames, OPTICS, method, **options)
    return result, pl.metrics.phase_rmse(result.field, truth, abs(truth) > 0)


@pytest.mark.parametrize(("photons", "share", "limit"), [(1.2, 0.9, 0.235), (120, 0.8, 0.03)])
def test_beats_dlpr_and_knows_its_error(photons, share, limit):
    result, error = run(OCTANTS, photons)
    assert error < min(limit, share * run(OCTANTS, photons, "dlpr")[1])
    assert result.trusted
    assert 1 / 1.6 < result.phase_error / error < 1.6


@pytest.mark.parametrize(
    "truth",
    [
        np.exp(1j * pl.objects.surface("quadratic", SHAPE)),
        np.exp(1j * np.arctan2(ROWS, COLUMNS)),
        np.exp(1.7j * (ROWS + COLUMNS)),
        OCTANTS * (np.hypot(ROWS, COLUMNS) < 20),
    ],
    ids=["quadratic", "vortex", "tilt", "dark surround"],
)
def test_needs_no_flat_background(truth):
    result, error = run(truth + 0j, 12)
    assert error < 0.15
    assert result.trusted


def test_a_faint_texture_in_low_light_is_kept_and_its_error_known():
    texture = gaussian_filter(np.random.default_rng(0).standard_normal(SHAPE), 2)
    result, error = run(np.exp(0.1j * texture / texture.std()), 4)
    assert error < 0.083
    assert 1 / 1.6 < result.phase_error / error < 1.6


def test_noise_free_data_are_recovered():
    truth = np.exp(2j * np.pi * np.random.default_rng(0).random(SHAPE))
    assert (
        pl.metrics.phase_rmse(pl.reconstruct(pl.simulate(truth, OPTICS), OPTICS).field, truth)
        < 1e-3
    )


def test_fills_in_a_real_picture_behind_masks_with_zeros():
    truth = data.camera()[100:228:2, 200:328:2] / 255
    optics = pl.CodedDiffraction(np.random.default_rng(0).choice([1, -1, 0, 0], (2, 64, 64)))
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, snr=20))
    result = pl.reconstruct(frames, optics, bounds=(0, 1))
    assert pl.metrics.psnr(result.field, truth) > 24
    assert result.field.dtype == np.float32
    assert 0 <= result.field.min() <= result.field.max() <= 1
    assert result.trusted


def test_a_class_prior_helps_and_survives_a_file(tmp_path):
    pl.learn([np.roll(OCTANTS, 3, axis=0), OCTANTS[::-1, ::-1]], pl.Adaptive(patches=(7, 12))).save(
        tmp_path / "prior.h5"
    )
    assert run(OCTANTS, 1.2, prior=pl.load(tmp_path / "prior.h5"))[1] < run(OCTANTS, 1.2)[1]


def test_a_users_denoiser_works_in_the_users_units():
    truth, amplitudes = 50 * np.exp(1j * pl.objects.surface("mountain", SHAPE) / 4), []

    def smooth(image, sigma):
        amplitudes.append(abs(image).mean())
        return gaussian_filter(image, 1.5)

    assert run(truth, 12, prior=smooth)[1] < run(truth, 12, "gs-f")[1] / 2
    assert amplitudes[-1] == pytest.approx(50, rel=0.1)


def test_a_prior_of_another_method_is_refused():
    with pytest.raises(ValueError, match="dlpr"):
        run(OCTANTS, 12, prior=pl.Dictionary(np.eye(4)))


@pytest.mark.parametrize("snr", [7, 10])
def test_the_scale_does_not_swing_on_a_simple_object(snr):
    truth = pl.objects.signal(2, (64, 64))
    optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=False)
    frames, powers = pl.simulate(truth, optics, pl.noise_for(truth, optics, snr=snr)), []
    pl.reconstruct(frames, optics, callback=lambda it: powers.append(np.mean(abs(it.field) ** 2)))
    np.testing.assert_allclose(powers, 1, atol=0.05)


def test_the_order_of_the_masks_does_not_choose_the_solver():
    truth = OCTANTS[:32, :32]
    masks = np.concatenate([np.ones((1, 32, 32)), pl.random_masks(9, truth.shape)])
    masks[1:3] = 1 + 0.1 * masks[1:3]
    solvers = set()
    for order in (masks, masks[::-1]):
        optics = pl.CodedDiffraction(order, centered=False)
        result = pl.reconstruct(pl.simulate(truth, optics, pl.Poisson(0.01)), optics)
        assert pl.metrics.phase_rmse(result.field, truth) < 0.03
        solvers.add(result.solver)
    assert len(solvers) == 1


def test_the_resolution_is_the_finest_period_above_the_noise():
    def resolution(period, photons):
        return run(np.exp(0.3j * np.sin(2 * np.pi * COLUMNS / period)), photons)[0].resolution

    assert resolution(4, 12) == pytest.approx(4, rel=0.25)
    assert resolution(18, 3) > 8
