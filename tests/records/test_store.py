from dataclasses import dataclass, field

import h5py
import numpy as np
import pytest

import phaseless as pl
from phaseless import __version__
from phaseless.errors import InputError
from phaseless.records import Result, Saveable, read, storable


@storable
@dataclass(frozen=True)
class Box(Saveable):
    content: object
    kind: str = "plain"
    derived: int = field(init=False, default=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "record.h5"


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 3, 0.1, 1j, "", "0.32 µm", (), [1, "a", None], tuple(range(12))),
        {"z": 1, "kind": (2.0, False)},
        (Box(1), Box(Box(None), kind="nested")),
    ],
    ids=repr,
)
def test_values_come_back_with_their_types(path, value):
    Box(value).save(path)
    assert repr(read(path)) == repr(Box(value))


@pytest.mark.parametrize("dtype", [bool, np.uint16, np.float64, np.complex64])
@pytest.mark.parametrize("shape", [(0,), (1,), (2, 3, 5)])
def test_arrays_are_lossless(path, dtype, shape):
    array = np.random.default_rng(0).uniform(0, 100, shape).astype(dtype)
    Box(array).save(path)
    np.testing.assert_array_equal(read(path).content, array, strict=True)


def test_result_is_plain_hdf5(path):
    values = np.array([[2j, -3]], np.complex64)
    Result(values, "gs", Box(5), None, None, history={"change": np.ones(2)}).save(path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["field"], values)
        assert file["settings/content"][()] == 5
        assert dict(file.attrs) == {
            "format": "phaseless",
            "format_version": 1,
            "package_version": __version__,
            "kind": "Result",
        }
    result = read(path)
    np.testing.assert_allclose(result.amplitude, [[2, 3]])
    np.testing.assert_allclose(result.phase, [[np.pi / 2, np.pi]], rtol=1e-6)
    assert repr(result) == "Result(method='gs', shape=(1, 2), trusted=False)"


def test_own_optics_leave_only_their_name_in_a_result(path):
    class Pinhole:
        pass

    Result(np.ones((3, 4)), "gs", None, None, Pinhole()).save(path)
    assert read(path).optics is None
    with h5py.File(path) as file:
        assert file["optics"].attrs["type"] == "Pinhole"


@pytest.mark.parametrize(
    "value", [{1, 2}, len, np.array([None]), np.ma.masked_less([1, 2], 2), {"a/b": 1}, {1: 1}]
)
def test_what_cannot_be_stored_is_refused(path, value):
    with pytest.raises(InputError, match=r"Cannot save .*content"):
        Box([1, Box(value)]).save(path)
    assert not any(path.parent.iterdir())


def test_fields_may_be_added_later(path):
    Box(1, kind="special").save(path)
    with h5py.File(path, "r+") as file:
        file.move("kind", "from_the_future")
    assert read(path) == Box(1)


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("format_version", 2, "format version 2"),
        ("format", "nexus", "not a scan, result or prior"),
        ("kind", "Hologram", "holds a Hologram"),
    ],
)
def test_newer_and_foreign_files_are_refused(path, attribute, value, cause):
    Box(1).save(path)
    with h5py.File(path, "r+") as file:
        file.attrs[attribute] = value
    with pytest.raises(InputError, match=cause):
        read(path)


def test_missing_and_truncated_files_are_refused(path):
    with pytest.raises(InputError, match="does not exist"):
        read(path)
    Box(np.ones(1000)).save(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        read(path)


def test_save_guards_its_path(path):
    with pytest.raises(InputError, match="must end in"):
        Box(1).save(path.with_suffix(".npz"))
    Box(1).save(path)
    with pytest.raises(InputError, match="already exists"):
        Box(2).save(path)
    Box(3).save(path, overwrite=True)
    assert read(path) == Box(3)


def test_settings_that_are_now_refused_still_open_but_do_not_run(tmp_path):
    optics = pl.CodedDiffraction(pl.random_masks(4, (8, 8)), centered=False)
    pl.Result(np.ones((8, 8)), "gs-f", pl.GSF(), None, optics).save(tmp_path / "old.h5")
    with h5py.File(tmp_path / "old.h5", "r+") as file:
        file["settings/data_weight"][()] = 0.0
    settings = pl.load(tmp_path / "old.h5").settings
    assert settings.data_weight == 0
    with pytest.raises(ValueError, match="data_weight"):
        pl.reconstruct(np.ones((4, 8, 8)), optics, settings)
