"""The methods with a proximal step return the true amplitude at 1.2 photons per pixel."""

from dataclasses import replace

import numpy as np
import pytest

import phaseless as pl

SHAPE = (40, 45)
ROWS, COLUMNS = np.indices(SHAPE)
TRUTH = 0.8 * np.exp(1j * np.sin(ROWS / 8) * np.cos(COLUMNS / 9))
OPTICS = pl.CodedDiffraction(pl.random_masks(12, SHAPE), centered=False)
METHODS = {
    "gs-f": pl.GSF(),
    "dlpr": pl.DLPR(atoms=64, batches=5),
    "spar": pl.SPAR(iterations=15),
}


def recover(truth, method, optics=OPTICS, **options):
    noise = pl.noise_for(truth, optics, 1.2)
    return pl.reconstruct(pl.simulate(truth, optics, noise), optics, method, noise=noise, **options)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_the_amplitude_is_true(method):
    result = recover(TRUTH, method)
    assert result.amplitude.mean() == pytest.approx(0.8, rel=0.15)
    if result.patch_image is not None:
        assert abs(result.patch_image).mean() == pytest.approx(0.8, rel=0.15)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_within_a_support_and_with_dead_detector_pixels(method):
    support = np.hypot(ROWS - 20, COLUMNS - 22) < 17
    valid = np.broadcast_to(COLUMNS > 12, OPTICS.frames_shape)
    amplitude = recover(TRUTH * support, method, support=support, valid=valid).amplitude
    assert amplitude[support].mean() == pytest.approx(0.8, rel=0.15)
    assert not amplitude[~support].any()


@pytest.mark.parametrize("name", ["gs-f", "dlpr"])
def test_within_bounds(name):
    field = recover(TRUTH.real, METHODS[name], bounds=(0, 1)).field
    assert field.mean() == pytest.approx(TRUTH.real.mean(), rel=0.15)
    assert 0 <= field.min() <= field.max() <= 1 + 1e-6


def test_gsf_does_not_brighten_pixels_that_no_light_passes():
    lit = (ROWS % 8 > 0) | (COLUMNS % 8 > 0)
    optics = pl.CodedDiffraction(OPTICS.masks * lit, centered=False)
    amplitude = recover(TRUTH, "gs-f", optics, start=np.full(SHAPE, 0.7)).amplitude
    np.testing.assert_allclose(amplitude[~lit], 0.7, rtol=1e-3)


def test_dlpr_as_printed_stays_dim():
    optics = pl.CodedDiffraction(OPTICS.masks[:, :24, :24], centered=False)
    method = replace(pl.DLPR.as_printed(), atoms=64, batches=5)
    assert recover(TRUTH[:24, :24], method, optics).amplitude.mean() < 0.6
