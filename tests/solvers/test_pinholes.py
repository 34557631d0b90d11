"""Small scans behind a pinhole, whose probe no defocused pattern resembles."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.instruments.ptychography import start
from phaseless.instruments.ptychography.apertures import apertures

SIDE, RADIUS = 40, 13
REACH = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE // 2)) / RADIUS
PROBE = np.exp(-3j * REACH**2) / (1 + np.exp(26 * (REACH - 1)))
_spiral = 4 * np.sqrt(np.arange(12) + 0.5) * np.exp(2.4j * np.arange(12))
PLACES = np.rint(np.column_stack([_spiral.real, _spiral.imag]) + 14).astype(int)
_hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 70)), 1.5)
TRUTH = np.exp(0.15j * _hills / _hills.std())
_waves = [PROBE * TRUTH[r : r + SIDE, c : c + SIDE] for r, c in PLACES]
FRAMES = np.random.default_rng(1).poisson(500 * abs(np.fft.fft2(_waves, norm="ortho")) ** 2)
LENGTHS = {"wavelength": 1e-10, "pixel_size": 1e-8}


def likeness(probe, other=PROBE):
    """At the best shift."""
    overlaps = np.fft.ifft2(np.fft.fft2(probe) * np.fft.fft2(other).conj())
    return abs(overlaps).max() / np.linalg.norm(probe) / np.linalg.norm(other)


def first_guess(frames=FRAMES, **hints):
    optics = pl.Ptychography(None, PLACES, centered=False, window=(SIDE, SIDE), **LENGTHS, **hints)
    return optics.with_first_probe(frames, np.ones(frames.shape, bool))


def test_a_pinhole_is_found_from_twelve_frames():
    result = pl.reconstruct(FRAMES, pl.Ptychography(None, PLACES))
    assert result.trusted
    assert likeness(result.optics.probe_modes[0]) > 0.98


def test_the_rings_tell_the_hole_wherever_the_beam_lies():
    tilt = np.exp(2j * np.pi * np.tensordot([5, -3], np.indices(PROBE.shape), 1) / SIDE)
    guesses = apertures(first_guess(np.roll(FRAMES, (5, -3), (1, 2))))
    assert max(likeness(one.probe, PROBE * tilt) for one in guesses) > 0.95


def test_hints_add_probes_of_that_size_and_defocus():
    guesses = start._hinted(first_guess(probe_diameter=2e-8 * RADIUS))
    assert max(likeness(one.probe) for one in guesses) > 0.95

    squares = np.add.outer(*[np.fft.fftfreq(SIDE, 1e-8) ** 2] * 2)
    beam = (squares < 2e7**2) * np.exp(-1j * np.pi * 1e-10 * 60e-6 * squares)
    guesses = start._hinted(first_guess(np.stack([abs(beam) ** 2] * 12), defocus=-60e-6))
    assert max(likeness(one.probe, np.fft.ifft2(beam)) for one in guesses) > 0.9


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ({"defocus": 1e-3}, "wavelength"),
        ({"probe_diameter": 1e-6}, "pixel"),
        ({"probe_diameter": 1e-3, **LENGTHS}, "far wider"),
        ({"defocus": np.nan, **LENGTHS}, "finite"),
    ],
)
def test_hints_that_cannot_serve_are_refused(hints, cause):
    with pytest.raises(pl.InputError, match=cause):
        pl.reconstruct(FRAMES, pl.Ptychography(None, PLACES, **hints))
