"""Files as detectors, microscopes and stage software write them."""

import fabio
import h5py
import hdf5plugin
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

import phaseless as pl
from phaseless import io
from phaseless.io.coordinates import read_distances, read_positions
from phaseless.io.named_distances import distances_in_names
from phaseless.io.overwriting import check_inputs_are_safe

FRAMES = np.random.default_rng(0).integers(1, 200, (4, 16, 20)).astype("u2")
PLANES = io.Geometry([1e-5, 2e-5, 3e-5, 4e-5], 5e-7, 5e-7)
LIGHT = io.Geometry(wavelength=5e-7, pixel_size=5e-7)
CORNERS = np.array([[0, 0], [0, 2.5], [1.5, 0], [1.5, 2.5]])


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_read(source, frames=FRAMES):
    np.testing.assert_array_equal(io.read_scan(source, geometry=PLANES).intensities, frames)


def write(name, **members):
    with h5py.File(name, "w") as file:
        file.update(members)


@pytest.mark.parametrize("packing", ["Bitshuffle", "LZ4", "Blosc", "Zstd"])
def test_compression(packing):
    with h5py.File("scan.h5", "w") as file:
        file.create_dataset("data", data=FRAMES, **getattr(hdf5plugin, packing)())
    assert_read("scan.h5")


def test_numbered_parts_and_one_that_is_missing(tmp_path):
    links = {f"entry/data/data_00000{n}": h5py.ExternalLink(f"part{n}.h5", "d") for n in (1, 2)}
    write("master.h5", **links, pixel_mask=np.eye(16, 20, dtype="u4") * 8)
    write("part1.h5", d=FRAMES[:3])
    write("part2.h5", d=FRAMES[3:])
    assert_read("master.h5")
    np.testing.assert_array_equal(
        io.read_scan("master.h5", geometry=PLANES).valid, np.eye(16, 20) == 0
    )
    with pytest.raises(pl.InputError, match="never"):
        check_inputs_are_safe([tmp_path / "part2.h5"], ["master.h5"])
    (tmp_path / "part2.h5").unlink()
    with pytest.raises(pl.InputError, match=r"part2\.h5"):
        assert_read("master.h5")


