"""Containers, read-only installs, full disks and machines whose BLAS cannot be seen."""

import subprocess
import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import phaseless as pl
from phaseless.backend import devices, kernel, threads
from phaseless.cli import main
from phaseless.records import replacing


def test_a_kernel_runs_with_nowhere_to_keep_its_code(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernel(lambda number: number + 1)(1) == 2


def test_a_kernel_is_plain_python_while_numba_is_switched_off(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert kernel(lambda words: " ".join(map(repr, words)))({1}) == "1"


@pytest.mark.parametrize(
    ("limit", "statistics", "name"),
    [
        ("memory.max", "memory.stat", "anon"),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
    ],
)
def test_a_containers_limit(limit, statistics, name, tmp_path):
    (tmp_path / "memory").mkdir()
    (tmp_path / statistics).write_text(f"file 700\n{name} 100\n")
    (tmp_path / limit).write_text("1000\n")
    assert list(devices._free_in_control_groups(tmp_path)) == [900]
    (tmp_path / limit).write_text("max\n")
    assert not list(devices._free_in_control_groups(tmp_path))


@pytest.mark.parametrize(
    ("line", "top", "limit", "none", "prefix"),
    [
        ("0::/slurm/job/step", "", "memory.max", "max", "anon 100\nshmem"),
        (
            "7:cpu:/elsewhere\n4:blkio,memory:/slurm/job/step",
            "memory",
            "memory.limit_in_bytes",
            str(2**63),
            "total_rss 100\ntotal_shmem",
        ),
    ],
    ids=["version 2", "version 1"],
)
@pytest.mark.parametrize("limited", ["slurm", "slurm/job", "slurm/job/step"])
def test_a_limit_anywhere_above_the_process(line, top, limit, none, prefix, limited, tmp_path):
    (tmp_path / "membership").write_text(line)
    for group in ("slurm", "slurm/job", "slurm/job/step", "slurm/other"):
        (folder := tmp_path / top / group).mkdir(parents=True)
        (folder / limit).write_text({limited: "1000", "slurm/other": "200"}.get(group, none))
        (folder / "memory.stat").write_text(f"file 700\n{prefix} 30\n")
    assert min(devices._free_in_control_groups(tmp_path, tmp_path / "membership")) == 870


def test_running_out_of_memory_is_one_message(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("phaseless.jobs.read_object", lambda *_, **__: np.empty(1 << 55))
    with pytest.raises(SystemExit, match="2"):
        main(["simulate", "signal1", "-o", str(tmp_path / "scan.h5")])
    assert capsys.readouterr().err.startswith("Error: Out of memory.")


def test_the_thread_limit_holds_without_blas(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: SimpleNamespace(lib_controllers=[]))
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads.thread_count() == 3


def test_of_two_writers_to_a_new_path_one_is_refused(tmp_path):
    def write_twice():
        with replacing(tmp_path / "a") as first:
            first.write_text("first")
            with replacing(tmp_path / "a") as second:
                second.write_text("second")

    with pytest.raises(pl.InputError, match="exists"):
        write_twice()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["second"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_a_message_and_leaves_nothing(tmp_path):
    script = """
import resource, numpy, phaseless as pl
scan = pl.Scan(numpy.ones((2, 4, 4)), None)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
try:
    scan.save("scan.h5")
except pl.InputError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
    assert "Cannot write" in done.stdout
