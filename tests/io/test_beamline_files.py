"""NeXus, CXI and PtyLab files, and the regime of a scan."""

from math import inf

import h5py
import numpy as np
import pytest

import phaseless as pl
from phaseless.io import Geometry, read_scan

FRAMES = np.random.default_rng(1).integers(10, 90, (12, 8, 8), np.int32)
RASTER = np.argwhere(np.ones((3, 4)))
DETECTOR, INSTRUMENT = "entry_1/instrument_1/detector_1/", "entry_1/instrument_1/"
CXI = {
    "entry_1/data_1/data": FRAMES,
    "entry_1/data_1/translation": np.c_[RASTER[:, ::-1] * 1e-6, np.zeros(12)],
    INSTRUMENT + "source_1/wavelength": 2e-10,
    DETECTOR + "distance": 2.0,
    DETECTOR + "x_pixel_size": 1e-4,
    DETECTOR + "y_pixel_size": 1e-4,
}  # The object's pixel is 0.5 µm.
PTYLAB = {"ptychogram": FRAMES, "wavelength": [6e-7], "dxd": [1e-4]}
SCANNING = PTYLAB | {"zo": [0.04], "encoder": (RASTER - 1) * 6e-5}  # The object's pixel is 30 µm.


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("frames.npy", FRAMES)
    np.save("corners.npy", 2 * RASTER)


def written(name, members):
    with h5py.File(name, "w") as file:
        for key, value in members.items():
            if isinstance(value, tuple):
                file[key], file[key].attrs["units"] = value
            elif value is not None:
                file[key] = value
    return name


def flag(row, column):
    mask = np.zeros((8, 8), np.uint32)
    mask[row, column] = 4
    return mask


@pytest.mark.parametrize("name", ["a.cxi", "a.nxs"])
def test_all_masks_and_the_range_leave_pixels_out(name):
    frames, each = FRAMES.copy(), np.zeros(FRAMES.shape, np.uint32)
    frames[4, 5, :4], each[7, 6, 6] = (-3, 0, 500, 501), 1
    fields = {"pixel_mask": flag(0, 1), "pixel_mask_2": flag(2, 0), "pixel_mask_10": each}
    fields |= {"saturation_value": 500, "underload_value": 0}
    members = {DETECTOR + key: value for key, value in fields.items()}
    written(name, CXI | members | {"entry_1/data_1/data": frames})
    source = name if name == "a.cxi" else f"{name}:entry_1/data_1/data"
    expected = np.ones(FRAMES.shape, bool)
    expected[4, 5, [0, 3]] = False
    np.save("all.npy", np.ones((8, 8)))
    overridden = read_scan(source, positions="corners.npy", valid="all.npy")
    np.testing.assert_array_equal(overridden.valid, expected)
    expected[:, 0, 1] = expected[:, 2, 0] = expected[7, 6, 6] = False
    np.testing.assert_array_equal(read_scan(source, positions="corners.npy").valid, expected)


def test_the_fields_of_other_detectors_do_not_count():
    members = {
        "entry/data/data": h5py.SoftLink("/entry/instrument/second/data"),
        "entry/instrument/one/pixel_mask": flag(1, 1),
        "entry/instrument/second/data": FRAMES,
        "entry/instrument/second/pixel_mask": flag(3, 2),
        "entry/instrument/diode/data": np.ones(12),
        "entry/instrument/diode/saturation_value": 20,
    }
    valid = read_scan(written("a.nxs", members), positions="corners.npy").valid
    assert np.argwhere(~valid).tolist() == [[3, 2]]


@pytest.mark.parametrize("name", ["energy", "incident_energy", "incident_beam_energy"])
def test_the_beams_energy_comes_before_the_rings(name):
    ring = {INSTRUMENT + "source_1/wavelength": None, INSTRUMENT + "source_1/energy": 9.6e-10}
    with pytest.raises(pl.InputError, match="storage ring"):
        read_scan(written("a.cxi", CXI | ring))
    written("a.cxi", CXI | ring | {f"{INSTRUMENT}beam_1/{name}": (12.39842, "keV")})
    assert read_scan("a.cxi").optics.wavelength * 1e10 == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("name", ["dark", "data_dark"])
def test_a_dark_frame_in_a_cxi_file_is_named(name):
    notes = []
    read_scan(written("a.cxi", CXI | {DETECTOR + name: np.ones((8, 8))}), report=notes.append)
    assert f"`dark='a.cxi:{DETECTOR}{name}'`" in " ".join(notes)


@pytest.mark.parametrize(
    ("geometry", "step"),
    [
        (Geometry(), 2),
        (Geometry(step=1.5e-6, raster=(3, 4)), 3),
        (Geometry(pixel_angle=2.5e-5), 1),
        (Geometry([4.0]), 1),
    ],
)
def test_options_override_a_cxi_file(geometry, step):
    optics = read_scan(written("a.cxi", CXI), geometry=geometry).optics
    np.testing.assert_allclose(optics.positions, step * RASTER, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"geometry": Geometry(raster=(4, 3))},
        {"geometry": Geometry(numerical_aperture=0.1)},
        {"geometry": Geometry(pixel_size=1e-4, pixel_angle=1e-4)},
        {"unit": "um"},
    ],
)
def test_options_that_cannot_apply_to_a_cxi_file_are_refused(options):
    with pytest.raises(pl.InputError):
        read_scan(written("a.cxi", CXI), **options)


