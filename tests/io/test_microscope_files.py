"""Files as electron microscopes write them."""

import struct
from pathlib import Path

import h5py
import mrcfile
import numpy as np
import pytest

import phaseless as pl
from phaseless import io

CUBE = np.random.default_rng(2).integers(0, 250, (2, 3, 8, 10), np.uint8)
STACK = CUBE.reshape(6, 8, 10)
# The format's codes for a type: that of a tag, and that of an image.
DM_TYPES = {"u1": (10, 6), "u2": (4, 10), "i4": (3, 7), "f4": (6, 2)}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_dm(name, images, about=None):
    """By Chris Boothroyd's description of the format, with a thumbnail first."""
    version = int(name[-1])

    def sizes(*values):
        return np.array(values, ">u8" if version == 4 else ">u4").tobytes()

    def encoded(item):
        if isinstance(item, int):
            return b"%%%%" + sizes(1, 5) + item.to_bytes(4, "little")
        if isinstance(item, str):
            item = np.array([ord(letter) for letter in item], "u2")
        if isinstance(item, np.ndarray):
            return (
                b"%%%%" + sizes(3, 20, DM_TYPES[item.dtype.str[1:]][0], item.size) + item.tobytes()
            )
        group = bytes(2) + sizes(len(item))
        for label, member in item.items() if isinstance(item, dict) else (("", m) for m in item):
            body, kind = encoded(member), 20 if isinstance(member, dict | list) else 21
            group += struct.pack(">BH", kind, len(label)) + label.encode()
            group += sizes(len(body)) * (version == 4) + body
        return group

    listed = [
        {
            "ImageData": {
                "Data": image,
                "DataType": DM_TYPES[image.dtype.str[1:]][1],
                "Dimensions": list(image.shape[::-1]),
                "PixelDepth": image.itemsize,
            },
            "ImageTags": {"Meta Data": about or {}},
        }
        for image in (np.ones((5, 5), "i4"), *images)
    ]
    root = encoded({"ImageList": listed, "Thumbnails": [{"ImageIndex": 0}]})
    header = struct.pack(">I", version) + sizes(len(root)) + struct.pack(">I", 1)
    Path(name).write_bytes(header + root + bytes(8))
    return name


@pytest.mark.parametrize("name", ["a.dm3", "a.dm4"])
@pytest.mark.parametrize("image", [STACK[0], STACK.astype("u2"), CUBE.astype("f4")], ids=np.ndim)
def test_digital_micrograph(name, image):
    np.testing.assert_array_equal(io.read_array(write_dm(name, [image])), image)


@pytest.mark.parametrize("order", [{}, {"Data Order Swapped": 0}, {"Data Order Swapped": 1}])
def test_a_diffraction_image_has_its_scan_first(order):
    stored = CUBE if any(order.values()) else CUBE.transpose(2, 3, 0, 1)
    write_dm("a.dm4", [stored], {"Format": "Diffraction image"} | order)
    np.testing.assert_array_equal(io.read_array("a.dm4"), CUBE)


def test_one_of_several_images_must_be_named():
    with pytest.raises(pl.InputError, match="image1"):
        io.read_array(write_dm("a.dm4", STACK[:2]))
    np.testing.assert_array_equal(io.read_array("a.dm4:image1"), STACK[1])


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<u2"])
def test_mrc(dtype):
    mrcfile.write("a.mrc", STACK.astype(dtype))
    frames = io.read_array("a.mrc")
    np.testing.assert_array_equal(frames, STACK)
    assert frames.sum() == STACK.sum()


def test_an_old_mrc_file_has_no_stamps_and_unsigned_bytes():
    header = struct.pack("<4i64xf", 10, 8, 6, 0, STACK.max()).ljust(1024, b"\0")
    Path("a.mrc").write_bytes(header + STACK.tobytes())
    np.testing.assert_array_equal(io.read_array("a.mrc"), STACK)


def test_an_mrc_file_of_over_two_gibibytes_is_opened_without_being_read():
    shape = (520, 1024, 1024)
    with Path("a.mrc").open("wb") as file:
        file.write(struct.pack("<4i", *shape[::-1], 2))
        file.truncate(1024 + 4 * np.prod(shape))
    assert io.ArrayFile("a.mrc").arrays["frames"].shape == shape


@pytest.mark.parametrize("name", ["a.mrc", "a.dm3", "a.dm4"])
@pytest.mark.parametrize("length", [30, -200])
def test_a_file_that_ends_early(name, length, capsys):
    mrcfile.write(name, STACK) if name == "a.mrc" else write_dm(name, [STACK])
    Path(name).write_bytes(Path(name).read_bytes()[:length])
    with pytest.raises(pl.InputError, match="truncated"):
        io.read_array(name)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("a.hspy", {"Experiments/a/data": CUBE, "Experiments/a/original_metadata/wavelength": 2.5}),
        ("a.emd", {"data/scan/data": CUBE, "data/scan/dim1": [0, 1], "user/gain": STACK}),
        ("a.emd", {"Data/Image/5e/Data": STACK.transpose(1, 2, 0), "Data/Image/5e/Metadata": CUBE}),
    ],
    ids=["HyperSpy", "Berkeley", "Velox"],
)
def test_layouts_in_hdf5(name, members):
    with h5py.File(name, "w") as file:
        file.update(members)
    scan = io.read_scan(name, geometry=io.Geometry(pixel_size=1e-10, step=2e-10, raster=(2, 3)))
    np.testing.assert_array_equal(scan.intensities, STACK)
    assert scan.optics.wavelength is None


def test_an_empad_scan_loses_its_footers():
    stored = np.arange(2 * 3 * 130 * 128, dtype="<f4").reshape(2, 3, 130, 128)
    for name in ("scan_x3_y2.raw", "scan_x3_y3.raw", "camera.raw"):
        stored.tofile(name)
    np.testing.assert_array_equal(io.read_array("scan_x3_y2.raw"), stored[:, :, :128])
    for name in ("scan_x3_y3.raw", "camera.raw"):
        with pytest.raises(pl.InputError, match="EMPAD"):
            io.read_array(name)


def test_a_merlin_file_is_refused_with_a_way_to_convert_it():
    Path("a.mib").write_bytes(b"MQ1,000001,00384")
    with pytest.raises(pl.InputError, match=r"Merlin.*\.hspy"):
        io.read_array("a.mib")
