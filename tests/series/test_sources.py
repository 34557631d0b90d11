"""Each kind of file gives its items, in order and one at a time."""

import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from ome_zarr.writer import write_image

import phaseless as pl
from phaseless.series.sources import find_sources, opened

NO_PIXEL = "--method paganin --material 100 --distance 50mm --wavelength 60pm"


def in_hdf5(frames):
    with h5py.File("a.h5", "w") as file:
        file["run/frames"], file["truth"] = frames, frames + 1j
    return "a.h5"


def in_parts(frames):
    with h5py.File("a.h5", "w") as file:
        file["entry/data/data_000001"], file["entry/data/data_000002"] = frames[:4], frames[4:]
    return "a.h5"


def in_virtual_dataset(frames):
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for number, frame in enumerate(frames):
        with h5py.File(f"raw{number}.h5", "w") as file:
            layout[number] = h5py.VirtualSource(file.create_dataset("data", data=frame))
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("frames", layout)
    return "a.h5"


def in_npy(frames):
    np.save("a.npy", frames[:, None])
    return "a.npy"


def in_npy_frames_last(frames):
    np.save("a.npy", np.moveaxis(frames, 0, -1))
    return "a.npy --frame-axis -1"


def in_mat(frames):
    scipy.io.savemat("a.mat", {"frames": np.moveaxis(frames, 0, -1)})
    return "a.mat"


def in_big_endian_imagej(frames):
    tifffile.imwrite("a.tif", frames, imagej=True, byteorder=">", truncate=True)
    return "a.tif"


def in_compressed_tiff(frames):
    tifffile.imwrite("a.tif", frames, compression="zlib")
    return "a.tif"


def in_appended_pages(frames):
    for frame in frames:
        tifffile.imwrite("a.tif", frame, append=True)
    return "a.tif"


def in_folder(frames):
    Path("in").mkdir()
    for number, frame in enumerate(frames, start=8):
        tifffile.imwrite(f"in/t{number}.tif", frame)
    tifffile.imwrite("in/overview.tif", frames[0, :9])
    return "in"


def in_bare_zarr(frames):
    zarr.create_array("a.zarr", data=frames)
    return "a.zarr"


@pytest.mark.parametrize(
    "write", [value for name, value in list(globals().items()) if name.startswith("in_")]
)
def test_every_source_gives_the_same_stack(write, run, holograms, phases, stored):
    done = run(f"{write(holograms)} -o out.h5")
    assert done.status == 0, done.err
    assert "The series has 6 items." in done.out
    np.testing.assert_allclose(stored("out.h5"), phases, atol=1e-3)


@pytest.mark.parametrize("write", [in_hdf5, in_parts, in_npy, in_compressed_tiff, in_folder])
def test_an_item_is_read_without_the_rest(write, run):
    frames = np.zeros((100, 100, 100), np.uint16)
    sources = find_sources(write(frames))
    tracemalloc.start()
    with opened(sources, None) as items:
        assert items.read(60).pick().size == frames[0].size
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frames.nbytes / 4


