"""Batches on real schedulers and worker processes, all on loopback."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import phaseless as pl
from phaseless.backend import thread_count
from phaseless.batching.cluster import local_cluster
from phaseless.cli import main


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "2")  # which the workers must not inherit
        with local_cluster(2, threads=1, report=print) as client:
            yield client


def test_everything_listens_on_loopback_only(client):
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    sockets = [s for process in (psutil.Process(), *workers) for s in process.net_connections()]
    hosts = [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN]
    assert len(hosts) >= 8  # the scheduler and its HTTP port; each worker's two, and its nanny
    assert set(hosts) == {"127.0.0.1"}


def test_a_bad_scan_and_a_killed_worker_spare_the_rest(client, make_scan):
    scans = {f"s{index}.h5": make_scan(f"in/s{index}.h5", index) for index in range(10)}
    Path("in/bad.h5").write_bytes(Path("in/s0.h5").read_bytes()[:2000])
    Path("out/.partial-bad.h5.d").mkdir(parents=True)  # as a kill in mid-write leaves it
    Path("out/.partial-bad.h5.d/bad.h5").write_text("half")
    victim = psutil.Process(min(client.run(os.getpid).values()))

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(pl.batch, "in", "out", "gs-f", scheduler=client.scheduler.address)
        while len(list(Path("out").glob("s*.h5"))) < 3 and not running.done():
            time.sleep(0.002)
        victim.kill()
        bad, *good = running.result()

    assert bad.status == "failed"
    assert "damaged" in bad.reason
    assert all(outcome.trusted for outcome in good)
    assert {path.name for path in Path("out").iterdir()} == set(scans)
    for name, scan in scans.items():
        single = pl.reconstruct(scan.intensities, scan.optics, "gs-f", noise=scan.noise)
        np.testing.assert_allclose(pl.load(f"out/{name}").field, single.field, atol=1e-4)


def test_the_command_names_trouble_and_sets_the_status(client, make_scan, capsys):
    def run(*arguments):
        cluster = ["--scheduler", client.scheduler.address]
        with pytest.raises(SystemExit) as stop:
            main(["batch", *arguments, "-o", "out", "--method", "gs-f", *cluster])
        return stop.value.code, capsys.readouterr().out

    make_scan("a/[red]scan.h5")
    make_scan("b/[red]scan.h5", wrong_masks=True)
    status, out = run("a", "b")
    assert status == 3
    assert "b/[red]scan.h5: not trusted." in out
    assert [pl.load(f"out/{folder}/[red]scan.h5").trusted for folder in "ab"] == [True, False]

    make_scan("b/[red]scan.h5")
    status, out = run("a", "b", "lost\x1b[2J.h5")
    assert status == 2
    assert "lost\\x1b[2J.h5: failed." in out
    assert "1 skipped, 1 stale, 1 failed." in out
    assert "--force redoes it" in out

    status, out = run("a", "b", "--force")
    assert status == 0
    assert "1 skipped, 1 done." in out


def test_a_prior_is_learned_once_and_shared(client, make_scan):
    make_scan("a.h5")
    make_scan("b.h5", seed=1)
    options = {"prior_from": "a.h5", "scheduler": client.scheduler.address}
    method = pl.DLPR(patch=4, atoms=16, iterations=4)
    (outcome,) = pl.batch("b.h5", "out", method, **options)
    learned = pl.load("out/prior-source.h5").prior
    np.testing.assert_allclose(pl.load(outcome.output).prior.atoms, learned.atoms, atol=1e-6)
    assert pl.batch("b.h5", "out", method, **options)[0].status == "skipped"
    again = {"prior": "out/prior-source.h5", "scheduler": options["scheduler"]}
    assert pl.batch("b.h5", "out", method, **again)[0].status == "skipped"
    with pytest.raises(pl.InputError, match="learns no prior"):
        pl.batch("b.h5", "other", "gs-f", **options)


def test_a_local_cluster_starts_and_leaves_nothing_behind(make_scan, monkeypatch):
    make_scan("a.h5")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    environment = dict(os.environ)
    (outcome,) = pl.batch(["a.h5"], "out", "gs-f")
    assert (outcome.status, outcome.trusted) == ("done", True)
    assert dict(os.environ) == environment


def test_a_local_worker_keeps_to_its_threads(client):
    assert set(client.run(thread_count).values()) == {1}


def test_a_local_worker_has_the_callers_allocator(client):
    name = "MALLOC_TRIM_THRESHOLD_"
    assert set(client.run(os.getenv, name).values()) == {os.getenv(name)} != {"65536"}


def test_dask_is_imported_late_and_named_when_missing(tmp_path):
    script = """
import sys
import phaseless as pl
from phaseless.cli import main
[getattr(pl, name) for name in pl.__all__]
assert not {"dask", "distributed"} & set(sys.modules)
sys.modules["dask"] = sys.modules["distributed"] = None
main(["batch", "a.h5", "-o", "out"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert done.returncode == 2
    assert b'pip install ".[cluster]"' in done.stderr
    assert not any(tmp_path.iterdir())
