"""A lens's pupil from a bead's stack, simulated on another grid by NumPy's transform."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl

LENS = {"wavelength": 520e-9, "pixel_size": 140e-9, "numerical_aperture": 0.85}
PLANES = 450e-9 * np.arange(-4, 5)
DOWN, ACROSS = np.meshgrid(*[np.fft.fftfreq(160, 140e-9)] * 2, indexing="ij")
RADIUS, ANGLE = np.hypot(DOWN, ACROSS) * 520e-9 / 0.85, np.arctan2(DOWN, ACROSS)
TERMS = {"astigmatism": 0.3, "coma down": -0.2, "spherical": 0.15}
WAVEFRONT = (
    0.3 * 6**0.5 * RADIUS**2 * np.cos(2 * ANGLE)
    - 0.2 * 8**0.5 * (3 * RADIUS**3 - 2 * RADIUS) * np.sin(ANGLE)
    + 0.15 * 5**0.5 * (6 * RADIUS**4 - 6 * RADIUS**2 + 1)
)


def spots(wavefront, row, column, planes=PLANES):
    axial = np.sqrt((520e-9**-2 - DOWN**2 - ACROSS**2).clip(0))
    turns = planes[:, None, None] * axial - 140e-9 * (DOWN * row + ACROSS * column)
    light = abs(np.fft.ifft2((RADIUS <= 1) * np.exp(1j * wavefront + 2j * np.pi * turns))) ** 2
    return light / light[0].sum()


def read(light):
    glow = 5 + np.linspace(0, 4, 160)
    return 2 * np.random.default_rng(0).poisson(1e5 * light + glow) + 100


def test_the_terms_of_the_bead_that_is_alone_in_a_stack_counted_from_its_first_plane(tmp_path):
    light = spots(WAVEFRONT, 100.3, 110.6)
    frames = read(light + 1.3 * (spots(WAVEFRONT, 20, 24) + spots(WAVEFRONT, 34, 40)))
    pl.reconstruct(frames, pl.BeadStack(PLANES - PLANES[0], **LENS)).save(tmp_path / "pupil.h5")
    result = pl.load(tmp_path / "pupil.h5")
    assert result.trusted
    assert result.aberrations == pytest.approx(
        dict.fromkeys(result.aberrations, 0) | TERMS, abs=0.02
    )
    assert result.optics.distances == pytest.approx(PLANES, abs=20e-9)
    assert result.optics.centre == pytest.approx((100.3, 110.6), abs=0.8)
    near = np.linspace(-1e-7, 1e-7, 9)
    peaks = [
        max(spots(one, row, 0, near).max() for row in np.linspace(0, 1, 10))
        for one in (WAVEFRONT, 0)
    ]
    assert result.strehl == pytest.approx(peaks[0] / peaks[1], abs=0.02)
    predicted = pl.simulate(result.field, result.optics)
    assert np.corrcoef(predicted.ravel(), light.ravel())[0, 1] > 0.999


def test_a_bead_with_a_size_amid_a_glow_that_changes_with_depth():
    light = ndimage.gaussian_filter(spots(WAVEFRONT, 80, 80), 0.8, axes=(1, 2))
    glow = ndimage.gaussian_filter(spots(0, 60, 110, PLANES + 3e-6), 12, axes=(1, 2))
    result = pl.reconstruct(read(light + glow / 10), pl.BeadStack(PLANES, **LENS))
    assert result.trusted
    assert result.detector["blur"] == pytest.approx(0.8, rel=0.1)
    assert result.aberrations == pytest.approx(
        dict.fromkeys(result.aberrations, 0) | TERMS, abs=0.02
    )


def test_a_bright_glow_beside_the_bead_does_not_pass_for_coma():
    glow = np.exp(-np.add.outer(*(np.arange(160) - [[62], [96]]) ** 2) / (2 * 14**2))
    light = spots(WAVEFRONT, 80, 80) + glow / glow.sum()
    result = pl.reconstruct(read(light), pl.BeadStack(PLANES, **LENS))
    assert result.trusted
    assert result.aberrations == pytest.approx(
        dict.fromkeys(result.aberrations, 0) | TERMS, abs=0.02
    )


def test_an_engineered_pupil_keeps_its_steps():
    def engineered(radius, angle):
        return np.pi * (radius < 0.7) + angle + radius**2 * np.cos(2 * angle)

    wavefront = engineered(RADIUS, ANGLE)
    optics = pl.BeadStack(PLANES, **LENS, centre=(80, 80))
    result = pl.reconstruct(read(spots(wavefront, 80, 80)), optics)
    down, across = np.meshgrid(*[optics.frequencies / optics.radius] * 2, indexing="ij")
    radius = np.hypot(down, across)
    truth = np.exp(1j * engineered(radius, np.arctan2(down, across)))
    is_plain = (radius > 0.1) & (abs(radius - 0.7) > 0.04) & (radius < 0.97)
    assert pl.metrics.phase_rmse(result.field * is_plain, truth, where=is_plain) < 0.08
    assert not result.field[radius > 1].any()


@pytest.mark.parametrize("method", ["gs", "gs-f", "wf", "dlpr", "tv"])
def test_other_methods_find_the_largest_term(method):
    result = pl.reconstruct(read(spots(WAVEFRONT, 70, 90)), pl.BeadStack(PLANES, **LENS), method)
    assert result.aberrations["astigmatism"] == pytest.approx(0.3, abs=0.1)


def test_a_perfect_vortex_is_found_with_its_ring_and_its_doubtful_hand():
    result = pl.reconstruct(read(spots(ANGLE, 80, 80)), pl.BeadStack(PLANES, **LENS))
    assert result.trusted
    assert result.strehl == pytest.approx(spots(ANGLE, 0, 0).max() / spots(0, 0, 0).max(), abs=0.03)
    assert any("mirror image" in note for note in result.notes)


def test_two_beads_side_by_side_are_passed_over_or_doubted():
    pair, optics = (
        spots(WAVEFRONT, 110, 100) + spots(WAVEFRONT, 110, 112),
        pl.BeadStack(PLANES, **LENS),
    )
    assert "two beads" in pl.reconstruct(read(pair), optics).doubts[0]
    result = pl.reconstruct(read(pair + spots(WAVEFRONT, 40, 40)), optics)
    assert result.optics.centre == pytest.approx((40, 40), abs=0.8)


def test_frames_without_a_bead_are_refused():
    with pytest.raises(pl.InputError, match="No bead"):
        pl.reconstruct(read(np.zeros((9, 160, 160))), pl.BeadStack(PLANES, **LENS))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pixel_size": 6.5e-6}, "over the magnification"),
        ({"distances": PLANES * 1e3}, "units"),
        ({"distances": PLANES / 1e3}, "too close"),
        ({"centre": (300, 20)}, "outside"),
        ({"numerical_aperture": 1.4}, "immersion"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(pl.InputError, match=cause):
        pl.reconstruct(np.ones((9, 64, 64)), replace(pl.BeadStack(PLANES, **LENS), **changes))


def test_an_aperture_that_is_stated_far_too_wide_is_refused():
    stopped = WAVEFRONT + 50j * (RADIUS > 0.6)
    (doubt,) = pl.reconstruct(read(spots(stopped, 80, 80)), pl.BeadStack(PLANES, **LENS)).doubts
    assert float(doubt.split("about ")[1][:4]) == pytest.approx(0.6 * 0.85, abs=0.03)
