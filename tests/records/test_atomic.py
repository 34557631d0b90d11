import os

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


def test_read_only_folder_is_refused(tmp_path):
    folder = tmp_path / "locked"
    folder.mkdir(mode=0o500)
    if os.access(folder, os.W_OK):
        pytest.skip("permissions do not bind this user")
    with pytest.raises(InputError, match="Cannot write"):
        check_output(folder / "out.h5", overwrite=True)
