import errno
import os
import signal
import sys
from pathlib import Path

import pytest

from phaseless.errors import InputError
from phaseless.records import check_output, replacing


def test_file_appears_only_at_the_end_with_ordinary_permissions(tmp_path):
    path, ordinary = tmp_path / "out.tif", tmp_path / "ordinary"
    ordinary.touch()
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert (temporary.parent, temporary.suffix) == (tmp_path, ".tif")
        assert not path.exists()
    assert path.read_text() == "new"
    assert path.stat().st_mode == ordinary.stat().st_mode
    assert set(tmp_path.iterdir()) == {path, ordinary}


@pytest.mark.parametrize(("error", "seen"), [(OSError, ValueError), (KeyboardInterrupt,) * 2])
def test_interrupted_write_keeps_the_old_file(tmp_path, error, seen):
    path = tmp_path / "out.h5"
    path.write_text("old")

    def write():
        with replacing(path, overwrite=True) as temporary:
            temporary.write_text("half")
            raise error

    with pytest.raises(seen):
        write()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("old.h5", "already exists"),
        (".", "is a folder"),
        ("missing/out.h5", "does not exist"),
        ("x" * 300, "Cannot write"),
    ],
    ids=["exists", "folder", "no folder", "long name"],
)
def test_bad_outputs_are_refused(tmp_path, name, cause):
    (tmp_path / "old.h5").touch()
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, overwrite=False)


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_during_the_write_is_kept(tmp_path, monkeypatch, has_links):
    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    def write(name, meanwhile):
        with replacing(tmp_path / name) as temporary:
            temporary.write_text("ours")
            meanwhile()

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", no_links)
    write("free", lambda: None)
    with pytest.raises(InputError, match="already exists"):
        write("taken", lambda: (tmp_path / "taken").write_text("theirs"))
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"free": "ours", "taken": "theirs"}


@pytest.mark.skipif(sys.platform == "win32", reason="a process is ended there without a signal")
def test_termination_removes_the_draft_before_it_takes_its_course(tmp_path, monkeypatch):
    def write():
        with replacing(tmp_path / "out.h5") as temporary:
            temporary.write_text("half")
            signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)

    def end(number):
        ends.append((number, signal.getsignal(number), list(tmp_path.iterdir())))

    ends = []
    monkeypatch.setattr(signal, "raise_signal", end)
    with pytest.raises(SystemExit):
        write()
    assert ends == [(signal.SIGTERM, signal.SIG_DFL, [])]


def test_a_programs_own_handler_stays(tmp_path):
    before = signal.signal(signal.SIGTERM, print)
    try:
        with replacing(tmp_path / "out.h5") as temporary:
            temporary.touch()
        assert signal.getsignal(signal.SIGTERM) is print
    finally:
        signal.signal(signal.SIGTERM, before)


def test_read_only_folder_is_refused(tmp_path):
    folder = tmp_path / "locked"
    folder.mkdir(mode=0o500)
    if os.access(folder, os.W_OK):
        pytest.skip("permissions do not bind this user")
    with pytest.raises(InputError, match="Cannot write"):
        check_output(folder / "out.h5", overwrite=True)
