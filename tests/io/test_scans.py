import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import phaseless as pl
from phaseless.io import read_scan


def arrays(shape):
    rng = np.random.default_rng(0)
    return {
        "intensities": rng.poisson(3, shape),
        "masks": pl.random_masks(shape[0], shape[1:]),
        "valid": rng.random(shape) > 0.1,
    }


def save(path, stacks, axis=0, **others):
    contents = {name: np.moveaxis(stack, 0, axis) for name, stack in stacks.items()} | others
    if path.suffix == ".mat":
        scipy.io.savemat(path, contents)
    else:
        np.savez(path, **contents)
    return path


def assert_same(scan, stacks):
    np.testing.assert_array_equal(scan.intensities, stacks["intensities"], strict=True)
    np.testing.assert_array_equal(scan.optics.masks, stacks["masks"])
    np.testing.assert_array_equal(scan.valid, stacks["valid"])


@pytest.mark.parametrize("shape", [(4, 9, 9), (4, 7, 9), (9, 9, 9), (20, 9, 9)])
@pytest.mark.parametrize(("name", "axis"), [("a.npz", 0), ("a.mat", 2)])
def test_each_format_has_its_habit(tmp_path, shape, name, axis):
    notes = []
    scan = read_scan(save(tmp_path / name, arrays(shape), axis), report=notes.append)
    assert_same(scan, arrays(shape))
    assert ("last" if axis else "first") in notes[-1]


@pytest.mark.parametrize(("name", "axis"), [("a.npz", 2), ("a.mat", 0)])
def test_square_frames_overrule_the_habit(tmp_path, name, axis):
    assert_same(read_scan(save(tmp_path / name, arrays((4, 9, 9)), axis)), arrays((4, 9, 9)))


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("shape", [(12, 77, 93), (24, 16, 16), (100, 32, 32)])
def test_the_shape_tells_the_frame_axis(tmp_path, name, shape, axis):
    notes = []
    scan = read_scan(save(tmp_path / name, arrays(shape), axis), report=notes.append)
    assert_same(scan, arrays(shape))
    assert ("last" if axis else "first") in notes[-1]


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [("a.npz", (12, 12, 100), 0), ("a.mat", (12, 100, 12), 2), ("a.npz", (200, 32, 48), 0)],
)
def test_a_sensible_habit_is_kept(tmp_path, name, shape, axis):
    assert_same(read_scan(save(tmp_path / name, arrays(shape), axis)), arrays(shape))


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [("a.npz", (7, 7, 9), 0), ("a.mat", (7, 9, 7), 2), ("a.npz", (17, 19, 4), 0)],
)
def test_an_option_or_an_image_overrules_the_shape(tmp_path, name, shape, axis):
    stacks = arrays(shape)
    path = save(tmp_path / name, stacks, axis)
    assert_same(read_scan(path, frame_axis=axis), stacks)
    assert_same(read_scan(save(path, stacks, axis, truth=np.ones(shape[1:]))), stacks)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_frame_axis_applies_to_every_stack(tmp_path, axis):
    stacks = arrays((6, 6, 6))
    assert_same(read_scan(save(tmp_path / "a.npz", stacks, axis), frame_axis=axis), stacks)


@pytest.mark.parametrize(
    ("shape", "axis"), [((4, 7, 9), 0), ((4, 7, 9), 2), ((6, 6, 6), 0), ((7, 7, 9), 0)]
)
def test_stacks_may_come_from_different_programs(tmp_path, shape, axis):
    stacks = arrays(shape)
    np.save(tmp_path / "frames.npy", np.moveaxis(stacks["intensities"], 0, axis))
    other = save(tmp_path / "b.mat", stacks, 2 - axis)
    assert_same(read_scan(tmp_path / "frames.npy", masks=other, valid=other), stacks)


def test_a_single_frame_keeps_its_axis(tmp_path):
    scan = read_scan(save(tmp_path / "a.mat", arrays((1, 7, 9)), 2))
    assert scan.intensities.shape == scan.optics.frames_shape == (1, 7, 9)


