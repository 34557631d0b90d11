from pathlib import Path

import pytest

import phaseless as pl
from phaseless.batching.paths import find_scans, result_paths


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
    assert list(result_paths(find_scans(scans), Path()).values()) == list(map(Path, results))


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        (".", {"force": True}, "an input is never replaced"),
        ("scan.h5", {}, "Cannot make the folder"),
        ("out", {"masks": "lost.npy"}, "lost.npy does not exist"),
        ("out", {"method": "magic"}, "no method"),
        ("out", {"prior": lambda image, sigma: image}, "cannot tell whether a function"),
        ("out", {"workers": 0}, "at least 1"),
    ],
)
def test_a_shared_fault_is_refused_before_any_work(make_scan, folder, options, message):
    make_scan("scan.h5")
    with pytest.raises(pl.InputError, match=message):
        pl.batch("scan.h5", folder, **options)
    assert not Path("out").exists()
