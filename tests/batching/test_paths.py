from pathlib import Path

import numpy as np
import pytest
import tifffile

import phaseless as pl
from phaseless.batching.finding import find_scans
from phaseless.batching.paths import result_paths


@pytest.mark.parametrize(
    ("scans", "results"),
    [
        (["a/s.h5", "a/t.npz", "./a/s.h5"], ["s.h5", "t.h5"]),
        (["a/s.h5", "b/s.h5"], ["a/s.h5", "b/s.h5"]),
        (["s.mat", "S.npz", "t.mat"], ["s.mat.h5", "S.npz.h5", "t.h5"]),
        (["s.h5:run1/frames", "s.h5:run2/frames"], ["s-run1_frames.h5", "s-run2_frames.h5"]),
        (["run_1.5s", "run/f*.tif"], ["run_1.5s.h5", "run/f_.h5"]),
    ],
)
def test_each_scan_has_a_result_of_its_own(tmp_path, monkeypatch, scans, results):
    monkeypatch.chdir(tmp_path)
    assert list(result_paths(find_scans(scans, Path()), Path()).values()) == [*map(Path, results)]


def test_a_mistyped_folder_moves_no_result(make_scan):
    make_scan("day/a.h5")
    paths = result_paths(find_scans(["day/a.h5", "dya/a.h5"], Path("out")), Path("out"))
    assert next(iter(paths.values())) == Path("out/a.h5")


@pytest.mark.parametrize(
    ("source", "files", "scans"),
    [
        ("a", "a/f1.tif a/f2.tif a/f3.tif a/notes.mat", "a"),
        ("a", "a/s1.npz a/s1.png a/s2.npz a/s2.png a/masks.npz", "a/s1.npz a/s2.npz"),
        ("a", "a/stack10.tif a/stack2.npy a/dark.npy", "a/stack2.npy a/stack10.tif"),
        ("a/*.tif", "a/stack1.TIF a/stack2.tif", "a/stack1.TIF a/stack2.tif"),
        ("d*/*.npz", "d1/s.npz d2/s.npz d3/t.mat", "d1/s.npz d2/s.npz"),
        ("a", "a/r1/f1.npy a/r1/f2.npy a/r2/f1.npy a/r2/f2.npy", "a/r1 a/r2"),
        ("a/r*", "a/r1/f1.npy a/r1/f2.npy a/r2/f1.npy a/r2/f2.npy", "a/r1 a/r2"),
    ],
)
def test_folders_as_laboratories_keep_them(tmp_path, source, files, scans):
    for file in (tmp_path / name for name in files.split()):
        file.parent.mkdir(parents=True, exist_ok=True)
        write = np.save if file.suffix == ".npy" else tifffile.imwrite
        write(file, np.ones((6, 8, 8) if "stack" in file.name else (8, 8), np.uint16))
    found = find_scans([tmp_path / source], tmp_path / "out", [tmp_path / "a/masks.npz:m"])
    assert found == [str(tmp_path / name) for name in scans.split()]


@pytest.mark.parametrize(
    ("files", "sources", "passed"),
    [
        ("a/stack.npy a/more/deep/stack.npy a/logs/log.txt", "a", "a/more"),
        ("a/f1.npy a/f2.npy a/dark/f1.npy", "a", "a/dark"),
        ("a/r1/stack.npy a/r1/redo/stack.npy a/r2/stack.npy", "a", "a/r1/redo"),
        ("a/stack.npy a/more/stack.npy", "a a/more", ""),
    ],
)
def test_folders_that_are_passed_over_are_named(tmp_path, files, sources, passed):
    for file in (tmp_path / name for name in files.split()):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            np.save(stream, np.ones((6, 8, 8) if "stack" in file.name else (8, 8)))
    notes = []
    find_scans([tmp_path / one for one in sources.split()], tmp_path / "out", report=notes.append)
    assert [note.partition(". ")[0] for note in notes] == [
        f"Passed over the folder {tmp_path / name}" for name in passed.split()
    ]


def test_results_beside_the_scans_are_no_scans(make_scan):
    scan = make_scan("raw.h5")
    pl.reconstruct(scan.intensities, scan.optics, pl.GSF(iterations=1)).save("result.h5")
    assert find_scans(["."], Path()) == [str(Path("raw.h5").absolute())]


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        (".", {"force": True}, "an input is never replaced"),
        ("scan.h5", {}, "Cannot make the folder"),
        ("out", {"masks": "lost.npy"}, "lost.npy does not exist"),
        ("out", {"method": "magic"}, "no method"),
        ("out", {"prior": lambda image, sigma: image}, "cannot tell whether a function"),
        ("out", {"workers": 0}, "at least 1"),
        ("out", {"iterations": 0}, "iterations"),
        ("out", {"masks": np.ones((2, 8, 8))}, "must name a file"),
        ("out", {"device": "nonesuch"}, "nonesuch"),
    ],
)
def test_a_shared_fault_is_refused_before_any_work(make_scan, folder, options, message):
    make_scan("scan.h5")
    with pytest.raises(pl.InputError, match=message):
        pl.batch("scan.h5", folder, **options)
    assert not Path("out").exists()


def test_a_stray_picture_beside_run_folders(tmp_path):
    for name in ("overview.tif", "run1/f0.tif", "run1/f1.tif", "run2/f0.tif", "run2/f1.tif"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / name, np.ones((8, 8), "u2"))
    assert [Path(scan).name for scan in find_scans([tmp_path], tmp_path / "out")] == [
        "run1",
        "run2",
    ]


def test_a_wrong_side_file_fails_once_and_before_any_work(tmp_path):
    np.savez(tmp_path / "side.npz", first=np.ones((4, 4)), second=np.ones((4, 4)))
    with pytest.raises(pl.InputError, match="has no array 'third'"):
        pl.batch([tmp_path / "a.h5"], tmp_path / "out", masks=f"{tmp_path}/side.npz:third")
    assert not (tmp_path / "out").exists()
