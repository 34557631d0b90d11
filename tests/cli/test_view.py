"""What `phaseless view` does before Qt. The tests of the window are in tests/viewer."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

import phaseless as pl
from phaseless.jobs.demos import DEMOS
from phaseless.viewer.reader import read_layers, reader_for

RELEASED = Path(__file__).parents[1] / "records" / "format-1"


def test_only_the_viewer_imports_qt():
    script = """
import importlib, pkgutil, sys, phaseless
for module in pkgutil.walk_packages(phaseless.__path__, "phaseless."):
    if not module.name.startswith(("phaseless.viewer.", "phaseless.__main__")):
        importlib.import_module(module.name)
assert not {"napari", "qtpy", "PySide6", "PyQt6", "PyQt5"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_viewer_imports_only_names_of_the_reference():
    reference = (Path(__file__).parents[2] / "docs/reference.rst").read_text("utf-8")
    for path in (Path(pl.__file__).parent / "viewer").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            else:
                continue
            for name in names:
                module, _, last = name.rpartition(".")
                if not name.startswith("phaseless.") or name.startswith("phaseless.viewer."):
                    continue
                if f"automodule:: {name}\n" not in reference:
                    assert f"module:: {module}\n" in reference, f"{path.name}: {name}"
                    assert last in import_module(module).__all__, f"{path.name}: {name}"


def test_without_the_extra_the_message_says_how_to_get_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "napari", None)
    refused = run("view scan.h5")
    assert refused.status == 2
    assert 'pip install ".[viewer]"' in refused.err


@pytest.mark.parametrize("path", sorted(RELEASED.glob("[rs]*.h5")), ids=lambda path: path.stem)
def test_released_scans_and_results_open(path):
    record, image = pl.load(path), reader_for(str(path))(str(path))[0][0]
    stored = record.intensities.squeeze() if isinstance(record, pl.Scan) else record.field
    is_shown = np.isfinite(image)
    assert is_shown.mean() > 0.3
    np.testing.assert_allclose(abs(image)[is_shown], abs(stored)[is_shown], rtol=1e-6)


def test_frames_have_true_lengths_and_are_counted_first(tmp_path):
    DEMOS["microscope"]().scan.save(tmp_path / "scan.h5")
    frames = np.random.default_rng(0).random((3, 20, 24), np.float32)
    scipy.io.savemat(tmp_path / "frames.mat", {"I": np.moveaxis(frames, 0, -1)})
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite(tmp_path / "a.ome.tif", frames, metadata=metadata, photometric="minisblack")

    for name, pixel in [("scan.h5", 0.325), ("a.ome.tif", 0.2)]:
        ((_, options, _),) = read_layers(str(tmp_path / name))
        assert options["scale"] == pytest.approx((1, pixel, pixel))
        assert options["units"] == ("pixel", "um", "um")
    ((image, options, _),) = read_layers(str(tmp_path / "frames.mat"))
    np.testing.assert_array_equal(image, frames)
    assert "units" not in options


def test_other_files_are_left_alone_or_refused(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["data"] = np.ones((4, 4))
    assert reader_for(str(tmp_path / "other.h5")) is None
    (tmp_path / "damaged.h5").write_bytes((RELEASED / "scan-coded.h5").read_bytes()[:500])
    with pytest.raises(pl.InputError, match="damaged"):
        read_layers(str(tmp_path / "damaged.h5"))
    with pytest.raises(pl.InputError, match="holds a prior"):
        read_layers(str(RELEASED / "prior-mixtures.h5"))


def write_series(run, output, count=3):
    """The second item fails."""
    film = np.repeat(DEMOS["hologram"]().scan.intensities, count, axis=0)
    film[1:2] = np.nan
    np.save("film.npy", film)
    optics = "--distance 60um --wavelength 532nm --pixel-size 0.5um"
    assert run(f"reconstruct --series film.npy {optics} --method ctf -o {output}").status in (0, 3)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("output", ["out.h5", "out.tif"])
def test_a_series_opens_with_its_verdicts_and_is_drawn(run, output, count):
    write_series(run, output, count)
    _, (phase, options, _) = reader_for(output)(output)
    assert options["name"] == "out phase"
    assert options["scale"] == pytest.approx((1, 0.5, 0.5))
    np.testing.assert_array_equal(
        np.squeeze(phase), pl.io.ArrayFile(output).pick("phase").squeeze()
    )
    verdicts = options["metadata"]["phaseless"].series.verdicts
    assert [one.trusted for one in verdicts] == [True, False, True][:count]
    assert [bool(one.doubts) for one in verdicts] == [False, True, False][:count]

    assert run(f"show {output} -o out.png").status == 0
    assert Path("out.png").is_file()
    assert "holds a series" in run(f"show {output} --atoms -o more.png").err


def test_frames_beside_another_stacks_verdicts_are_frames(run):
    write_series(run, "out.tif")
    tifffile.imwrite("out.tif", np.ones((3, 20, 20), np.float32), photometric="minisblack")
    ((_, options, _),) = read_layers("out.tif")
    assert options["name"] == "out"


def test_a_series_as_zarr_is_refused_with_the_cure(run):
    pytest.importorskip("zarr")
    write_series(run, "out.zarr")
    with pytest.raises(pl.InputError, match="napari-ome-zarr"):
        read_layers("out.zarr")
