"""What is written, as other programs read it."""

import csv
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader

import phaseless as pl
from phaseless.cli.series import series_summary
from phaseless.series.parts import Item
from phaseless.series.phases import unwrapped_phase, without_jumps


@pytest.fixture
def film(run, holograms):
    frames = holograms * (np.arange(6) != 2)[:, None, None].astype(np.uint16)
    tifffile.imwrite("a.tif", frames, imagej=True, metadata={"axes": "TYX", "finterval": 0.5})
    return np.arange(6) != 2


def test_a_tiff_has_its_scales_and_a_table_of_verdicts(run, film, phases):
    assert run("a.tif -o out.tif --optical-path").status == 3
    with tifffile.TiffFile("out.tif") as file:
        assert (file.series[0].axes, file.imagej_metadata["finterval"]) == ("TYX", 0.5)
        assert (file.imagej_metadata["unit"], file.pages.first.resolution) == ("um", (1, 1))
        assert file.imagej_metadata["Labels"][1:3] == ["time 1", "time 2 NOT TRUSTED"]
        np.testing.assert_allclose(file.asarray(), phases * film[:, None, None], atol=1e-3)
    np.testing.assert_allclose(np.median(tifffile.imread("out-amplitude.tif")), 2e4**0.5, rtol=0.01)
    path = tifffile.imread("out-optical_path_nm.tif")
    np.testing.assert_allclose(path, tifffile.imread("out.tif") * 0.06 / (2 * np.pi), rtol=1e-5)
    rows = list(csv.DictReader(Path("out-verdicts.csv").read_text("utf-8").splitlines()))
    assert [row["trusted"] == "True" for row in rows] == film.tolist()
    assert "no light" in rows[2]["doubts"]


def test_ome_zarr_opens_what_is_written(run, film, phases):
    assert run("a.tif -o out.zarr").status == 3
    (image,) = Reader(parse_url("out.zarr"))()
    assert [(axis["name"], axis.get("unit")) for axis in image.metadata["axes"]] == [
        *(("t", "second"), ("c", None), ("z", None), ("y", "micrometer"), ("x", "micrometer"))
    ]
    assert image.metadata["coordinateTransformations"][0][0]["scale"] == [0.5, 1, 1, 1, 1]
    assert image.metadata["channel_names"] == ["phase", "amplitude"]
    np.testing.assert_allclose(image.data[0][:, 0, 0], phases * film[:, None, None], atol=1e-3)
    assert image.zarr.root_attrs["phaseless"]["trusted"] == film.tolist()
    assert "--force" in run("a.tif -o out.zarr").err
    assert run("a.tif -o out.zarr --force --crop 32").status == 3
    assert next(Reader(parse_url("out.zarr"))()).data[0].shape == (6, 2, 1, 32, 32)


def test_each_position_is_an_image_of_the_zarr(run, holograms, phases):
    with tifffile.TiffWriter("a.ome.tif") as file:
        for part in (holograms[:3], holograms[3:]):
            file.write(part, metadata={"axes": "TYX"}, photometric="minisblack")
    assert run("a.ome.tif -o out.zarr").status == 0
    second = next(Reader(parse_url("out.zarr/1"))())
    np.testing.assert_allclose(second.data[0][:, 0, 0], phases[3:], atol=1e-3)


def test_memory_does_not_grow_with_the_items(run, holograms):
    frame, peaks = np.tile(holograms[0], (4, 4)), []
    for count in (1, 4, 40, 40):  # the first run imports
        np.save("a.npy", [frame] * count)
        tracemalloc.start()
        status = run("a.npy -o out.h5 --force").status
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert status == 0
    # In any one run, Python may move its table of interned names, which takes megabytes.
    assert min(peaks[2:]) < 1.1 * peaks[1]


