"""Scans whose probe is not given, as beamlines and electron microscopes save them."""

import h5py
import numpy as np
import pytest

import phaseless as pl
from phaseless.io import Geometry, read_scan
from phaseless.io.units import electron_wavelength

DETECTOR, SOURCE = "entry_1/instrument_1/detector_1/", "entry_1/instrument_1/source_1/"
RADII = np.hypot(*(np.indices((24, 24)) - 12))
PROBE = (RADII < 6) * np.exp(0.14j * RADII**2)
RASTER = 3 * np.argwhere(np.ones((7, 7)))
OPTICS = pl.Ptychography(PROBE, RASTER, centered=True)
TRUTH = np.exp(0.15j * pl.objects.surface("mountain", OPTICS.field_shape))
FRAMES = pl.simulate(TRUTH, OPTICS, pl.Poisson(0.01))


def test_the_wavelength_of_electrons():
    assert electron_wavelength(300e3) == pytest.approx(1.9687e-12, rel=1e-4)  # Kirkland's table


def test_a_raster_of_electrons_and_its_probe_for_the_next_scan(run, tmp_path):
    np.save("frames.npy", FRAMES)
    pixel = electron_wavelength(300e3) / (24 * 0.5e-3)
    lengths = f"--voltage 300kV --pixel-angle 0.5mrad --step {3e9 * pixel}nm"
    assert "Found the probe" in run(f"reconstruct frames.npy {lengths} -o first.h5").out
    first = pl.load("first.h5")
    assert first.optics.pixel_size == pytest.approx(pixel)
    assert first.optics.radiation == "electrons"
    np.testing.assert_allclose(first.optics.positions, RASTER, atol=1e-3)
    run("show first.h5 -o first.png")

    run(f"reconstruct frames.npy {lengths} --probe first.h5 --no-refine --method gs -o next.h5")
    np.testing.assert_array_equal(pl.load("next.h5").optics.probe, first.optics.probe)


def test_the_radiation_is_added_to_a_saved_scan(tmp_path):
    pl.Scan(FRAMES, OPTICS).save(tmp_path / "scan.h5")
    scan = read_scan(tmp_path / "scan.h5", geometry=Geometry(radiation="x-rays"))
    assert scan.optics.radiation == "x-rays"


def test_cxi_units_corner_and_illumination(tmp_path):
    wavelength, notes = 1.239842e-10, []
    pixel = wavelength * 2 / (24 * 75e-6)
    with h5py.File(tmp_path / "scan.cxi", "w") as file:
        file[DETECTOR + "data"], file[SOURCE + "probe"] = FRAMES, PROBE
        for name, value, unit in [
            (SOURCE + "energy", 10, "keV"),
            (DETECTOR + "x_pixel_size", 75, "um"),
            (DETECTOR + "y_pixel_size", 75, np.bytes_(b"micron")),
            (DETECTOR + "corner_position", [12.5 * 0.075, 10.5 * 0.075, 2000], "mm"),
            (
                "entry_1/data_1/translation",
                np.c_[RASTER[:, ::-1], np.zeros(49)] * pixel * 1e9,
                "nm",
            ),
        ]:
            file[name] = value
            file[name].attrs["units"] = unit
    optics = read_scan(tmp_path / "scan.cxi", report=notes.append).optics
    assert optics.pixel_size == pytest.approx(pixel, rel=1e-5)
    np.testing.assert_allclose(optics.positions, RASTER, atol=1e-3)
    np.testing.assert_allclose(optics.probe, PROBE, atol=1e-6)
    assert any("row 10.0, column 12.0" in note for note in notes)


def test_a_raster_must_match_the_frames(tmp_path):
    np.save(tmp_path / "frames.npy", FRAMES[:42])
    with pytest.raises(pl.InputError, match="raster of 6x6"):
        read_scan(tmp_path / "frames.npy", geometry=Geometry(pixel_size=1e-9, step=3e-9))
    geometry = Geometry(pixel_size=1e-9, step=3e-9, raster=(6, 7))
    optics = read_scan(tmp_path / "frames.npy", geometry=geometry).optics
    np.testing.assert_allclose(optics.positions, RASTER[:42])
