"""X-ray frames of one material, from a simulation in finer pixels that the detector averages."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.priors import Material

SIDE, FINE, RATIO = 64, 3, 200
Y, X = (np.indices((2 * SIDE * FINE,) * 2) + 0.5) / FINE - SIDE
BALL = np.sqrt(np.clip(1 - (Y**2 + X**2) / 20**2, 0, None))
ROD = np.sqrt(np.clip(1 - X**2 / 24**2, 0, None)) - 0.2 * np.exp(-(Y**2 + X**2) / 30)
EGG = np.sqrt(np.clip(1 - (Y / 42) ** 2 - (X / 25) ** 2, 0, None))


def as_recorded(image):
    pixels = image.reshape(*image.shape[:-2], 2 * SIDE, FINE, 2 * SIDE, FINE).mean(axis=(-3, -1))
    return pixels[..., SIDE // 2 : -SIDE // 2, SIDE // 2 : -SIDE // 2]


def solved(phase, squared_fringe, method="adaptive", **known):
    squares = np.add.outer(*[np.fft.fftfreq(len(phase), 1 / FINE) ** 2] * 2)
    spectrum = np.fft.fft2(np.exp((1j + 1 / RATIO) * phase))
    lags = np.pi * np.multiply.outer(squared_fringe, squares)
    light = abs(np.fft.ifft2(spectrum * np.exp(-1j * lags))) ** 2
    frame = np.random.default_rng(0).poisson(1e4 * as_recorded(light))
    optics = pl.NearField(np.multiply(squared_fringe, 0.04), wavelength=1e-10, pixel_size=2e-6)
    result = pl.reconstruct(frame, optics, method, material=RATIO, **known)
    return result, np.std(RATIO * np.log(result.amplitude) - as_recorded(phase))


@pytest.mark.parametrize(
    ("phase", "squared_fringe"),
    [
        (-2 * BALL, 2),
        (-12 * BALL, 2),
        (-3 * ROD, 0.7),
        (-5 * EGG, 3),
        (-2 * EGG, 30),
        (-ROD, [6, 4, 2]),
        (-1.2 * ROD, [6, 4, 2]),
        (-9 * BALL, [4, 2]),
    ],
    ids=[
        "ball",
        "steep ball",
        "rod",
        "slope at the rim",
        "wide fringes",
        "weak planes",
        "planes whose fit leaves the slow phase open",
        "steep planes",
    ],
)
def test_the_default_is_no_worse_than_paganin_and_admits_its_error(phase, squared_fringe):
    result, error = solved(phase, squared_fringe)
    assert error < 1.1 * solved(phase, squared_fringe, "paganin")[1]
    assert result.trusted
    assert error < 2 * result.phase_error


def test_the_default_mends_the_fringes_that_paganin_blurs():
    assert solved(-5 * ROD, 11)[1] < 0.6 * solved(-5 * ROD, 11, "paganin")[1]


def test_an_empty_beam_does_no_harm():
    empty = abs(as_recorded(X)) > 27
    assert solved(-4 * ROD, 2, empty=empty)[1] < solved(-4 * ROD, 2, "paganin")[1]


def test_a_gap_along_an_edge_counts_as_error():
    result, error = solved(-4 * ROD, 2, valid=abs(as_recorded(X) - 23) > 2)
    assert 0.2 < error < 3 * result.phase_error


def test_a_method_that_loses_the_slow_phase_is_not_trusted():
    result, error = solved(-3 * BALL, 2, "tv")
    assert error < 0.3 or not result.trusted


def test_paganin_is_trusted_on_a_rod_that_crosses_the_frame():
    assert solved(-5 * ROD, 1, "paganin")[0].trusted


def test_the_amplitude_shows_the_turns_of_a_step():
    phase = np.where(np.arange(16) < 8, 0, -9.0) * np.ones((16, 1))
    field = np.exp((1j + 0.01) * phase)
    np.testing.assert_allclose(Material(0.01).nearest(field), field, atol=1e-4)