def test_no_input_is_replaced(run, film):
    import zarr

    Path("b-amplitude.tif").write_bytes(before := Path("a.tif").read_bytes())
    zarr.create_array("raw.zarr", data=tifffile.imread("a.tif"))
    for line, message in {
        "a.tif -o a.tif": "is the input",
        "b-amplitude.tif -o b.tif": "is the input",
        "a.tif --dark b-amplitude.tif -o b.tif": "is the input",
        "raw.zarr -o raw.zarr": "would change the input",
        "raw.zarr -o raw.zarr/out.h5": "would change the input",
        "a.tif -o raw.zarr": "did not write",
        "a.tif -o out.png": "use .h5",
    }.items():
        done = run(f"{line} --force")
        assert (done.status, message in done.err) == (2, True), line
    assert Path("a.tif").read_bytes() == Path("b-amplitude.tif").read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"a.tif", "b-amplitude.tif", "raw.zarr"}


def test_names_stay_text(run, holograms):
    for number in range(2):
        np.save(f"=A{number}.npy", holograms[number])
    assert run("=A*.npy -o out.tif").status == 0
    assert Path("out-verdicts.csv").read_text("utf-8").splitlines()[1].startswith("'=A0.npy,True")


def test_crop_bin_and_dark_are_those_of_one_item(run, holograms, stored):
    from phaseless.cli import main

    np.save("a.npy", holograms + 100), np.save("one.npy", holograms[4] + 100)
    np.save("dark.npy", np.full((3, 40, 48), 100))
    options = "--method ctf --material 100 --distance 50mm --wavelength 60pm --pixel-size 1um"
    options += " --crop 2 8 36 40 --bin 2 --dark dark.npy"
    run("a.npy -o out.h5", options)
    with pytest.raises(SystemExit):
        main(["reconstruct", "one.npy", "-o", "one.h5", *options.split()])
    alone = pl.load("one.h5")
    assert stored("out.h5", "pixel_size") == alone.pixel_size == 2e-6
    assert np.ptp(stored("out.h5")[4] - alone.phase) < 0.01


@pytest.mark.parametrize("kind", ["steep", "smooth", "with a residue"])
def test_the_phase_is_unwrapped(kind):
    rows, columns = np.indices((40, 50)) - 20
    truth = -20 * np.exp(-(rows**2 + columns**2) / 150)
    if kind == "steep":
        truth = -30.0 * (truth < -10)
    field = np.exp(truth / 100 + 1j * (truth + 2)).astype(np.complex64)
    field[0, 0] *= kind != "with a residue"
    phase = unwrapped_phase(field, abs(field), 100 if kind == "steep" else None)
    assert np.ptp((phase - truth).flat[1:]) < 1e-3


@pytest.mark.parametrize("has_step", [False, True])
def test_a_few_wraps_are_unwrapped_as_in_the_whole_image(has_step):
    rows, columns = np.indices((150, 200))
    truth = sum(
        9 * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 60) for y, x in [(2, 9), (90, 70)]
    )
    truth += has_step * 5 / (1 + np.exp((170 - columns) / 2))  # which crosses the whole view
    field = np.exp(1j * truth)
    field[40:44, 120:124] = np.exp(7j * np.random.default_rng(0).random((4, 4)))  # residues
    gap = unwrapped_phase(field, abs(field), None) - truth
    gap[40:44, 120:124] = 0
    assert abs(gap).max() < 1e-3


def test_no_item_jumps_by_a_turn():
    steady = np.linspace(1, 2, 12, dtype=np.float32).reshape(3, 4)
    given = [steady, steady + 2 * np.pi, 0 * steady, steady + 9, steady - 4 * np.pi, steady + 7]
    trusted = [True, True, False, False, True, True]
    joined = list(without_jumps(map(np.copy, given), trusted, times=5))
    expected = [steady, steady, 0 * steady, steady + 9 - 2 * np.pi, steady, steady + 7]
    np.testing.assert_allclose(joined, expected, atol=1e-5)


def test_the_closing_table_stays_short():
    good = [Item(f"f{n}", True, 0.01, planes=("phase",)) for n in range(3000)]
    dim = [Item(f"d{n}\x1b", doubts=(f"Only {n} photons.",), planes=("phase",)) for n in range(900)]
    odd = [Item(f"o{n}", doubts=("x" * n,)) for n in range(1, 100)]
    text = series_summary(good + dim + odd)
    assert len(text.splitlines()) < 16
    assert "d0\\x1b; d1\\x1b; d2\\x1b and 897 more: Only 0 photons." in text
    assert "92 more have other reasons" in text
