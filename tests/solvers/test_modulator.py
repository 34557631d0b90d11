"""Coded diffraction on a faulty modulator and camera, simulated by plain sums."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl

SIDE, COUNT = 32, 8
RNG = np.random.default_rng(0)
LEVELS = RNG.random((COUNT, SIDE, SIDE))
_hills = ndimage.gaussian_filter(RNG.normal(size=(SIDE, SIDE)), 3, mode="wrap")
TRUTH = np.exp((0.7j - 0.1) * _hills / _hills.std())
QUICK = pl.Adaptive(patches=(4, 7), gaussians=8)
LENGTHS = {"pixel_size": 8e-6, "wavelength": 5e-7, "detector_pixel": 4e-6}


def shown(levels=LEVELS, *, depth=1, bend=0, unmodulated=0, crosstalk=0):
    levels = ndimage.gaussian_filter(levels, crosstalk, mode="nearest", axes=(1, 2))
    return np.exp(2j * np.pi * depth * (levels + bend * levels * (1 - levels))) + unmodulated


def waves(exits, frame=(64, 64), order=64, *, shift=(0, 0), scale=(1, 1), rotation=0, fill=0):
    rows, columns = np.indices(frame) - np.reshape(np.floor_divide(frame, 2) + shift, (2, 1, 1))
    down = (np.cos(rotation) * rows + np.sin(rotation) * columns) / (scale[0] * order)
    across = (np.cos(rotation) * columns - np.sin(rotation) * rows) / (scale[1] * order)
    places = np.arange(exits.shape[-1])
    first, second = (np.exp(-2j * np.pi * one[..., None] * places) for one in (down, across))
    sums = np.einsum("yxi,sij,yxj->syx", first, exits, second, optimize=True)
    return sums * np.sinc(fill * down) * np.sinc(fill * across) / order / np.prod(scale) ** 0.5


def counts(masks, *grid, truth=TRUTH, **camera):
    return np.random.default_rng(1).poisson(60 * abs(waves(masks * truth, *grid, **camera)) ** 2)


def stated(masks=None):
    return pl.CodedDiffraction(shown() if masks is None else masks, True, (64, 64))


def error(result):
    return pl.metrics.phase_rmse(result.field, TRUTH)


@pytest.fixture(scope="module")
def ideal():
    return pl.reconstruct(counts(shown()), stated(), QUICK)


def test_the_model_is_that_of_the_sums():
    faults = {"depth": 0.9, "bend": 0.2, "unmodulated": 0.1j, "crosstalk": 0.5}
    camera = {"shift": (2.3, -1), "scale": (1.02, 0.97), "rotation": 0.1}
    optics = replace(
        stated(), modulator=pl.Modulator(**faults, fill=0.9), camera=pl.Camera(**camera)
    )
    expected = abs(waves(shown(**faults) * TRUTH, fill=0.9, **camera))
    np.testing.assert_allclose(abs(optics.forward(TRUTH)), expected, atol=1e-3)
    assert optics.modulator.response([0, 0.5]) == pytest.approx(
        shown(np.array([[[0, 0.5]]]), **faults | {"crosstalk": 0}).ravel()
    )


def test_an_exact_instrument_is_left_alone(ideal):
    assert (ideal.optics.modulator, ideal.optics.camera, ideal.detector) == (None, None, None)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("depth", 0.8),
        ("bend", -0.3),
        ("unmodulated", 0.2j),
        ("crosstalk", 0.45),
        ("crosstalk", 0.8),
    ],
)
def test_each_fault_of_the_masks_is_found_alone(name, size, ideal):
    result = pl.reconstruct(counts(shown(**{name: size})), stated(), QUICK)
    assert vars(result.optics.modulator) == pytest.approx(
        vars(pl.Modulator(**{name: size})), abs=0.02
    )
    assert result.trusted
    assert error(result) < 1.3 * error(ideal)
    assert any(name in note for note in result.notes)


@pytest.mark.parametrize(
    "fault", [{"scale": (1.01, 1.01)}, {"scale": (1.07, 1.05)}, {"rotation": -0.02}]
)
def test_each_fault_of_the_camera_is_found_alone(fault, ideal):
    result = pl.reconstruct(counts(shown(), **fault), stated(), QUICK)
    assert result.optics.camera.numbers == pytest.approx(pl.Camera(**fault).numbers, abs=1e-3)
    assert result.optics.modulator is None
    assert error(result) < 1.3 * error(ideal)


def test_masks_that_turn_out_weak_go_to_the_gradient_solver(ideal):
    result = pl.reconstruct(counts(shown(depth=0.7, crosstalk=0.45)), stated(), QUICK)
    assert (ideal.solver, result.solver) == ("message passing", "gradient")
    assert result.optics.modulator.depth == pytest.approx(0.7, abs=0.03)
    assert error(result) < 1.3 * error(ideal)


def test_a_shift_is_measured_only_for_an_object_without_tilt():
    picture, shift = abs(TRUTH) / abs(TRUTH).max(), (3.4, -1.2)
    frames = counts(shown(), truth=picture, shift=shift)
    real, free = (pl.reconstruct(frames, stated(), QUICK, bounds=one) for one in ((0, 9), None))
    assert real.optics.camera.shift == pytest.approx(shift, abs=0.05)
    assert free.optics.camera is None
    assert free.beam_centre == pytest.approx(np.add(shift, 32), abs=0.1)


def test_levels_that_start_at_minus_pi():
    result = pl.reconstruct(counts(-shown(depth=0.85)), stated(-shown()), QUICK)
    found = result.optics.modulator
    assert (found.depth, found.lowest_phase) == pytest.approx((0.85, -np.pi), abs=0.01)


@pytest.mark.parametrize("count", [2, 4])
def test_masks_of_few_levels(count):
    levels = np.floor(count * LEVELS) / count
    found = pl.reconstruct(counts(shown(levels, depth=0.85)), stated(shown(levels)), QUICK).optics
    assert vars(found.modulator) == pytest.approx(vars(pl.Modulator(depth=0.85)), abs=0.02)


def test_binary_masks_that_leak_and_are_blurred():
    masks = 1.0 * (LEVELS > 0.5)
    true = ndimage.gaussian_filter(masks, 0.45, mode="nearest", axes=(1, 2)) + 0.1
    result = pl.reconstruct(counts(2 * true), stated(masks), QUICK)
    found = result.optics.modulator
    assert (found.crosstalk, found.unmodulated) == pytest.approx((0.45, 0.1), abs=0.02)
    assert result.trusted
    assert any("turned by 180°" in note for note in result.notes)


@pytest.mark.parametrize("method", ["dlpr", "spar", "gs"])
def test_other_methods_get_the_corrected_instrument(method):
    frames = counts(shown(crosstalk=0.45), rotation=0.01)
    found, kept = (pl.reconstruct(frames, stated(), method, refine=one) for one in (True, False))
    assert error(found) < 0.7 * error(kept)
    assert kept.optics.modulator is kept.optics.camera is None


@pytest.mark.parametrize(
    ("frame", "order"), [((90, 120), 71.3), ((56, 60), 80.6), ((40, 36), 24.4)], ids=str
)
def test_a_cameras_own_frames_and_a_second_scan_from_what_was_found(frame, order, tmp_path):
    camera = {"shift": (4.3, -5.6), "scale": (1.02, 1.02), "rotation": 0.015}
    level = abs(TRUTH) * np.exp(1j * np.pad(np.angle(TRUTH)[4:-4, 4:-4], 4))
    frames = counts(3 * shown(), frame, order, truth=level, fill=0.9, **camera)
    optics = pl.CodedDiffraction(shown(), focal_length=order * 6.4e-5, **LENGTHS)
    pl.reconstruct(frames, optics, QUICK).save(tmp_path / "result.h5")
    result = pl.load(tmp_path / "result.h5")
    found = result.optics
    assert result.trusted
    assert found.camera.shift == pytest.approx(camera["shift"], abs=0.2)
    assert found.camera.numbers[2:] == pytest.approx(pl.Camera(**camera).numbers[2:], abs=1e-3)
    assert found.modulator.fill == pytest.approx(0.9, abs=0.1)
    assert abs(result.field).mean() == pytest.approx(3 * 60**0.5 * abs(level).mean(), rel=0.05)
    assert pl.metrics.phase_rmse(result.field, level) < 0.12

    frames = counts(3 * shown(1 - LEVELS), frame, order, fill=0.9, **camera)
    assert (
        error(pl.reconstruct(frames, replace(found, masks=shown(1 - LEVELS)), QUICK, refine=False))
        < 0.12
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"focal_length": 100.0}, "Check the lengths"),
        ({"focal_length": 1e-5}, "Check the lengths"),
        ({"focal_length": 4e-3, "wavelength": None}, "wavelength"),
        ({"focal_length": 4e-3, "centered": False}, "are centred"),
        ({"focal_length": 4e-3, "camera": pl.Camera(shift=(40, 0))}, "outside"),
        ({"focal_length": 4e-3, "modulator": 0.9}, "Modulator"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(pl.InputError, match=cause):
        pl.reconstruct(np.ones((COUNT, 64, 64)), pl.CodedDiffraction(shown(), **LENGTHS | changes))
