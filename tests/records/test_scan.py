"""A scan is saved whole, whichever library holds its arrays."""

import dask.array
import h5py
import numpy as np
import pytest

import phaseless as pl

FRAMES = np.arange(24, dtype=np.uint16).reshape(2, 3, 4)
MASKS = pl.random_masks(2, (3, 4))
GOOD = FRAMES[0] != 5


class Labelled:
    """Offers only NumPy's protocol, as the arrays of xarray and Zarr do."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def in_hdf5(values):
    file = h5py.File(str(id(values)), "w", driver="core", backing_store=False)
    return file.create_dataset("values", data=values)


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(*arguments, **options):
        pl.Scan(*arguments, **options).save(tmp_path / "scan.h5")
        return pl.load(tmp_path / "scan.h5")

    return reloaded


@pytest.mark.parametrize("kind", [Labelled, in_hdf5, dask.array.from_array, list, np.ma.array])
def test_every_array_comes_back(reloaded, kind):
    optics = pl.CodedDiffraction(kind(MASKS))
    scan = reloaded(kind(FRAMES), optics, valid=kind(GOOD), truth=kind(MASKS[0]))
    np.testing.assert_array_equal(scan.intensities, FRAMES, strict=True)
    np.testing.assert_array_equal(scan.valid, GOOD, strict=True)
    np.testing.assert_array_equal(scan.truth, MASKS[0], strict=True)
    np.testing.assert_array_equal(scan.optics.masks, MASKS)


@pytest.mark.parametrize("kind", [np.ma.array, list, dask.array.from_array, Labelled])
def test_masked_pixels_join_those_that_are_not_valid(reloaded, kind):
    frames = kind(np.ma.masked_greater(FRAMES, 21))
    scan = reloaded(frames, None, valid=np.ma.array(GOOD, mask=FRAMES[0] == 0))
    assert FRAMES[~scan.valid].tolist() == [0, 5, 12, 17, 22, 23]
    np.testing.assert_array_equal(scan.intensities, FRAMES)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("intensities", iter(FRAMES)),
        ("intensities", [FRAMES[0], FRAMES[1, 1:]]),
        ("intensities", np.broadcast_to(0.0, (1 << 32,))),
        ("truth", np.ma.masked_equal(FRAMES[0], 1)),
        ("optics", object()),
        ("noise", object()),
    ],
    ids=["iterator", "ragged", "too large to open", "masked truth", "own optics", "own noise"],
)
def test_a_part_that_would_be_lost_is_named(reloaded, tmp_path, name, value):
    with pytest.raises(pl.InputError, match=f"`{name}`"):
        reloaded(**{"intensities": FRAMES, "optics": None, name: value})
    assert not any(tmp_path.iterdir())


def test_a_file_without_frames_says_so(tmp_path):
    pl.Scan(FRAMES, None).save(path := tmp_path / "scan.h5")
    with h5py.File(path, "r+") as file:
        del file["intensities"]
        file["intensities"] = h5py.Empty("f")
    with pytest.raises(pl.InputError, match="no frames"):
        pl.load(path)
