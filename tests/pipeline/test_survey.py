"""Noise, offset and outliers, as every method gets them."""

import numpy as np
import pytest

import phaseless as pl

TRUTH = pl.objects.signal(1, (64, 72))
OPTICS = pl.CodedDiffraction(pl.random_masks(12, TRUTH.shape))


def counts(mean, optics=OPTICS):
    return pl.simulate(mean**0.5 * TRUTH, optics, pl.Poisson())


def run(frames, optics=OPTICS, **options):
    return pl.reconstruct(frames, optics, pl.GSF(iterations=5), **options)


@pytest.mark.parametrize("gain", [1, 5, 1e-6])
@pytest.mark.parametrize("mean", [0.1, 10])
def test_counts_are_recognised_at_any_gain(mean, gain):
    result = run(gain * counts(mean))
    assert (result.noise.gain, result.noise.sigma) == pytest.approx((gain, 0))
    assert (result.offset, result.outliers) == (0, 0)


def test_gaussian_noise():
    noise = run(pl.simulate(TRUTH, OPTICS, pl.Gaussian(0.8))).noise
    assert noise.variance(1.0) == pytest.approx(0.64, rel=0.1)
    assert noise.gain < 0.1


@pytest.mark.parametrize(
    ("dark", "offset"), [(None, 100), (100, 0), (np.full(TRUTH.shape, 100), 0)]
)
def test_a_camera(dark, offset):
    frames = np.rint(3.7 * np.random.default_rng(0).normal(counts(10), 2) + 100).astype(np.uint16)
    result = run(frames, dark=dark)
    assert (result.noise.gain, result.noise.sigma) == pytest.approx((3.7, 7.4), rel=0.08)
    assert result.offset == pytest.approx(offset, abs=1)


@pytest.mark.parametrize("mean", [0.1, 10, 300])
def test_hot_pixels_are_left_out(mean):
    frames = counts(mean)
    frames[[0, 3, 3, 7, 11], [5, 9, 10, 40, 63], [1, 30, 30, 0, 71]] = 4095
    result = run(frames)
    assert result.outliers == 5
    error = pl.metrics.phase_rmse(result.field, TRUTH)
    assert error < 1.1 * pl.metrics.phase_rmse(run(counts(mean)).field, TRUTH)


def test_dead_pixels_do_not_hide_the_offset():
    frames = np.rint(3.7 * np.random.default_rng(0).normal(counts(10), 2) + 2000)
    frames[:, 3:6, 4] = 0
    result = run(frames)
    assert (result.offset, result.outliers) == (pytest.approx(2000, abs=1), 36)


def test_the_masks_units_do_not_matter():
    noise = run(counts(10), pl.CodedDiffraction(1e-4 * OPTICS.masks)).noise
    assert (noise.gain, noise.sigma) == pytest.approx((1, 0))


def test_faint_read_noise_is_not_taken_for_flags():
    noise = run(np.rint(np.random.default_rng(0).normal(counts(4), 0.5))).noise
    assert (noise.gain, noise.sigma) == pytest.approx((1, 0.55), rel=0.2)


def test_a_zero_order_is_no_outlier():
    optics = pl.CodedDiffraction(np.random.default_rng(0).random(OPTICS.frames_shape) < 0.5)
    frames = counts(100, optics)
    assert frames.max() > 300 * frames.mean()
    result = run(frames, optics)
    assert result.outliers == 0
    assert result.trusted


def test_a_counting_detectors_flags_are_refused():
    frames = counts(10)
    frames[:, 3] = -1
    with pytest.raises(ValueError, match="negative"):
        run(frames)


def test_a_stated_noise_does_not_make_an_offset_stray_light():
    frames = np.rint(2.1 * np.random.default_rng(0).normal(counts(2), 1.4) + 1000)
    result = run(frames, noise=pl.PoissonGaussian(2.1, 3))
    assert (result.offset, result.stray_light) == (pytest.approx(1000, abs=0.5), 0)
