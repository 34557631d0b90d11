"""What a real detector does to frames is undone, and a clean scan is left as it is."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.errors import InputError
from phaseless.pipeline.saturation import saturation_level

SHAPE = (32, 32)
CODED = pl.CodedDiffraction(pl.random_masks(8, SHAPE), centered=False)
ROWS, COLUMNS = np.indices(SHAPE)
FIELD = np.exp(1j * np.sin(ROWS / 5) * np.cos(COLUMNS / 4))


def counts(optics=CODED, brightness=1.0):
    light = 200 * abs(optics.forward(FIELD)) ** 2 * np.reshape(brightness, (-1, 1, 1))
    return np.random.default_rng(0).poisson(light)


def solve(frames, optics=CODED, **options):
    return pl.reconstruct(frames, optics, "gs-f", **options)


def error(result):
    return pl.metrics.phase_rmse(result.field, FIELD)


def noted(result, words):
    return any(words in note for note in result.notes)


def scanning_optics():
    probe = np.exp(2j * np.pi * np.random.default_rng(1).random((16, 16)))
    return pl.Ptychography(probe, 4 * np.indices((5, 5)).reshape(2, -1).T, centered=False)


@pytest.mark.parametrize("optics", [CODED, scanning_optics()])
@pytest.mark.parametrize("light", [0.005, 1, 1000])
def test_a_clean_scan_needs_no_correction(optics, light):
    assert solve(counts(optics, light), optics, noise=pl.Poisson()).notes == ()


def test_a_flat_evens_out_the_response_and_keeps_the_scale():
    response = np.random.default_rng(1).uniform(0.5, 1.5, SHAPE)
    flat = 3000 * response + 100
    flat[3, 4], flat[5, 6] = 0, np.nan
    result = solve(counts() * response + 100, flat=flat, dark=100)
    assert error(result) < 0.03
    assert result.amplitude.mean() == pytest.approx(200**0.5, rel=0.05)
    assert noted(result, "Left out 16 pixels where it has no light")


@pytest.mark.parametrize("junk", [np.nan, -7.0, np.inf])
def test_values_in_invalid_pixels_change_nothing(junk):
    valid = np.random.default_rng(1).random(SHAPE) > 0.05
    arrays = (counts() + 10.0, np.full(SHAPE, 10.0), 500.0 + ROWS)
    frames, dark, flat = (np.where(valid, array, junk) for array in arrays)
    expected = solve(arrays[0], valid=valid, dark=arrays[1], flat=arrays[2])
    assert np.array_equal(solve(frames, valid=valid, dark=dark, flat=flat).field, expected.field)


@pytest.mark.parametrize("stated", [None, 500])
def test_saturated_pixels_are_left_out(stated):
    result = solve(np.minimum(counts(), 500), saturation=stated)
    assert noted(result, f"Left out {(counts() >= 500).sum()} saturated pixels")
    assert error(result) < 0.04


def test_saturation_is_told_from_other_repeated_values():
    assert saturation_level(np.arange(256, dtype=np.uint8), None) == 255
    assert saturation_level(np.repeat(np.arange(100.0), 8), None) == np.inf
    assert saturation_level(np.append(np.linspace(0, 1, 50), np.ones(200)), None) == np.inf


@pytest.mark.parametrize("optics", [CODED, scanning_optics()])
@pytest.mark.parametrize("offset", [0, 100])
def test_an_empty_frame_is_left_out_and_named(optics, offset):
    frames = counts(optics, np.arange(optics.frames_shape[0]) != 6) + offset
    result = solve(frames, optics)
    assert noted(result, "empty frame 6 ")
    assert error(result) < 1.5 * error(solve(counts(optics) + offset, optics))


@pytest.mark.parametrize("optics", [CODED, scanning_optics()])
def test_uneven_brightness_is_evened_out(optics):
    brightness = np.random.default_rng(2).uniform(0.6, 1.4, optics.frames_shape[0])
    result = solve(counts(optics, brightness), optics)
    assert noted(result, "brightness")
    assert result.brightness == pytest.approx(brightness / np.median(brightness), abs=0.03)
    assert error(result) < 1.5 * error(solve(counts(optics), optics))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"flat": np.ones((3, 3))}, "must have shape"),
        ({"flat": np.zeros(SHAPE)}, "no light"),
        ({"flat": np.ones(SHAPE, complex)}, "real numbers"),
        ({"saturation": 0}, "highest value"),
    ],
)
def test_bad_references_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        solve(counts(), **options)
