"""The microscope's few waves against Abbe's sum over all points of the source."""

import numpy as np
import pytest
from scipy import fft, ndimage

import phaseless as pl

SIZE = 96
LENS = {"wavelength": 550e-9, "pixel_size": 0.3e-6, "numerical_aperture": 0.4}
PLANES = 1e-6 * np.array([-8, 0, 3])
SINES = np.add.outer(fft.fftfreq(SIZE), 1j * fft.fftfreq(SIZE)) * 550 / 300
INSIDE = np.s_[..., 24:72, 24:72]
_grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(SIZE, SIZE)), 2)
_body = np.exp(-((np.hypot(*(np.indices((SIZE, SIZE)) - 48)) / 12) ** 2))
FIELD = np.exp((2j - 0.3) * _body * (1 + 2 * _grain))


def abbe(source, distance, index=1.0):
    lag = (np.sqrt((index**2 - abs(SINES) ** 2).clip(min=0)) - index) * distance / 550e-9
    pupil, spectrum = (abs(SINES) <= 0.4) * np.exp(2j * np.pi * lag), fft.fft2(FIELD)
    waves = (fft.ifft2(np.roll(spectrum, one, (0, 1)) * pupil) for one in np.argwhere(source))
    return sum(abs(wave) ** 2 for wave in waves) / source.sum()


def share_missed(optics, expected):
    miss = pl.simulate(FIELD, optics) - expected
    return miss[INSIDE].std() / np.std(np.array(expected)[INSIDE])


@pytest.mark.parametrize(("condenser", "index"), [(0.0, 1.0), (0.15, 1.0), (0.28, 1.33)])
def test_planes_of_a_thick_cell(condenser, index):
    optics = pl.Microscope(PLANES, **LENS, condenser_aperture=condenser, refractive_index=index)
    expected = [abbe(abs(SINES) <= condenser, one, index) for one in PLANES]
    assert share_missed(optics, expected) < 0.05


def test_half_discs_by_name_and_as_patterns():
    expected = [abbe((abs(SINES) <= 0.4) & (side < 0), 0) for side in (SINES.real, SINES.imag)]
    down, across = np.indices((64, 64)) - 31.5
    patterns = (np.hypot(down, across) <= 32) & (np.array([down, across]) < 0)
    for sources in (["top", "left"], patterns):
        assert share_missed(pl.Microscope(0, **LENS, sources=sources), expected) < 0.1


@pytest.mark.parametrize("has_border", [False, True])
def test_the_adjoints_of_the_waves_and_of_their_sum(has_border):
    drift = [[0.4, 1], [0, 0], [-2, 0.3]]
    optics = pl.Microscope(PLANES, **LENS, condenser_aperture=0.2, shape=(17, 20), drift=drift)
    optics, rng = optics.widened() if has_border else optics, np.random.default_rng(1)
    field = (rng.normal(size=(*optics.field_shape, 2)) @ [1, 1j]).astype("complex64")
    waves = optics.forward(field)
    other = (rng.normal(size=(*waves.shape, 2)) @ [1, 1j]).astype("complex64")
    assert np.vdot(other, waves) == pytest.approx(np.vdot(optics.adjoint(other), field), rel=1e-3)
    weights = rng.random(optics.frames_shape, np.float32)
    assert np.vdot(waves, optics.weighted(waves, weights)).real == pytest.approx(
        np.sum(weights * optics.summed(abs(waves) ** 2)), rel=1e-3
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"numerical_aperture": 1.3}, "immersion"),
        ({"pixel_size": 0.3}, "magnification"),
        ({"distances": [-8, 0, 3]}, "units"),
        ({"distances": 0, "sources": ["full"] * 3}, "symmetric"),
        ({"distances": 0, "sources": ["top", "up", "left"]}, "no source 'up'"),
    ],
)
def test_an_impossible_microscope_is_refused(changes, cause):
    stated = {"distances": PLANES, **LENS} | changes
    with pytest.raises(pl.InputError, match=cause):
        pl.reconstruct(np.ones((3, 32, 32)), pl.Microscope(**stated))