def test_a_cxi_raster_of_four_axes():
    raster = {key: CXI[key].reshape(3, 4, *CXI[key].shape[1:]) for key in list(CXI)[:2]}
    scan = read_scan(written("a.cxi", CXI | raster))
    np.testing.assert_array_equal(scan.intensities, FRAMES)
    np.testing.assert_allclose(scan.optics.positions, 2 * RASTER, atol=1e-6)


@pytest.mark.parametrize(
    ("geometry", "regime", "pixel"),
    [
        (Geometry([1.0], 1e-10, 1e-4), "far", 1.25e-7),  # the fringes are too fine to see
        (Geometry([8.0], 1e-10, 1e-4, step=2e-6, raster=(3, 4)), "far", 1e-6),  # too small a scan
        (Geometry([0.04], 6e-7, 1e-4, inf), "near", 1e-4),
        (Geometry([0.04], 6e-7, 1e-4, 0.04), "near", 5e-5),
        (Geometry([4e-3], 1e-10, 2e-7), "near", 2e-7),  # scaled to the object
        (Geometry([1.5e-5], 5e-7, 4e-6), "near", 4e-6),  # too wide an angle
        (Geometry([0.1], 1e-10, 2e-6, step=8e-6, raster=(3, 4)), "near", 2e-6),  # no overlap
    ],
)
def test_the_regime_follows_from_the_lengths_and_is_reported(geometry, regime, pixel):
    notes, positions = [], None if geometry.step else "corners.npy"
    scan = read_scan("frames.npy", positions=positions, geometry=geometry, report=notes.append)
    assert (scan.optics.distance is None) == (regime == "far")
    assert scan.optics.pixel_size / pixel == pytest.approx(1)
    assert f"the {regime} field" in notes[-1]


def test_lengths_that_suit_both_regimes_are_refused():
    pl.Scan(FRAMES, pl.Ptychography(None, 2 * RASTER, window=(8, 8))).save("scan.h5")
    for source, positions in [("frames.npy", "corners.npy"), ("scan.h5", None)]:
        with pytest.raises(pl.InputError, match=r"either regime.*2\.5mrad"):
            read_scan(source, positions=positions, geometry=Geometry([0.04], 6e-7, 1e-4))
        cured = Geometry(wavelength=6e-7, pixel_angle=2.5e-3)
        optics = read_scan(source, positions=positions, geometry=cured).optics
        assert optics.pixel_size == pytest.approx(3e-5)


@pytest.mark.parametrize(
    ("members", "frames"),
    [
        ({"orientation": [0]}, FRAMES),
        ({"orientation": [4], "encoder": SCANNING["encoder"].T}, FRAMES.swapaxes(1, 2)),
    ],
)
def test_a_ptylab_scan(members, frames):
    scan = read_scan(written("a.hdf5", SCANNING | members))
    np.testing.assert_array_equal(scan.intensities, frames)
    np.testing.assert_allclose(scan.optics.positions, 2 * RASTER, atol=1e-6)
    assert (scan.optics.distance, scan.optics.centered) == (None, True)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"orientation": 2}, "orientation"),
        ({"orientation": [0, 4]}, "several orientations"),
        ({"theta": 0.7}, "tilted"),
        ({"spectralDensity": [5e-7, 6e-7]}, "several wavelengths"),
        ({"zo": None}, "zo"),
    ],
)
def test_what_is_refused_in_a_ptylab_scan(members, cause):
    with pytest.raises(pl.InputError, match=cause):
        read_scan(written("a.hdf5", SCANNING | members))


def test_ptylabs_leds_shine_away_from_their_places():
    lens = {"zled": 0.06, "magnification": 100, "NA": 0.1, "encoder": (RASTER - [1, 1.5]) * 4e-3}
    optics = read_scan(written("a.hdf5", PTYLAB | lens)).optics
    np.testing.assert_allclose(optics.directions, pl.led_directions((3, 4), 4, 60), atol=1e-9)
    assert (optics.pixel_size, optics.numerical_aperture) == pytest.approx((1e-6, 0.1))


def test_a_value_for_each_frame_may_jitter_but_not_be_scanned():
    name, swing = INSTRUMENT + "source_1/wavelength", np.resize([-1, 1], 12)
    scan = read_scan(written("a.cxi", CXI | {name: 2e-10 + 1e-13 * swing}))
    assert scan.optics.pixel_size == pytest.approx(5e-7)
    with pytest.raises(pl.InputError, match="one value"):
        read_scan(written("b.cxi", CXI | {name: 2e-10 + 2e-11 * swing}))