def test_masks_come_from_the_group_of_the_frames(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for group, count in [("run1", 3), ("run2", 4)]:
            for name, stack in arrays((count, 7, 9)).items():
                file[f"{group}/{name}"] = stack
    assert_same(read_scan(f"{tmp_path}/a.h5:/run2/intensities"), arrays((4, 7, 9)))
    with pytest.raises(pl.InputError, match="unclear"):
        read_scan(tmp_path / "a.h5")


def test_options_override_a_scan_file(tmp_path):
    stacks = arrays((7, 7, 9))
    optics = pl.CodedDiffraction(stacks["masks"].conj(), centered=True)
    pl.Scan(stacks["intensities"], optics, noise=pl.Poisson(2.0)).save(tmp_path / "scan.h5")
    assert read_scan(tmp_path / "scan.h5").optics.centered
    other = save(tmp_path / "a.npz", stacks)
    scan = read_scan(tmp_path / "scan.h5", masks=other, valid=other, centered=False)
    assert_same(scan, stacks)
    assert (scan.optics.centered, scan.noise) == (False, pl.Poisson(2.0))


@pytest.mark.parametrize("valid", [np.ones((9, 7)), np.full((7, 9), np.nan), np.eye(7, 9) + 1])
def test_valid_must_be_yes_or_no_for_each_pixel(tmp_path, valid):
    np.save(tmp_path / "valid.npy", valid)
    with pytest.raises(pl.InputError, match="valid pixels"):
        read_scan(save(tmp_path / "a.npz", arrays((4, 7, 9))), valid=tmp_path / "valid.npy")


@pytest.mark.parametrize("name", ["frames.npy", "scan.h5"])
def test_valid_may_lie_in_the_masks_file(tmp_path, name):
    stacks, notes = arrays((4, 7, 9)), []
    np.save(tmp_path / "frames.npy", stacks["intensities"])
    pl.Scan(stacks["intensities"], pl.CodedDiffraction(stacks["masks"])).save(tmp_path / "scan.h5")
    setup = save(tmp_path / "setup.npz", {}, masks=stacks["masks"], valid=stacks["valid"])
    assert_same(read_scan(tmp_path / name, masks=setup, report=notes.append), stacks)
    assert any("setup.npz:valid" in note for note in notes)


def test_two_valid_arrays_must_agree(tmp_path):
    stacks = arrays((4, 7, 9))
    frames = save(tmp_path / "a.npz", stacks)
    assert_same(read_scan(frames, masks=save(tmp_path / "b.mat", stacks, 2)), stacks)
    other = save(tmp_path / "b.npz", stacks, valid=~stacks["valid"])
    with pytest.raises(pl.InputError, match=r"`valid=\S+a.npz:valid'` or `valid=\S+b.npz:valid'`"):
        read_scan(frames, masks=other)
    assert_same(read_scan(frames, masks=other, valid=frames), stacks)


@pytest.mark.parametrize("masks", [None, "g.h5", "g.h5:entry/setup/masks"])
def test_the_setup_may_have_a_group_of_its_own(tmp_path, masks):
    stacks = arrays((4, 7, 9))
    with h5py.File(tmp_path / "g.h5", "w") as file:
        file["entry/data/frames"] = stacks["intensities"]
        file["entry/setup/masks"], file["entry/setup/valid"] = stacks["masks"], stacks["valid"]
    scan = read_scan(tmp_path / "g.h5:entry/data/frames", masks=masks and tmp_path / masks)
    assert_same(scan, stacks)


def test_another_run_lends_nothing_unasked(tmp_path):
    stacks, path = arrays((4, 7, 9)), tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["run2/intensities"] = stacks["intensities"]
        for name, stack in stacks.items():
            file[f"run1/{name}"] = stack
    with pytest.raises(pl.InputError, match="`masks="):
        read_scan(f"{path}:run2/intensities")
    assert read_scan(f"{path}:run2/intensities", masks=path).valid is None


def test_valid_may_be_sparse(tmp_path):
    valid = np.eye(7, 9) == 0
    path = save(tmp_path / "a.mat", arrays((4, 7, 9)), 2, valid=scipy.sparse.csc_matrix(valid))
    np.testing.assert_array_equal(read_scan(path).valid, valid)


@pytest.mark.parametrize("name", ["a.npz", "scan.h5"])
def test_a_truth_with_nan_is_not_used(tmp_path, name):
    stacks, notes = arrays((4, 7, 9)), []
    truth = np.where(np.eye(7, 9), np.nan, 1j)
    save(tmp_path / "a.npz", stacks, truth=truth)
    optics = pl.CodedDiffraction(stacks["masks"])
    pl.Scan(stacks["intensities"], optics, truth=truth).save(tmp_path / "scan.h5")
    assert read_scan(tmp_path / name, report=notes.append).truth is None
    assert "NaN" in notes[-1]
