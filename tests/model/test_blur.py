"""The detector's blur, against SciPy's filters and on every instrument."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.model.blur import blurred

RNG = np.random.default_rng(0)
LIGHT = {"wavelength": 5e-7, "pixel_size": 5e-7}


def hills(side, width):
    heights = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(side, side)), width)
    return heights / heights.std()


def read(truth, optics, photons, width):
    light = ndimage.gaussian_filter(pl.simulate(truth, optics), width, axes=(1, 2), mode="reflect")
    return np.random.default_rng(2).poisson(photons * light)


@pytest.mark.parametrize("variance", [0.2, 0.5, 1.3])
def test_a_point_spreads_by_that_variance_and_keeps_its_light(variance):
    point = np.zeros((1, 15, 15), np.float32)
    point[0, 7, 7] = 1
    spread = blurred(point, np.array(variance), slice(None), wraps=False)[0]
    assert (spread.sum(), spread.min()) == (pytest.approx(1), 0)
    for axis in (0, 1):
        assert spread.sum(axis) @ (np.arange(15) - 7) ** 2 == pytest.approx(variance, rel=1e-5)


@pytest.mark.parametrize(("wraps", "mode"), [(True, "wrap"), (False, "reflect")])
def test_the_edges_are_scipys(wraps, mode):
    light = RNG.random((2, 6, 9), np.float32)
    expected = ndimage.convolve(light, np.outer(*[[0.15, 0.7, 0.15]] * 2)[None], mode=mode)
    assert blurred(light, np.array(0.3), slice(None), wraps=wraps) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("optics", "truth", "photons"),
    [
        (pl.CodedDiffraction(pl.random_masks(8, (40, 40)), centered=True), hills(40, 2), 100),
        (pl.NearField([1e-5, 2.5e-5, 6e-5], **LIGHT), np.pad(hills(32, 1.2), 8), 1e4),
    ],
    ids=["masks", "stack"],
)
def test_a_blur_is_found_and_halves_the_error(optics, truth, photons, tmp_path):
    truth = np.exp(0.7j * truth)
    frames = read(truth, optics, photons, 0.7)
    result, kept = (pl.reconstruct(frames, optics, refine=one) for one in (True, False))
    assert result.trusted
    assert result.detector["blur"] == pytest.approx(0.7, rel=0.2)
    assert kept.detector is None
    errors = [pl.metrics.phase_rmse(one.field, truth) for one in (result, kept)]
    assert errors[0] < errors[1] / 2
    result.save(tmp_path / "result.h5")
    assert pl.load(tmp_path / "result.h5").detector == result.detector
    assert pl.reconstruct(read(truth, optics, photons, 0), optics).detector is None


def test_a_wide_blur_is_found_in_a_stack_and_refused_behind_masks():
    optics = pl.NearField([1e-5, 2.5e-5, 6e-5], **LIGHT)
    truth = np.exp(0.7j * np.pad(hills(48, 1.2), 8))
    result = pl.reconstruct(read(truth, optics, 1e4, 1.4), optics)
    assert result.detector["blur"] == pytest.approx(1.4, rel=0.15)

    masks = pl.CodedDiffraction(pl.random_masks(8, (48, 48)), centered=True)
    assert not pl.reconstruct(read(np.exp(0.7j * hills(48, 2)), masks, 1e3, 2.5), masks).trusted
