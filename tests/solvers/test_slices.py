"""Thick samples in ptychography, simulated by plain loops."""

from functools import cache

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import phaseless as pl
from phaseless.cli import main
from phaseless.solvers.polar import Polar
from phaseless.solvers.slices import Slices

SIDE, SIZE, WAVELENGTH, PIXEL = 32, 64, 1e-10, 2e-8
DEPTH = PIXEL**2 / WAVELENGTH
LENGTHS = {"wavelength": WAVELENGTH, "pixel_size": PIXEL, "centered": False, "shape": (SIZE, SIZE)}
RNG = np.random.default_rng(0)
SQUARES = np.add.outer(*[np.fft.fftfreq(SIDE) ** 2] * 2)
PROBE = np.fft.fftshift(np.fft.ifft2((SQUARES < 0.25**2) * np.exp(-18j * np.pi * SQUARES)))
PLACES = 4 * np.indices((8, 8)).reshape(2, -1).T + RNG.integers(0, 4, (64, 2))
LIT = np.s_[20:44, 20:44]
_hills = ndimage.gaussian_filter(RNG.normal(size=(2, SIZE, SIZE)), (0, 1.2, 1.2))
LAYERS = np.exp((-0.3j - 0.03) * _hills / _hills.std())


@cache
def frames(gap):
    found = []
    for row, column in PLACES:
        first, second = LAYERS[:, row : row + SIDE, column : column + SIDE]
        wave = np.fft.ifft2(np.fft.fft2(PROBE * first) * np.exp(-1j * np.pi * gap * SQUARES))
        found.append(abs(np.fft.fft2(wave * second)) ** 2)
    return np.random.default_rng(1).poisson(found / np.mean(found) * 300)


@cache
def solved(gap, thickness):
    optics = pl.Ptychography(PROBE, PLACES, **LENGTHS, thickness=thickness and thickness * DEPTH)
    return pl.reconstruct(frames(gap), optics)


def test_two_layers_come_apart():
    result = solved(21, 21)
    assert result.trusted
    assert result.slices.shape == (2, SIZE, SIZE)
    phases = [np.angle(one[LIT]).ravel() for one in (*LAYERS, *result.slices)]
    assert np.allclose(np.corrcoef(phases)[2:, :2], np.corrcoef(phases)[:2, :2], atol=0.06)
    assert np.allclose(
        result.slices.prod(axis=0), result.field, atol=1e-3 * abs(result.field).max()
    )
    error = pl.metrics.phase_rmse(result.field[LIT], LAYERS.prod(axis=0)[LIT])
    assert error < 2 * result.phase_error < 0.1


def test_a_thick_sample_without_a_thickness_is_refused_for_that_reason():
    assert any("thickness" in doubt for doubt in solved(21, None).doubts)


def test_a_thick_sample_whose_thickness_is_in_the_wrong_unit_is_refused():
    assert "Check its unit" in solved(21, 0.021).doubts[0]


def test_a_thin_sample_stays_thin():
    result, plain = solved(0, 21), solved(0, None)
    assert result.trusted
    assert plain.trusted
    assert len(result.slices) == len(plain.slices) == 1
    truth = LAYERS.prod(axis=0)[LIT]
    errors = [pl.metrics.phase_rmse(one.field[LIT], truth) for one in (result, plain)]
    assert errors[0] < 1.1 * errors[1]


def test_slices_are_stored_and_drawn(tmp_path):
    result = solved(21, 21)
    result.save(tmp_path / "result.h5")
    assert np.array_equal(pl.load(tmp_path / "result.h5").slices, result.slices)
    assert any("2 slices" in axes.get_title() for axes in result.plot().axes)


def test_a_field_whose_mean_is_negative_can_be_sliced():
    field = -1 + 0.1j * np.random.default_rng(0).normal(size=(8, 8)).astype(np.float32)
    product = Slices.sharing(Polar.of_envelope(field), 2).field.prod(axis=0)
    assert pl.metrics.align(product, field) == pytest.approx(field, abs=0.03)


def test_the_command_writes_the_slices_to_a_tiff(tmp_path):
    pl.Scan(frames(21), pl.Ptychography(PROBE, PLACES, **LENGTHS)).save(tmp_path / "scan.h5")
    options = ["--thickness", "84um", "--slices", "2", "-o", str(tmp_path / "result.tif")]
    with pytest.raises(SystemExit, match="0"):
        main(["reconstruct", str(tmp_path / "scan.h5"), *options])
    with tifffile.TiffFile(tmp_path / "result.tif") as file:
        phase = file.asarray()[file.imagej_metadata["Labels"].index("slice_1_phase")]
    assert np.corrcoef(phase[LIT].ravel(), np.angle(LAYERS[1][LIT]).ravel())[0, 1] > 0.95


@pytest.mark.parametrize("counts", [(2,), (9, 5), (3, 5, 2)])
def test_reslicing_keeps_the_projected_phase(counts):
    coefficients = np.zeros((3, 8, 8), np.float32)
    coefficients[0, 0, 0], coefficients[2] = 16, RNG.normal(size=(8, 8))
    slices = Slices.sharing(Polar(coefficients), counts[0])
    for count in counts[1:]:
        slices = slices.resliced(count)
    assert np.allclose(slices.field.prod(axis=0), Polar(coefficients).field, atol=1e-4)


@pytest.mark.parametrize(
    ("stated", "keywords", "message"),
    [
        ({"slices": 2}, {}, "thickness"),
        ({"thickness": 1e-6, "slices": 0}, {}, "whole number"),
        ({"thickness": 1e-6, "wavelength": None}, {}, "wavelength"),
        ({"thickness": 1e-6}, {"method": "rpie"}, "adaptive"),
        ({"thickness": 1e-6}, {"material": "phase"}, "Slices take no"),
    ],
)
def test_bad_input_is_refused(stated, keywords, message):
    with pytest.raises(ValueError, match=message):
        pl.reconstruct(frames(0), pl.Ptychography(PROBE, PLACES, **LENGTHS | stated), **keywords)
