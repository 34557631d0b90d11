"""Views in tiles, which are made tiny here."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.instruments.fourier import optics as fourier_optics
from phaseless.pipeline.tiling import view
from phaseless.pipeline.tiling.view_mosaic import ViewMosaic
from phaseless.stacks import optics as stack_optics

LENGTHS = {"wavelength": 5e-7, "pixel_size": 1e-6}
SHAPE = (70, 171)


@pytest.fixture(autouse=True)
def _tiny_tiles(monkeypatch):
    monkeypatch.setattr(view, "_MOST_BYTES", 0)
    monkeypatch.setattr(stack_optics, "_MARGINS", (12, 12))
    monkeypatch.setattr(stack_optics, "_SIDES", (76, 76))
    monkeypatch.setattr(fourier_optics, "_TILE_SIDE", 5)


def tissue(shape, width=2.0):
    hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), width)
    return np.exp(0.3j * (hills - ndimage.gaussian_filter(hills, 3 * width)) / hills.std())


def holograms(distances):
    optics, truth = pl.NearField(distances, **LENGTHS), tissue(np.add(SHAPE, 40))
    frames = pl.simulate(truth, optics, pl.Poisson(3e-4))
    return frames[:, 20:-20, 20:-20], optics, truth[20:-20, 20:-20]


def test_a_hologram_in_tiles_has_no_seams_under_an_uneven_flat():
    frames, optics, truth = holograms([15e-6, 40e-6])
    flat = np.linspace(0.6, 1.4, SHAPE[1]) * np.ones(SHAPE)
    result = pl.reconstruct(frames * flat, optics, flat=flat)
    assert "3 overlapping tiles" in result.notes[0]
    assert result.trusted
    assert result.optics.frames_shape == frames.shape
    assert pl.metrics.phase_rmse(result.field, truth) < min(0.06, 2 * result.phase_error)
    error = np.angle(result.field * truth.conj())
    steps = np.diff(error).std(axis=0)
    assert steps[np.r_[50:68, 103:121]].mean() < 1.2 * steps[20:-20].mean()  # the overlaps
    assert np.ptp(result.amplitude.mean(axis=0)[10:-10]) < 0.03


def test_a_dark_tile_is_left_out_and_a_stopped_run_is_not_trusted():
    frames, optics, _ = holograms([15e-6, 40e-6])
    frames[..., 98:] = 0
    result = pl.reconstruct(frames, optics, "gs", valid=np.arange(SHAPE[1]) * np.ones(SHAPE) < 98)
    assert not result.field[:, 130:].any()
    assert any("without light" in note for note in result.notes)
    stopped = pl.reconstruct(frames, optics, "gs", callback=lambda iterate: True)
    assert not stopped.trusted


def test_bounds_mean_the_same_in_all_tiles_under_an_uneven_flat():
    optics, truth = pl.NearField([15e-6, 40e-6], **LENGTHS), np.ones(SHAPE)
    truth[25:45, 20:40] = 0.5
    flat = np.linspace(0.6, 1.4, SHAPE[1]) * np.ones(SHAPE)
    frames = pl.simulate(truth, optics, pl.Poisson(3e-4)) * flat
    assert (pl.reconstruct(frames, optics, flat=flat, bounds=(0, 1)).field - truth).std() < 0.01


def test_a_field_stop_over_whole_tiles():
    lens = {"wavelength": 5e-7, "pixel_size": 4e-7, "numerical_aperture": 0.4}
    optics = pl.Microscope([-6e-6, 0, 6e-6], **lens, condenser_aperture=0.15)
    truth, is_lit = tissue(SHAPE), np.arange(SHAPE[1]) < 100
    light = 5000 * pl.simulate(truth, optics) * is_lit + 50
    result = pl.reconstruct(np.random.default_rng(0).poisson(light), optics)
    assert result.trusted
    assert not result.field[:, 110:].any()
    assert pl.metrics.phase_rmse(result.field[:, :90], truth[:, :90]) < 0.06


def test_wide_fringes_take_their_slow_phase_from_the_whole_view(monkeypatch):
    monkeypatch.setattr(stack_optics, "_SIDES", (96, 96))
    optics, rows = pl.NearField([60e-6, 160e-6], **LENGTHS), np.indices((120, 180))
    bowl = np.exp(-np.sum((rows - np.array([60, 90])[:, None, None]) ** 2, axis=0) / 30**2)
    truth = tissue(bowl.shape, 3) ** bowl * np.exp(1j * bowl)
    result = pl.reconstruct(pl.simulate(truth, optics, pl.Poisson(1e-4)), optics)
    assert "tiles" in result.notes[0]
    assert pl.metrics.phase_rmse(result.field, truth) < min(0.1, 3 * result.phase_error)


def test_tiles_under_leds_find_the_waves_curvature():
    directions = 0.058 * (np.argwhere(np.ones((5, 5))) - 2)
    lengths = {"wavelength": 5e-7, "pixel_size": 1.7e-6, "numerical_aperture": 0.1, "upsampling": 2}
    true = pl.FourierPtychography(directions, **lengths, shape=(60, 126), curvature=20.0)
    truth = tissue(true.field_shape)
    frames = pl.simulate(truth, true, pl.Poisson(1e-4))[:, 8:-8, 8:-8]
    result = pl.reconstruct(frames, pl.FourierPtychography(directions, **lengths))
    assert "tiles" in result.notes[0]
    assert result.trusted
    assert result.optics.curvature == pytest.approx(20, rel=0.2)
    assert result.central_frame.shape == frames.shape[1:]
    assert pl.metrics.phase_rmse(result.field, truth[16:-16, 16:-16]) < 0.08


def test_a_mosaic_undoes_each_tiles_factor_and_tilt():
    truth, rng = tissue((100, 100)), np.random.default_rng(1)
    mosaic = ViewMosaic(truth.shape, 16)
    for top, left in [(0, 0), (0, 34), (34, 34), (34, 0)]:
        window = np.s_[top : top + 66, left : left + 66]
        plane = np.tensordot(rng.uniform(-0.01, 0.01, 2), np.indices((66, 66)), 1)
        mosaic.add(window, truth[window] * np.exp(rng.normal(size=2) @ [0.2, 2j] + 1j * plane), 1e3)
    assert max(mosaic.joined()) < 1e-3
    ratio = mosaic.field / truth
    assert np.ptp(abs(ratio)) < 1e-3
    assert all(np.angle(one[1:] / one[:-1]).std() < 1e-4 for one in (ratio, ratio.T))
