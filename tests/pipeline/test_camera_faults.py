"""Clipping and a Bayer mosaic are found from the frames, and nothing else is taken for them."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.pipeline.bayer import bayer_filters
from phaseless.pipeline.corrections import Frames
from phaseless.pipeline.saturation import saturation_level

SHAPE = (48, 49)
ROWS, COLUMNS = np.indices(SHAPE)
FIELD = np.exp(1j * np.exp(-((ROWS - 22) ** 2 + (COLUMNS - 26) ** 2) / 40))
NEAR = pl.NearField([2e-5, 5e-5, 9e-5], wavelength=6e-7, pixel_size=6e-7)
FAR = pl.CodedDiffraction(pl.random_masks(12, SHAPE), centered=False)
CHECKS = (ROWS + COLUMNS) % 2


def under(gains):
    return np.array(gains)[ROWS % 2, COLUMNS % 2]


def noisy(light):
    return np.random.default_rng(0).poisson(light).astype(np.float32)


def evened(frames, optics=NEAR):
    return Frames(frames, np.ones(frames.shape, bool)).without_bayer_filters(
        optics.sized(frames.shape)
    )


@pytest.mark.parametrize("share", [0.15, 0.4, 0.7])
@pytest.mark.parametrize(("photons", "step"), [(4000, 1), (4000, 16), (40, 1), (4000, 1 / 4095)])
def test_a_large_share_of_clipped_pixels(share, photons, step):
    counts = noisy(photons * pl.simulate(FIELD, NEAR)).astype(int).ravel()
    top = int(np.quantile(counts, 1 - share))
    assert saturation_level(counts * step, None) == np.inf
    assert saturation_level(counts.clip(max=top) * step, None) == top * step


@pytest.mark.parametrize("gains", [[[0.3, 1], [1, 0.5]], [[0.4, 1], [0.25, 0.4]]])
@pytest.mark.parametrize("offset", [0, 2000])
@pytest.mark.parametrize("optics", [NEAR, FAR])
def test_a_mosaic_is_evened_out(gains, offset, optics):
    light = 1e4 * pl.simulate(FIELD * (1 + COLUMNS / 48), optics)
    found = evened(noisy(light * under(gains)) + offset, optics)
    assert found.valid.all()
    assert np.std(found.values - light) < 0.04 * light.mean()
    assert "Bayer" in found.notes[0]


def test_the_offset_under_a_pictures_mosaic_is_subtracted():
    light = 1e4 * pl.simulate(FIELD * (1 + COLUMNS / 48), NEAR)
    found = evened(noisy(light * under([[0.3, 1], [1, 0.5]])) + 2000)
    assert np.mean(found.values - light) == pytest.approx(0, abs=200)


def test_a_filter_that_passes_no_light_leaves_its_pixels_out():
    gains = under([[0, 1], [1, 0.4]])
    found = evened(noisy(1e3 * pl.simulate(FIELD, NEAR) * gains))
    assert (found.valid == (gains > 0)).all()


def test_reconstruct_sees_through_a_mosaic():
    frames = noisy(1e3 * pl.simulate(FIELD, FAR) * under([[0.3, 1], [1, 0.5]]))
    assert pl.metrics.phase_rmse(pl.reconstruct(frames, FAR, "gs-f").field, FIELD) < 0.04


@pytest.mark.parametrize("optics", [FAR, pl.CodedDiffraction(np.ones((1, *SHAPE)), centered=True)])
@pytest.mark.parametrize("photons", [0.3, 1e4])
@pytest.mark.parametrize("offset", [0, 100])
def test_diffraction_patterns_are_no_mosaic(optics, photons, offset):
    assert evened(noisy(photons * pl.simulate(FIELD, optics)) + offset, optics).notes == ()


@pytest.mark.parametrize(
    "light",
    [
        [np.exp(ROWS / 12 + COLUMNS / 12)],
        [1 + COLUMNS % 2],
        [1.5 + np.cos(2 * np.pi * (ROWS + COLUMNS) / 2.05)],
        [1 + CHECKS * (ROWS < 20)],
        [1 + CHECKS, 1 + 0 * CHECKS, 1 + CHECKS],
    ],
    ids=["slope", "stripes", "fine fringes", "in places", "in some frames"],
)
@pytest.mark.parametrize("photons", [0.3, 1e4])
def test_other_pictures_are_no_mosaic(light, photons):
    frames = noisy(photons * np.array(light))
    assert bayer_filters(frames, np.ones(frames.shape, bool), are_pictures=True) is None


def test_a_pattern_that_the_masks_make_is_kept():
    optics = pl.NearField([0.0], wavelength=6e-7, pixel_size=6e-6, masks=[0.5 + CHECKS / 2])
    assert evened(noisy(1e3 * pl.simulate(FIELD, optics)), optics).notes == ()
