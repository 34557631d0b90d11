"""Bad items, killed runs and workers, and full disks. Clusters listen on loopback only."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
from distributed import WorkerPlugin

import phaseless as pl
from phaseless.batching.calibration import JobSeries
from phaseless.batching.cluster import local_cluster
from phaseless.series.files import reconstruct_files

GEOMETRY = pl.io.Geometry([0.05], 6e-11, 1e-6)
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")


def finished():
    return list(Path().glob(".partial-out.h5.items/*/*.item"))


@pytest.fixture
def solved(monkeypatch):
    """The jobs that this process reconstructs."""
    jobs, original = [], JobSeries.run
    monkeypatch.setattr(JobSeries, "run", lambda self, job: jobs.append(job) or original(self, job))
    return jobs


def test_bad_items_do_not_stop_the_rest(run, holograms, phases, stored):
    Path("in").mkdir()
    for number, frame in enumerate(holograms):
        np.save(f"in/f{number}.npy", frame)
    Path("in/f0.npy").write_bytes(Path("in/f0.npy").read_bytes()[:300])
    np.save("in/f2.npy", holograms[2, :30])
    np.save("in/f4.npy", np.where(np.eye(40, 48), np.nan, holograms[4]))
    done = run("in -o out.h5")
    assert done.status == 3
    assert stored("out.h5", "trusted").tolist() == [False, True] * 3
    assert not stored("out.h5")[::2].any()
    assert np.ptp(stored("out.h5")[1::2] - phases[1::2], axis=(1, 2)).max() < 0.01
    for line in (
        "f0.npy: Cannot read",
        "f2.npy: Its frames are 30x48",
        "f4.npy: The frames hold NaN",
    ):
        assert line in done.out


def test_bad_settings_end_the_run_and_leave_nothing(run, holograms):
    np.save("a.npy", holograms), np.save("dark.npy", 0 * holograms)
    for line, message in {
        "a.npy --material phase": "needs the object's δ/β",
        "a.npy --distances 1mm,2mm": "distances for the frames",
        "a.npy --flat mean": "flats of its own",
        "a.npy --flat lost.tif": "does not exist",
        "a.npy --workers 2 --scheduler x": "not with --scheduler",
        "dark.npy": "No item could be reconstructed",
    }.items():
        done = run(f"{line} -o out.h5")
        assert (done.status, message in done.err) == (2, True), done.err
    assert {path.name for path in Path().iterdir()} == {"a.npy", "dark.npy"}


def test_a_killed_run_resumes(run, holograms, phases, stored, solved):
    np.save("a.npy", holograms)
    script = f"""