def test_a_virtual_dataset_needs_all_its_sources_and_protects_them(tmp_path):
    layout = h5py.VirtualLayout(FRAMES.shape, "u2")
    for n in range(4):
        layout[n] = h5py.VirtualSource(f"part{n}.h5", "d", FRAMES.shape[1:])
        write(f"part{n}.h5", d=FRAMES[n])
    with h5py.File("scan.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    write("master.h5", frames=h5py.ExternalLink("scan.h5", "data"))
    assert_read("master.h5")
    with pytest.raises(pl.InputError, match="never"):
        check_inputs_are_safe([tmp_path / "part1.h5"], ["master.h5"])
    write("part2.h5", other=0)
    with pytest.raises(pl.InputError, match=r"part2\.h5"):
        assert_read("master.h5")


def test_a_dead_link_does_not_leave_the_darks_as_the_frames():
    write("scan.h5", darks=FRAMES * 0, data=h5py.ExternalLink("gone.h5", "d"))
    with pytest.raises(pl.InputError, match=r"gone\.h5"):
        assert_read("scan.h5")


def test_nexus_signal_behind_a_link_to_a_group_with_its_units():
    write("raw.h5", **{"plot/counts": FRAMES, "plot/errors": FRAMES * 0})
    with h5py.File("raw.h5", "a") as raw, h5py.File("scan.nxs", "w") as file:
        raw["plot"].attrs["signal"] = "counts"
        file["entry/data"], file["entry/loop"] = (
            h5py.ExternalLink("raw.h5", "plot"),
            h5py.SoftLink("/entry"),
        )
        for name, value, unit in [
            ("distances", [10, 20, 30, 40], "um"),
            ("wavelength", 5000, "Angstrom"),
            ("pixel_size", 500, b"nm"),
        ]:
            file["entry/" + name] = value
            file["entry/" + name].attrs["units"] = unit
    notes = []
    scan = io.read_scan("scan.nxs", report=notes.append)
    np.testing.assert_array_equal(scan.intensities, FRAMES)
    np.testing.assert_allclose(scan.optics.distances, PLANES.distances)
    assert (scan.optics.wavelength, scan.optics.pixel_size) == pytest.approx((5e-7, 5e-7))
    assert any("wavelength 5e-07" in note for note in notes)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_sixteen_bits_with_colour_or_alpha(channels, tmp_path):
    for n, frame in enumerate(FRAMES * 300):
        (tmp_path / f"z{n}.png").write_bytes(imagecodecs.png_encode(np.dstack([frame] * channels)))
    assert_read(tmp_path, FRAMES * 300)


@pytest.mark.parametrize("suffix", ["bmp", "tif", "mat", "edf", "cbf"])
def test_a_folder_of_single_frames(suffix, tmp_path):
    for n, frame in enumerate(FRAMES):
        name = f"z{n}.{suffix}"
        if suffix == "mat":
            scipy.io.savemat(name, {"image": frame, "exposure": 0.1})
        elif suffix in ("edf", "cbf"):
            fabio.fabioformats.factory(f"{suffix}image").__class__(frame.astype("i4")).write(name)
        else:
            Image.fromarray(np.dstack([frame] * 3).astype("u1")).save(name)
    assert_read(tmp_path)


def test_a_first_page_that_is_its_own_series():
    tifffile.imwrite("stack.tif", FRAMES[0])
    tifffile.imwrite("stack.tif", FRAMES[1:], append=True, photometric="minisblack")
    assert_read("stack.tif")


def test_an_ome_set_as_a_folder_as_one_file_and_with_a_file_missing(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{n}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'
        for n in range(4)
    )
    sizes = 'SizeX="20" SizeY="16" SizeZ="4" SizeC="1" SizeT="1" DimensionOrder="XYZCT"'
    scale = " ".join(f'PhysicalSize{a}="500" PhysicalSize{a}Unit="nm"' for a in "XY")
    for n, frame in enumerate(FRAMES):
        text = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{n}"><Image ID="Image:0"><Pixels Type="uint16" {sizes} {scale}>'
            f'<Channel SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"z{n}.ome.tif", frame, description=text, metadata=None, ome=False)
    for source in (tmp_path, "z0.ome.tif"):
        scan = io.read_scan(source, geometry=io.Geometry(PLANES.distances, 5e-7))
        np.testing.assert_array_equal(scan.intensities, FRAMES)
        assert scan.optics.pixel_size == pytest.approx(5e-7)
    with pytest.raises(pl.InputError, match="never"):
        check_inputs_are_safe([tmp_path / "z3.ome.tif"], ["z0.ome.tif"])
    (tmp_path / "z2.ome.tif").unlink()
    with pytest.raises(pl.InputError, match=r"z2\.ome\.tif"):
        assert_read("z0.ome.tif")


def test_imagej_pixels_in_any_unit():
    tifffile.imwrite(
        "stack.tif", FRAMES, imagej=True, resolution=(0.002, 0.002), metadata={"unit": "nm"}
    )
    assert io.read_pixel_size("stack.tif") == pytest.approx(5e-7)


def test_matlab_complex_integers():
    values = np.zeros((3, 2), [("real", "i2"), ("imag", "i2")])
    values["real"], values["imag"] = np.arange(6).reshape(3, 2), -1
    with h5py.File("z.mat", "w", userblock_size=512) as file:
        file["z"] = values
        file["z"].attrs["MATLAB_class"] = np.bytes_(b"int16")
    with open("z.mat", "r+b") as file:  # noqa: PTH123
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    np.testing.assert_array_equal(io.read_array("z.mat"), np.arange(6).reshape(3, 2).T - 1j)


@pytest.mark.parametrize("suffix", ["npy", "mat"])
def test_a_raster_of_four_axes(suffix):
    cube = np.tile(FRAMES[:3], (2, 1, 1)).reshape(2, 3, 16, 20)
    np.save("cube.npy", cube)
    scipy.io.savemat("cube.mat", {"cube": np.moveaxis(cube, (0, 1), (2, 3))})
    scan = io.read_scan(f"cube.{suffix}", geometry=io.Geometry(pixel_size=1e-9, step=2e-9))
    np.testing.assert_array_equal(scan.intensities, cube.reshape(6, 16, 20))
    np.testing.assert_allclose(scan.optics.positions[[2, 3]], [[0, 4], [2, 0]])


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("0,0\n0,2.5\n1.5,0\n1.5,2.5\n", 1),
        ("\ufeffScan 12 of 2024\r\n\r\nX;Y\r\n0;0\r\n2,5;0\r\n0;1,5\r\n2,5;1,5\r\n;\r\n", 1),
        ("# n  x (um)  y (um)\n1  0 0\n2 2,5 0\n3 0 1,5\n4 2,5 1,5\n", 1e-6),
        ('file,PosX_nm,PosY_nm\na.tif,0,0\nb.tif,"2,5",0\nc.tif,0,"1,5"\nd.tif,"2,5","1,5"', 1e-9),
        ("y\tx\n[mm]\t[mm]\n0\t0\n0\t2.5e0\n+1.5\t0\n1.5\t2.5\nEnd of scan\n", 1e-3),
        ("0, 0, 0\n1, 0, 2.5\n2, 1.5, 0\n3, 1.5, 2.5", 1),
    ],
    ids=["plain", "spreadsheet", "comment", "file names", "units below", "numbered"],
)
def test_positions_as_text(text, scale, tmp_path):
    (tmp_path / "positions.csv").write_bytes(text.encode())
    positions, has_lengths = read_positions(io.ArrayFile("positions.csv"))
    np.testing.assert_allclose(positions, scale * CORNERS)
    assert has_lengths == (scale != 1)


