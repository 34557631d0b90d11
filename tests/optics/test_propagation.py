import numpy as np
import pytest

import phaseless as pl


def gaussian_beam(shape, pixel, wavelength, waist, z):
    rows, columns = np.ix_(*((np.arange(n) - n // 2) * pixel for n in shape))
    spread = 1 + 1j * z * wavelength / (np.pi * waist**2)
    return np.exp(-(rows**2 + columns**2) / (waist**2 * spread)) / spread


@pytest.mark.parametrize("shape", [(128, 128), (121, 150)])
@pytest.mark.parametrize(("wavelength", "pixel"), [(532e-9, 2e-6), (1e-10, 1e-6)])
@pytest.mark.parametrize("ranges", [1.0, -2.0, 8.0])
def test_a_gaussian_beam_follows_its_closed_form(shape, wavelength, pixel, ranges):
    beam = (shape, pixel, wavelength, 8 * pixel)
    z = ranges * np.pi * beam[3] ** 2 / wavelength  # at 8 ranges the beam overfills the frame
    optics = pl.NearField(z, wavelength=wavelength, pixel_size=pixel)
    waves = optics.forward(gaussian_beam(*beam, 0))
    np.testing.assert_allclose(waves[0], gaussian_beam(*beam, z), atol=4e-3 if ranges > 2 else 3e-4)


def test_nothing_wraps_around_and_an_empty_beam_stays_flat():
    optics = pl.NearField(1e-4, wavelength=5e-7, pixel_size=1e-6)
    field = np.ones((96, 96), complex)
    np.testing.assert_allclose(optics.forward(field), 1, atol=1e-5)
    field[46:50, 2:6] = 0
    wide = optics.forward(np.pad(field, 200, constant_values=1))[0, 200:-200, 200:-200]
    np.testing.assert_allclose(optics.forward(field)[0], wide, atol=0.01)


def test_evanescent_waves_are_cut():
    ripple = np.exp(1j * np.pi * np.indices((64, 64))[0]) * gaussian_beam((64, 64), 1, 1, 8, 0)
    assert abs(pl.NearField(1e-9, wavelength=5e-7, pixel_size=1e-7).forward(ripple)).max() < 1e-3


@pytest.mark.parametrize("distance", [None, 2e-5])
def test_a_fractional_position_is_a_shifted_object(distance):
    def field(down, across):
        rows, columns = np.indices((40, 40))
        return np.exp(1j * np.sin(0.3 * (rows + down)) * np.cos(0.2 * (columns + across)))

    probe = gaussian_beam((32, 32), 1, 1, 4, 0)
    moved, still = (
        pl.Ptychography(probe, [corner], distance, 5e-7, 1e-6, shape=(40, 40))
        for corner in ([2.3, 4.6], [0, 0])
    )
    expected = pl.simulate(field(2.3, 4.6), still)
    np.testing.assert_allclose(pl.simulate(field(0, 0), moved), expected, atol=1e-4)


@pytest.mark.parametrize(("wavelength", "distance"), [(532e-6, 1e-4), (532e-9, 0.1)])
def test_lengths_in_the_wrong_unit_are_named(wavelength, distance):
    optics = pl.NearField([distance, 2 * distance], wavelength=wavelength, pixel_size=3e-7)
    with pytest.raises(ValueError, match=r"units of the wavelength .* distance"):
        pl.reconstruct(np.ones((2, 64, 64)), optics)