def test_positions_and_times_of_an_ome_tiff(run, holograms, phases, stored):
    metadata = {"axes": "TYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "TimeIncrement": 2.5}
    with tifffile.TiffWriter("a.ome.tif") as file:
        for film in (holograms[:3], holograms[3:]):
            file.write(film, metadata=metadata, photometric="minisblack")
    done = run("a.ome.tif -o out.h5", NO_PIXEL)
    assert "The series has 2 positions of 3 times." in done.out
    np.testing.assert_allclose(stored("out.h5"), phases.reshape(2, 3, 40, 48), atol=1e-3)
    assert stored("out.h5", "names")[1, 2] == "position 1, time 2"
    assert (stored("out.h5", "interval"), stored("out.h5", "pixel_size")) == (2.5, 1e-6)
    assert run("a.ome.tif:series1 -o one.h5", NO_PIXEL).status == 0
    assert stored("one.h5").shape == (3, 40, 48)


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
def test_the_planes_of_a_hyperstack_are_an_items_frames(axes, run):
    frames = np.arange(2 * 5 * 16 * 16, dtype=np.uint16).reshape(2, 5, 16, 16)
    kind = {"imagej": True} if axes == "TZYX" else {"ome": True, "compression": "zlib"}
    saved = frames if axes == "TZYX" else frames.swapaxes(0, 1)
    tifffile.imwrite("a.tif", saved, metadata={"axes": axes}, photometric="minisblack", **kind)
    with opened(["a.tif"], None) as items:
        assert items.layout.axes == {"time": 2}
        np.testing.assert_array_equal(items.read(1).pick(), frames[1])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_of_another_writer(version, run, holograms, phases, stored):
    from ome_zarr.format import FormatV04, FormatV05

    axes = [{"name": "t", "type": "time", "unit": "minute"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"]
    group = zarr.open_group("a.zarr", mode="w", zarr_format=version)
    write_image(
        holograms, group, axes=axes, fmt=(FormatV04, FormatV05)[version - 2](), scale_factors=[]
    )
    attributes = group.attrs.asdict()
    (description,) = attributes.get("ome", attributes)["multiscales"]
    description["axes"] = axes
    description["datasets"][0]["coordinateTransformations"][0]["scale"] = [2, 1000, 1000]
    group.attrs.put(attributes)
    assert run("a.zarr -o out.h5", NO_PIXEL).status == 0
    np.testing.assert_allclose(stored("out.h5"), phases, atol=1e-3)
    assert stored("out.h5", "interval") == 120


def test_the_wells_of_a_plate(run, holograms, phases, stored):
    plate = zarr.open_group("a.zarr", mode="w")
    for well, frame in zip(["A/2/0", "A/10/0", "B/1/0"], holograms, strict=False):
        write_image(frame, plate.require_group(well), axes="yx", scale_factors=[])
    assert run("a.zarr -o out.h5").status == 0
    np.testing.assert_allclose(stored("out.h5"), phases[:3], atol=1e-3)
    assert stored("out.h5", "names")[1] == "position 1 (A/10/0)"


def test_a_folder_of_scan_files(run, stored):
    Path("in").mkdir()
    truths = [
        np.exp(1j * t * pl.objects.surface("truncated_gaussian", (24, 24)) / 8) for t in (1, 2, 3)
    ]
    for number, truth in enumerate(truths):
        optics = pl.CodedDiffraction(pl.random_masks(8, (24, 24), seed=number // 2), centered=False)
        noise = pl.Poisson(0.01)
        pl.Scan(pl.simulate(truth, optics, noise), optics, noise=noise).save(f"in/s{number}.h5")
    assert run("in -o out.h5", "--method gs-f").status == 0
    for phase, truth in zip(stored("out.h5"), truths, strict=True):
        assert pl.metrics.phase_rmse(np.exp(1j * phase), truth) < 0.1
    assert ["optics differ" in note for note in stored("out.h5", "notes")] == [False, False, True]
    assert "is no series" in run("in/s0.h5 -o one.h5", "").err


def test_a_missing_part_of_a_virtual_dataset_fails_alone(run, holograms, stored):
    in_virtual_dataset(holograms)
    Path("raw4.h5").unlink()
    assert run("a.h5 -o out.h5").status == 3
    assert np.flatnonzero(~stored("out.h5", "trusted")).tolist() == [4]
    assert "raw4.h5, which is missing" in stored("out.h5", "doubts")[4]


def test_without_the_flag_the_message_names_it(run, holograms, capsys):
    from phaseless.cli import main

    for line in (f"{in_folder(holograms)} {NO_PIXEL} --pixel-size 1um", "in --workers 2", "a.zarr"):
        with pytest.raises(SystemExit, match="2"):
            main(["reconstruct", *line.split(), "-o", "out.h5"])
        assert "--series" in capsys.readouterr().err