def test_positions_in_lengths_become_pixels_and_a_broken_row_is_named(tmp_path):
    np.save("frames.npy", FRAMES)
    np.savetxt("positions.txt", CORNERS + 100)
    optics = io.read_scan("frames.npy", positions="positions.txt", unit="um", geometry=LIGHT).optics
    np.testing.assert_allclose(optics.positions, 2 * CORNERS, atol=1e-6)
    (tmp_path / "positions.txt").write_text("0 0\n0 error\n1 0\n1 1\n")
    with pytest.raises(pl.InputError, match="0 error"):
        io.read_scan("frames.npy", positions="positions.txt")


def test_distances_as_text_need_a_unit(tmp_path):
    (tmp_path / "z.txt").write_text("z (µm)\n-1,5\n2,25\n", "utf-8")
    assert read_distances(io.ArrayFile("z.txt")) == pytest.approx([-1.5e-6, 2.25e-6])
    (tmp_path / "z.txt").write_text("-1.5\n2.25\n")
    with pytest.raises(pl.InputError, match="unit"):
        read_distances(io.ArrayFile("z.txt"))


def test_distances_in_the_names_of_files(tmp_path):
    micrometres = [-20, 5, 12.5, 100]
    for z, frame in zip(micrometres, FRAMES, strict=True):
        tifffile.imwrite(f"run3_z{z}um.tif", frame)
    scan = io.read_scan(tmp_path, distances="names", geometry=LIGHT)
    order = np.argsort(scan.optics.distances)
    np.testing.assert_allclose(scan.optics.distances[order], 1e-6 * np.array(micrometres))
    np.testing.assert_array_equal(scan.intensities[order], FRAMES)