import os, signal
from phaseless.io import Geometry
from phaseless.series.files import reconstruct_files
from phaseless.series.parts import Parts
write = Parts.write
Parts.write = lambda *a: os.kill(os.getpid(), signal.SIGKILL) if a[1] == 4 else write(*a)
reconstruct_files("a.npy", "out.h5", "paganin", material=100, geometry={GEOMETRY!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert (len(finished()), Path("out.h5").exists()) == (4, False)
    shutil.copytree(".partial-out.h5.items", ".partial-other.h5.items")

    refused = run("a.npy -o out.h5 --material 200")
    assert (refused.status, "4 finished items of a run with other settings" in refused.err) == (
        2,
        True,
    )
    assert "Resuming: 4 of 6 items" in run("a.npy -o out.h5").out
    assert len(solved) == 3  # the first one again, for its calibration
    np.testing.assert_allclose(stored("out.h5"), phases, atol=1e-3)
    assert not Path(".partial-out.h5.items").exists()

    # An item that has changed is made again, and so is one whose file was cut short.
    np.save("a.npy", holograms[[0, 5, 2, 3, 4, 5]])
    os.truncate(next(Path().glob(".partial-other.h5.items/*/2.item")), 2000)
    assert "Resuming: 2 of 6 items" in run("a.npy -o other.h5").out
    np.testing.assert_allclose(stored("other.h5"), phases[[0, 5, 2, 3, 4, 5]], atol=1e-3)


def test_a_full_disk_loses_no_finished_item(run, holograms, phases, stored, solved, monkeypatch):
    import resource

    np.save("a.npy", holograms)
    limits, original = resource.getrlimit(resource.RLIMIT_FSIZE), JobSeries.run

    def filling(self, job):
        result = original(self, job)
        if len(solved) == 4:  # the system refuses to write more, as on a full disk
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
        return result

    with monkeypatch.context() as patch:
        patch.setattr(JobSeries, "run", filling)
        try:
            with pytest.raises(pl.InputError, match="Finished items are kept"):
                reconstruct_files("a.npy", "out.h5", "paganin", material=100, geometry=GEOMETRY)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(finished()) == 3

    with monkeypatch.context() as patch:  # there is room for the items, but not for their stack
        usage = shutil.disk_usage(".")._replace(free=10_000)
        patch.setattr(shutil, "disk_usage", lambda _: usage)
        done = run("a.npy -o out.h5")
    assert (done.status, "Finished items are kept" in done.err) == (2, True)
    assert (len(finished()), Path("out.h5").exists()) == (6, False)

    solved.clear()
    assert run("a.npy -o out.h5").status == 0
    assert not solved
    np.testing.assert_allclose(stored("out.h5"), phases, atol=1e-3)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2, threads=1, report=print) as client:
        yield client


def test_a_killed_worker_loses_no_item(client, run, holograms, phases, stored):
    np.save("a.npy", np.tile(holograms, (20, 1, 1)))
    victim = psutil.Process(min(client.run(os.getpid).values()))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, f"a.npy -o out.h5 --scheduler {client.scheduler.address}")
        while len(finished()) < 10 and not running.done():
            time.sleep(0.002)
        victim.kill()
        assert running.result().status == 0
    np.testing.assert_allclose(stored("out.h5"), np.tile(phases, (20, 1, 1)), atol=1e-3)


def test_a_batch_shares_a_calibration(client, run, holograms, optics, phases):
    from dataclasses import replace

    for number in range(3):
        own = replace(optics, distances=[0.05 if number < 2 else 0.06])
        pl.Scan(holograms[number, None], own).save(f"s{number}.h5")
    pl.Scan(0 * holograms[:1], optics).save("blank.h5")
    options = {"material": 100, "scheduler": client.scheduler.address}

    def batch(teacher):
        scans = ["s1.h5", "s2.h5", "blank.h5"]
        return pl.batch(scans, "out", "paganin", calibration_from=teacher, **options)

    same, other, blank = batch("s0.h5")
    assert (same.status, other.status, blank.status) == ("done", "failed", "failed")
    assert "other optics" in other.reason
    np.testing.assert_allclose(pl.load(same.output).phase, phases[1], atol=1e-3)
    assert batch("s0.h5")[0].status == "skipped"
    assert batch("s1.h5")[0].status == "stale"
    with pytest.raises(pl.InputError, match="Cannot take a calibration from"):
        batch("blank.h5")


def test_an_item_that_kills_its_workers_fails_alone(run, holograms, stored):
    class Fatal(WorkerPlugin):
        def setup(self, worker):
            from phaseless.series.parts import Parts

            write = Parts.write
            Parts.write = lambda *given: os._exit(1) if given[1] == 4 else write(*given)

    np.save("a.npy", holograms)
    at_once = dask.config.set({"distributed.scheduler.allowed-failures": 0})
    with at_once, local_cluster(1, threads=1, report=print) as client:
        client.register_plugin(Fatal())
        done = run(f"a.npy -o out.h5 --scheduler {client.scheduler.address}")
    assert "item 4: Its workers died" in done.out
    assert np.flatnonzero(~stored("out.h5", "trusted")).tolist() == [4]
