"""Scans that are surveyed in their middle or a crop, or solved in tiles, at sizes made small."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.instruments.ptychography import cropping, instrument, middle
from phaseless.pipeline.tiling import scan_tiles as tiles

WINDOW, SIDE = 16, 72
_RNG = np.random.default_rng(0)
_FINE, _COARSE = (ndimage.gaussian_filter(_RNG.normal(size=(SIDE, SIDE)), s) for s in (1.5, 10))
TRUTH = np.exp(1j * (0.4 * _FINE / _FINE.std() + 0.6 * _COARSE / _COARSE.std()))
_SQUARES = np.sum((np.indices((WINDOW, WINDOW)) - WINDOW // 2) ** 2, axis=0)
PROBE = np.exp(0.2j * _SQUARES - (_SQUARES / 20) ** 2)
PLACES = 3 * np.argwhere(np.ones((18, 18))) + _RNG.uniform(1, 3, (324, 2))
OPTICS = pl.Ptychography(PROBE, PLACES, centered=False, shape=(SIDE, SIDE))
INSIDE = np.s_[12:-12, 12:-12]
QUICK = pl.Adaptive(iterations=4)


def counts(field=TRUTH, optics=OPTICS):
    return pl.simulate(20 * field, optics, pl.Poisson()).astype(np.uint16)


def error(result):
    return pl.metrics.phase_rmse(result.field[INSIDE], TRUTH[INSIDE])


@pytest.fixture
def in_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "_PIXELS", 0)
    monkeypatch.setattr(tiles, "_LEAST_FRAMES", 130)


@pytest.fixture
def from_the_middle(monkeypatch):
    monkeypatch.setattr(middle, "_PIXELS", 0)
    assert len(PLACES) > 2 * instrument._MIDDLE


@pytest.mark.usefixtures("from_the_middle")
def test_dim_frames_beyond_the_middle_are_found():
    frames = counts()
    frames[:36:3] = np.random.default_rng(1).binomial(frames[:36:3], 0.6)
    result = pl.reconstruct(frames, OPTICS, QUICK)
    assert result.brightness[3] == pytest.approx(0.6, abs=0.05)
    assert error(result) < 0.03


@pytest.mark.usefixtures("from_the_middle")
def test_the_middle_hands_on_the_probe_and_that_positions_are_off():
    jitter = 0.5 * np.random.default_rng(1).standard_normal(PLACES.shape).clip(-2, 2)
    stated = pl.Ptychography(None, PLACES + jitter, shape=(SIDE, SIDE))
    result = pl.reconstruct(counts(), stated, QUICK)
    assert result.trusted
    assert np.std(result.optics.positions - PLACES, axis=0).max() < 0.1


@pytest.mark.parametrize("beam", [(0, 0), (9, -14)])
def test_dim_frames_are_surveyed_in_a_crop_and_come_back_whole(beam, monkeypatch):
    radii = np.hypot(*np.ix_(*(np.fft.fftfreq(n) for n in (48, 54))))
    pattern = np.roll(np.exp(200j * radii**2) * (radii < 0.17), beam, (0, 1))
    probe = np.fft.fftshift(np.fft.ifft2(pattern, norm="ortho"))
    truth, places = (
        np.pad(TRUTH, 14, "reflect"),
        2 * PLACES.reshape(18, 18, 2)[:8, :8].reshape(-1, 2),
    )
    optics = pl.Ptychography(probe, places, centered=True, shape=truth.shape)
    frames = pl.simulate(6 * truth, optics, pl.Poisson())
    stated, lit = pl.Ptychography(None, places, shape=truth.shape), optics.coverage > 4

    crops, uncropped = [], instrument._uncropped
    monkeypatch.setattr(instrument, "_uncropped", lambda *both: crops.append(1) or uncropped(*both))
    result = pl.reconstruct(frames, stated, QUICK)
    monkeypatch.setattr(cropping, "_MOST_KEPT", 0)
    whole = pl.reconstruct(frames, stated, QUICK)
    assert len(crops) == 1
    assert result.trusted
    assert result.optics.probe.shape == probe.shape
    assert pl.metrics.phase_rmse(result.field, whole.field, lit) < whole.phase_error


@pytest.mark.parametrize(("width", "is_tiled"), [(3, False), (20, False), (20, True)])
def test_regions_that_no_frame_links_are_doubted(width, is_tiled, request):
    if is_tiled:
        request.getfixturevalue("in_tiles")
    is_open = abs(np.indices(TRUTH.shape)[0] - SIDE // 2) > width / 2
    result = pl.reconstruct(counts(TRUTH * is_open), OPTICS, QUICK, refine=False)
    assert any("no frame sees together" in doubt for doubt in result.doubts) == (width > 8)


@pytest.mark.usefixtures("from_the_middle")
def test_a_featureless_middle_is_passed_over():
    truth = np.where(np.hypot(*(np.indices(TRUTH.shape) - SIDE / 2)) < 22, 1, TRUTH)
    stated = pl.Ptychography(PROBE * np.exp(0.02j * _SQUARES), PLACES, shape=(SIDE, SIDE))
    result = pl.reconstruct(counts(truth), stated, QUICK)
    assert pl.metrics.phase_rmse(result.field[INSIDE], truth[INSIDE]) < 0.05


@pytest.mark.usefixtures("in_tiles")
class TestTiles:
    def test_they_join_without_seams_and_name_frames_by_the_users_numbers(self):
        frames = counts()
        frames[300] = 0
        result = pl.reconstruct(list(frames), OPTICS, QUICK)
        assert result.trusted
        assert "empty frame 300 " in result.notes[0]
        assert "4 overlapping tiles" in result.notes[1]
        assert error(result) < min(0.03, 2 * result.phase_error)
        np.testing.assert_array_equal(result.optics.positions, PLACES)

    def test_the_first_finds_the_probe_and_the_axes_for_all(self, tmp_path):
        frames = counts()
        result = pl.reconstruct(frames, pl.Ptychography(None, PLACES[:, ::-1]), QUICK)
        assert result.trusted
        assert abs(result.scan_transform).round().tolist() == [[0, 1], [1, 0]]
        result.save(tmp_path / "result.h5")
        stored = pl.load(tmp_path / "result.h5")
        light = pl.simulate(stored.field, stored.optics)
        assert np.mean((light - frames) ** 2 / (light + 1)) < 1.2

    def test_a_tile_of_frames_in_another_order_is_doubted(self):
        frames, corner = counts(), np.flatnonzero((PLACES > 35).all(axis=1))
        frames[corner] = frames[np.random.default_rng(1).permutation(corner)]
        result = pl.reconstruct(frames, OPTICS, QUICK, refine=False)
        assert "of the tiles are not trusted" in result.doubts[-1]

    def test_an_opaque_half_under_read_noise_is_left_dark(self):
        frames = counts(TRUTH * (np.indices(TRUTH.shape)[0] < 28))
        frames = frames + np.random.default_rng(1).normal(size=frames.shape)
        result = pl.reconstruct(frames, OPTICS, QUICK, refine=False)
        assert result.trusted
        assert pl.metrics.phase_rmse(result.field[12:26, 12:-12], TRUTH[12:26, 12:-12]) < 0.05
        assert abs(result.field[40:-12, 12:-12]).max() < 2

    def test_a_flat_for_each_frame_leaves_one_scale(self):
        flat = np.linspace(1, 0.4, len(PLACES))[:, None, None] * np.ones((WINDOW, WINDOW))
        frames = np.random.default_rng(1).binomial(counts(), flat)
        result = pl.reconstruct(frames, OPTICS, QUICK, flat=flat, refine=False)
        rows = abs(result.field[INSIDE]).mean(axis=1)
        assert rows.max() < 1.03 * rows.min()

    def test_a_run_that_is_stopped_is_not_trusted(self):
        result = pl.reconstruct(counts(), OPTICS, "rpie", refine=False, callback=lambda _: True)
        assert result.doubts == ("The run was stopped after 1 of 4 tiles.",)

    def test_every_tile_is_checked_before_any_is_solved(self):
        for broken in (0, -1):
            frames = counts().astype(float)
            frames[broken, 0, 0] = np.nan
            with pytest.raises(pl.InputError, match="NaN"):
                pl.reconstruct(frames, OPTICS, callback=pytest.fail)


@pytest.mark.usefixtures("in_tiles")
def test_tiles_share_the_first_ones_descan_and_sign():
    atoms = np.exp(0.2j * (_FINE / _FINE.std()).clip(min=0) ** 2)
    descan = 0.04 * (PLACES - PLACES.mean(axis=0))
    frames = counts(atoms, replace(OPTICS, pointing=descan))
    result = pl.reconstruct(
        frames, pl.Ptychography(None, -PLACES + 54, pixel_size=3e-11, radiation="electrons"), QUICK
    )
    assert result.trusted
    assert np.std(result.optics.positions - PLACES, axis=0).max() < 0.2
    assert np.std(result.optics.pointing - descan, axis=0).max() < 0.1
    assert np.angle(result.field[INSIDE] * result.field[INSIDE].mean().conj()).max() > 1
