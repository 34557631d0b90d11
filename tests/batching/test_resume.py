import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import phaseless as pl
from phaseless.batching import drafts
from phaseless.batching.task import Plan, process
from phaseless.io.setup import Setup
from phaseless.jobs import Job

METHOD = pl.GSF(iterations=3)


def status(scan, method=METHOD, *, force=False, **options):
    return process(scan, Path("out.h5"), Plan(Setup(**options), method, force)).status


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"iterations": 4}, {"method": pl.GS()}, {"dark": 0.0}, {"noise": pl.Poisson(2)}],
)
def test_other_settings_make_a_result_stale(make_scan, change):
    make_scan("scan.h5")
    assert [status("scan.h5"), status("scan.h5")] == ["done", "skipped"]
    before = Path("out.h5").read_bytes()
    assert status("scan.h5", **change) == "stale"
    assert Path("out.h5").read_bytes() == before
    assert status("scan.h5", **change, force=True) == "done"


def test_content_counts_in_side_files_and_behind_links(make_scan):
    scan = make_scan("scan.h5")
    np.save("masks.npy", scan.optics.masks)
    with h5py.File("detector.h5", "w") as file:
        file["data"] = scan.intensities
    with h5py.File("master.h5", "w") as file:
        file["intensities"] = h5py.ExternalLink("detector.h5", "data")
    options = {"masks": "masks.npy", "centered": False, "noise": scan.noise}
    assert status("master.h5", **options) == "done"
    os.utime("masks.npy", (0, 0))
    assert status("master.h5", **options) == "skipped"

    np.save("masks.npy", -scan.optics.masks)
    assert status("master.h5", **options) == "stale"
    np.save("masks.npy", scan.optics.masks)
    with h5py.File("detector.h5", "r+") as file:
        file["data"][0, 0, 0] += 1
    assert status("master.h5", **options) == "stale"


def before_next(monkeypatch, owner, name, event):
    """Let `event` happen just before the next call of a function."""
    function = getattr(owner, name)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(owner, name, function)
        event()
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize(
    ("seed", "force", "expected", "kept"),
    [(1, False, "stale", 1), (0, False, "skipped", 0), (1, True, "done", 0)],
)
def test_another_batch_finishes_first(make_scan, monkeypatch, seed, force, expected, kept):
    make_scan("scan.h5")
    before_next(monkeypatch, drafts, "publish", lambda: status("scan.h5", seed=seed))
    assert status("scan.h5", force=force) == expected
    assert pl.load("out.h5").seed == kept
    assert {file.name for file in Path().iterdir()} == {"scan.h5", "out.h5"}


def test_another_batch_clears_the_drafts(make_scan, monkeypatch):
    def clear():
        with drafts.cleared([Path("out.h5")]):
            pass

    make_scan("scan.h5")
    before_next(monkeypatch, drafts, "publish", clear)
    assert [status("scan.h5"), status("scan.h5")] == ["done", "skipped"]


def test_force_spares_a_file_that_appears_during_the_work(make_scan, monkeypatch):
    make_scan("scan.h5")
    before_next(monkeypatch, Job, "run", lambda: Path("out.h5").write_text("raw data"))
    assert status("scan.h5", force=True) == "failed"
    assert Path("out.h5").read_text() == "raw data"


def test_not_even_force_replaces_what_is_no_result(make_scan):
    make_scan("scan.h5")
    for content in (b"mine", Path("scan.h5").read_bytes()):
        Path("out.h5").write_bytes(content)
        assert status("scan.h5", force=True) == "failed"
        assert Path("out.h5").read_bytes() == content