@pytest.mark.parametrize(("turn", "zero"), [(360, 0), (360, 180), (4096, 2048), (8192, 0)])
def test_degrees_and_scanner_levels(turn, zero):
    phase = np.angle(np.exp(0.37j * np.add.outer(np.arange(40), 0.61 * np.arange(40))))
    np.save("phase.npy", stored := np.floor(zero + turn * phase / (2 * np.pi)))
    ratio = np.exp(1j * (io.read_phase("phase.npy") - phase))
    assert np.std(ratio) < 0.01
    with pytest.raises(pl.InputError, match="radians"):
        pl.unwrap(stored)


def test_a_phase_of_unknown_unit_and_a_geotiffs_no_data():
    np.save("phase.npy", np.linspace(0, 90, 100).reshape(10, 10))
    with pytest.raises(pl.InputError, match="turn=360"):
        io.read_phase("phase.npy")
    assert io.read_phase("phase.npy", turn=360).max() == pytest.approx(np.pi / 2)
    tifffile.imwrite(
        "geo.tif", np.float32([[1, -9999]] * 2), extratags=[(42113, "s", 0, "-9999", True)]
    )
    np.testing.assert_array_equal(io.read_phase("geo.tif"), [[1, np.nan]] * 2)


@pytest.mark.parametrize(
    ("heading", "rows", "scale"),
    [
        ("\tx\ty", "{n}\t{x}\t{y}", 1),
        ("x (um),y (um),note", "{x},{y},", 1e-6),
        ("X position (um)   Y position (um)", "{x} {y}", 1e-6),
        ("# x_microns y_microns", "{x},{y}", 1e-6),
        ("2024-05-01 scan\ntime,Xpos,Ypos", "2024-05-01 12:00:0{n},{x},{y}", 1),
        ("Positions", "{y},{x}", 1),
    ],
)
def test_headings_of_other_programs(heading, rows, scale, tmp_path):
    lines = [heading, *(rows.format(n=n, y=y, x=x) for n, (y, x) in enumerate(CORNERS))]
    (tmp_path / "positions.csv").write_text("\n".join(lines))
    np.testing.assert_allclose(read_positions(io.ArrayFile("positions.csv"))[0], scale * CORNERS)


@pytest.mark.parametrize(
    ("name", "millimetres"), [("z1p25mm", 1.25), ("z.5mm", 0.5), ("z1e-3m", 1), ("z_m20um", -0.02)]
)
def test_numbers_as_names_spell_them(name, millimetres, tmp_path):
    assert distances_in_names([tmp_path / f"{name}.tif"]) == pytest.approx([millimetres / 1e3])


def test_a_table_that_names_the_files_is_matched_to_them(tmp_path):
    names = ["z-20um.tif", "z-10um.tif", "z10um.tif", "z20um.tif"]
    for name, frame in zip(names, FRAMES, strict=True):
        tifffile.imwrite(name, frame)
    (tmp_path / "z.csv").write_text("file,z (um)\n" + "\n".join(f"{n},{n[1:-6]}" for n in names))
    scan = io.read_scan(tmp_path, distances="z.csv", geometry=LIGHT)
    np.testing.assert_array_equal(scan.intensities[np.argsort(scan.optics.distances)], FRAMES)


def test_the_signal_is_not_taken_for_the_dark_and_every_link_on_the_way_is_safe(tmp_path):
    write("raw.h5", data=FRAMES)
    write("middle.h5", data=h5py.ExternalLink("raw.h5", "data"))
    links = {"data": h5py.ExternalLink("middle.h5", "data"), "log": h5py.ExternalLink("no.h5", "a")}
    write("scan.h5", **links, background=FRAMES[0] * 0)
    assert_read("scan.h5")
    with h5py.File("scan.h5", "a") as file:
        file.attrs["signal"] = "data"
    with pytest.raises(pl.InputError, match="unclear"):
        io.read_dark("scan.h5", FRAMES.shape[1:])
    with pytest.raises(pl.InputError, match="never"):
        check_inputs_are_safe([tmp_path / "middle.h5"], ["scan.h5"])
