"""The default method on a part of a wider specimen under a microscope."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.catalogue import METHODS

LENS = {"wavelength": 550e-9, "pixel_size": 0.3e-6, "numerical_aperture": 0.4}
PLANES = 1e-6 * np.array([-10, -3.5, 0, 3.5, 10])
STACK = pl.Microscope(PLANES, **LENS, condenser_aperture=0.2)
VIEW = np.s_[..., 16:80, 16:80]
RADII = np.hypot(*(np.indices((96, 96)) - 48))
_grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 1.8)
PHASE = 2 * np.clip(1 - (RADII / 20) ** 2, 0, None) ** 1.5 * (1 + 1.5 * _grain)
CELL = np.exp(1j * PHASE)


def counts(optics, field=CELL, photons=5000):
    return np.random.default_rng(1).poisson(photons * pl.simulate(field, optics)[VIEW])


def error(result, weights=None):
    return pl.metrics.phase_rmse(result.field, CELL[VIEW], weights)


def test_a_thick_cell_beats_the_linear_filter_and_is_stored(tmp_path):
    result, linear = (pl.reconstruct(counts(STACK), STACK, one) for one in ("adaptive", "wotf"))
    assert error(result) < min(0.05, error(linear) / 2, 3 * result.phase_error)
    assert result.trusted
    result.save(tmp_path / "result.h5")
    path = pl.load(tmp_path / "result.h5").optical_path
    assert path.max() - path[0, 0] == pytest.approx(PHASE.max() * 550e-9 / (2 * np.pi), rel=0.1)


def test_the_focus_the_condenser_and_the_aberration_are_found():
    true = replace(STACK, distances=PLANES + 1.5e-6, spherical_aberration=0.15)
    result = pl.reconstruct(counts(true), pl.Microscope(PLANES - PLANES[0], **LENS))
    assert result.optics.distances == pytest.approx(true.distances, abs=0.4e-6)
    assert result.optics.condenser_aperture == pytest.approx(0.2, abs=0.02)
    assert result.aberrations["spherical"] == pytest.approx(0.15, abs=0.04)
    assert error(result) < 0.08


def test_no_far_focus_stands_in_for_a_wrong_condenser():
    stated = replace(STACK, distances=PLANES * [1.4, 1, 1, 1, 1.4], condenser_aperture=0.25)
    stained = CELL * np.exp(-0.4 * PHASE)
    result = pl.reconstruct(counts(replace(stated, condenser_aperture=0.18), stained), stated)
    assert result.optics.distances == pytest.approx(stated.distances, abs=0.4e-6)
    assert result.optics.condenser_aperture == pytest.approx(0.18, abs=0.02)
    assert error(result) < 0.1


def test_three_planes_of_a_specimen_that_misleads_the_weak_model():
    walls = ndimage.gaussian_filter(1.3 * (np.indices((96, 96)) % 44 < 6).any(axis=0), 1.2)
    field = np.exp((1j - 0.35) * walls)
    stated = replace(STACK, distances=[-6.9e-6, 0, 6.9e-6])
    result = pl.reconstruct(counts(replace(stated, condenser_aperture=0.155), field), stated)
    assert result.optics.condenser_aperture == pytest.approx(0.155, abs=0.015)
    assert pl.metrics.phase_rmse(result.field, field[VIEW]) < 0.1


def test_two_planes_that_are_counted_from_the_first():
    true = replace(STACK, distances=[-6e-6, 6e-6])
    result = pl.reconstruct(counts(true), replace(STACK, distances=[0, 12e-6]))
    assert result.optics.distances == pytest.approx(true.distances, abs=1e-6)


def test_a_stage_that_did_not_move_is_not_trusted():
    frames = counts(replace(STACK, distances=[1e-6] * 5))
    assert "nothing but noise" in pl.reconstruct(frames, STACK, "wotf").doubts[0]


def test_drift_and_flicker_are_found():
    drift = np.array([[1.5, -1], [-0.6, 0.8], [0, 0], [0.9, 0.4], [-1, 2]])
    lamp = np.array([1.05, 0.97, 1, 1.02, 0.94])
    frames = counts(replace(STACK, drift=drift), photons=5000 * lamp[:, None, None])
    result = pl.reconstruct(frames, STACK)
    assert np.std(result.optics.drift - drift, axis=0).max() < 0.25  # all may move together
    assert result.brightness == pytest.approx(lamp, abs=0.01)


def test_a_field_stop_in_view_is_left_out():
    result = pl.reconstruct(counts(STACK, photons=5000 * (RADII[VIEW] < 30) + 10), STACK)
    assert any("field stop" in note for note in result.notes)
    assert error(result, RADII[VIEW] < 24) < 0.1


def test_differential_phase_contrast():
    optics = pl.Microscope(0, **LENS, sources=["top", "bottom", "left", "right"])
    result = pl.reconstruct(counts(optics), optics)
    assert error(result) < 0.08
    assert result.trusted


def test_sources_whose_light_slopes_make_a_bowl_that_counts_as_error():
    optics = pl.Microscope(0, **LENS, sources=["top", "bottom", "left", "right"])
    places = np.indices(RADII[VIEW].shape) / len(RADII[VIEW]) - 0.5
    light = np.array([1 + sign * 0.15 * one for one in places for sign in (1, -1)])
    frames = counts(optics, photons=5000 * light)
    result = pl.reconstruct(frames, optics)
    assert 0.2 < error(result) < 3 * result.phase_error
    assert error(pl.reconstruct(frames, optics, flat=light)) < 0.08


def test_two_close_planes_with_no_reading_to_spare():
    rough = PHASE + 0.15 * np.random.default_rng(2).normal(size=PHASE.shape) * (RADII < 18)
    optics = pl.NearField([0, 2.5e-6], wavelength=550e-9, pixel_size=1.4e-6)
    frames = pl.simulate(np.exp(1j * rough), optics, pl.Gaussian(1e-4))[VIEW]
    own, direct = (pl.reconstruct(frames, optics, one) for one in ("adaptive", "tie"))
    errors = [pl.metrics.phase_rmse(one.field, np.exp(1j * rough[VIEW])) for one in (own, direct)]
    assert errors[0] < min(1.1 * errors[1], 0.2)
    assert own.trusted


@pytest.mark.parametrize("name", [name for name in METHODS if name != "adaptive"])
def test_every_method_runs_or_refuses_by_name(name):
    optics = replace(STACK, distances=PLANES[1:4])
    field = np.exp(0.3j * PHASE[::2, ::2])[8:40, 8:40]
    frames = pl.simulate(field, optics, pl.Poisson(1e-4))
    if name in ("hio", "dolphin", "backpropagation", "paganin", "ctf", "rpie"):
        with pytest.raises(pl.InputError, match=name):
            pl.reconstruct(frames, optics, name)
    else:
        method = METHODS[name](iterations=4 if name == "tv" else 2)
        result = pl.reconstruct(frames, optics, method, refine=False)
        assert pl.metrics.phase_rmse(result.field, field) < 0.7 * np.angle(field).std()
