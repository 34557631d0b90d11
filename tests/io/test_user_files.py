"""Folders, CXI, phase masks, dictionaries and absurd headers."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

import phaseless as pl
from phaseless import io


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_frames(*names):
    for value, name in enumerate(names):
        tifffile.imwrite(name, np.full((4, 5), value, np.uint16))


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path):
    write_frames("f1.tif", "F2.TIF", "f10.tiff", "dark.tif", "preview_8bit.tif")
    for name in ["notes.txt", "._f1.tif", "Thumbs.db"]:
        (tmp_path / name).write_text("stray")
    for source in [tmp_path, "F*"]:
        assert io.read_array(source)[:, 0, 0].tolist() == [0, 1, 2]


def test_two_series_in_a_folder_need_a_glob():
    write_frames("f1.tif", "f2.tif", "dark1.tif", "dark2.tif")
    with pytest.raises(pl.InputError, match=r"'dark\*.tif' or 'f\*.tif'"):
        io.read_array(".")


def test_a_frame_of_another_size_is_named():
    write_frames("f1.tif")
    tifffile.imwrite("f2.tif", np.ones((5, 5)))
    with pytest.raises(pl.InputError, match=r"f2\.tif is 5x5"):
        io.read_array(".")


def test_masks_as_phases():
    levels = np.random.default_rng(0).integers(200, size=(3, 6, 7), dtype=np.uint8)
    np.savez("a.npz", intensities=np.ones(levels.shape), grey=levels, angle=levels * np.pi / 100)
    for name, stated in [("grey", {"levels_per_turn": 200}), ("angle", {"masks_as": "radians"})]:
        scan = io.read_scan("a.npz", masks=f"a.npz:{name}", **stated)
        np.testing.assert_allclose(scan.optics.masks, np.exp(1j * np.pi / 100 * levels), atol=1e-6)
        with pytest.raises(pl.InputError, match="`masks_as='radians'`"):
            io.read_scan("a.npz", masks=f"a.npz:{name}")


def test_a_matlab_dictionary_is_flattened_by_columns():
    patches = np.random.default_rng(0).random((3, 3, 5)) + 1j
    scipy.io.savemat("d.mat", {"D": patches.reshape(9, 5, order="F")})
    np.save("d.npy", patches.reshape(9, 5))
    for name in ["d.mat", "d.npy"]:
        np.testing.assert_array_equal(io.read_prior(name).atoms, patches.reshape(9, 5))


@pytest.mark.parametrize(
    ("basis", "corners"),
    [
        (None, [[0, 0], [2, 1], [0, 3]]),
        ([[0, -50e-6], [-50e-6, 0], [0, 0]], [[0, 0], [2, 1], [0, 3]]),
        ([[[50e-6, 0, 0], [0, -50e-6, 0]]] * 3, [[3, 0], [2, 2], [0, 0]]),
    ],
)
def test_cxi(basis, corners):
    mask = np.zeros((8, 8), np.uint32)
    mask[0, :2] = 0x4, 0x1000  # hot; has signal
    np.save("probe.npy", np.ones((8, 8), complex))
    with h5py.File("a.cxi", "w") as file:
        file["entry_1/data_1/data"] = np.ones((3, 8, 8), np.int32)
        moves = [[0, 0, 0], [1e-6, 2e-6, 0], [3e-6, 0, 0]]
        file["entry_1/sample_1/geometry_1/translation"] = np.add(moves, 1e-3)
        file["entry_1/instrument_1/source_1/energy"] = 1.98644586e-15
        file.create_group("entry_1/instrument_1/detector_1").update(
            {"distance": 0.98, "x_pixel_size": 50e-6, "y_pixel_size": 50e-6, "mask": mask}
            | ({"basis_vectors": basis} if basis else {})
        )

    scan = io.read_scan("a.cxi", probe="probe.npy", geometry=io.Geometry(focus_distance=0.02))
    near = scan.optics
    lengths = near.wavelength, near.pixel_size, near.distance
    np.testing.assert_allclose(lengths, (1e-10, 1e-6, 0.0196), rtol=1e-6)
    np.testing.assert_allclose(near.positions, corners, atol=1e-6)
    assert np.argwhere(~scan.valid).tolist() == [[0, 0]]

    far = io.read_scan("a.cxi", probe="probe.npy").optics
    assert (far.distance, far.centered) == (None, True)
    assert far.pixel_size == pytest.approx(1e-10 * 0.98 / (8 * 50e-6))
    assert io.read_scan("a.cxi").optics.probe is None


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5", "a.mat", "a.tif"])
def test_an_absurd_header_is_refused_with_its_size(name):
    shape = (2**20, 2**20)
    with Path("a.npy").open("wb") as file:
        header = {"shape": shape, "descr": "|u1", "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.write("a.npy")
    for hdf5 in ["a.h5", "a.mat"]:
        with h5py.File(hdf5, "w") as file:
            file.create_dataset("frames", shape, np.uint8, chunks=(64, 64))
    tifffile.imwrite("a.tif", np.ones((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        for tag in ["ImageWidth", "ImageLength", "RowsPerStrip"]:
            file.pages.first.tags[tag].overwrite(2**20)
    with pytest.raises(pl.InputError, match="1048576x1048576, or 1,024 GiB"):
        io.read_array(name)
