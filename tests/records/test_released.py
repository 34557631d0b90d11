"""Files that a released version wrote open whole, and still serve. See format-1/write.py."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import phaseless as pl

FOLDER = Path(__file__).parent / "format-1"
OPTICS = ["coded", "near-field", "ptychography", "matrix"]
METHODS = ["dlpr", "dolphin", "spar", "gs", "gs-f", "hio", "wf", "twf"]
NAMES = [
    *(f"scan-{name}" for name in OPTICS),
    *(f"result-{name}" for name in OPTICS + METHODS),
    "prior-dictionary",
    "prior-mixtures",
]


def load(name):
    return pl.load(FOLDER / f"{name}.h5")


def assert_holds_file(record, path):
    with h5py.File(path, "r") as file:
        assert_holds_group(record, file)


def assert_holds_group(value, group):
    """The file leads the walk, because the reader skips whatever its classes do not name."""
    kind = group.attrs["kind"]
    assert type(value).__name__ == kind, f"{group.name} is no longer a {kind}"
    if kind in ("dict", "tuple", "list"):
        assert len(value) == len(group), f"{group.name} has another length"
    for name, node in group.items():
        if kind in ("tuple", "list"):
            member = value[int(name)]
        elif kind == "dict":
            member = value[name]
        else:
            assert hasattr(value, name), f"{node.name} is lost"
            member = getattr(value, name)
        check = assert_holds_group if isinstance(node, h5py.Group) else assert_holds_dataset
        check(member, node)


def assert_holds_dataset(value, dataset):
    changed = f"{dataset.name} has changed"
    if dataset.shape is None:
        assert value is None, changed
    elif h5py.check_string_dtype(dataset.dtype):
        assert value == dataset.asstr()[()], changed
    else:
        # A scalar comes back as Python's own, and so without its precision.
        stored = dataset[()] if dataset.ndim else dataset[()].item()
        np.testing.assert_array_equal(value, stored, err_msg=changed, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_every_stored_value_is_loaded(name):
    assert_holds_file(load(name), FOLDER / f"{name}.h5")


@pytest.mark.parametrize("name", NAMES)
def test_saving_again_loses_nothing(name, tmp_path):
    load(name).save(tmp_path / "again.h5")
    assert_holds_file(pl.load(tmp_path / "again.h5"), FOLDER / f"{name}.h5")


def test_the_walk_notices_a_field_that_is_not_read(tmp_path):
    path = shutil.copyfile(FOLDER / "result-gs.h5", tmp_path / "renamed.h5")
    with h5py.File(path, "r+") as file:
        file.move("settings/iterations", "settings/former_name")
    with pytest.raises(AssertionError, match="/settings/former_name is lost"):
        assert_holds_file(pl.load(path), path)


@pytest.mark.parametrize("name", OPTICS)
def test_stored_optics_still_explain_their_frames(name):
    """A change of sign, shift or scale in the optics would give old scans another meaning."""
    scan = load(f"scan-{name}")
    misfit = pl.simulate(scan.truth, scan.optics) - scan.intensities
    assert np.linalg.norm(misfit) < 0.1 * np.linalg.norm(scan.intensities)


def error_of(scan, method, **options):
    """Relative to the truth's own variation, so that a flat field scores 1."""
    is_real = not np.iscomplexobj(scan.truth)
    field = pl.reconstruct(
        scan.intensities,
        scan.optics,
        method,
        noise=scan.noise,
        valid=scan.valid,
        bounds=(0, 1) if is_real else None,
        **options,
    ).field
    error = (field if is_real else pl.metrics.align(field, scan.truth)) - scan.truth
    return np.linalg.norm(error) / np.linalg.norm(scan.truth - scan.truth.mean())


@pytest.mark.parametrize("name", OPTICS)
def test_a_stored_scan_reconstructs_with_stored_settings(name):
    assert error_of(load(f"scan-{name}"), load(f"result-{name}").settings) < 0.5


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("prior-mixtures", "result-coded"),
        ("prior-dictionary", "result-dlpr"),
        ("result-coded", "result-coded"),
        ("result-dlpr", "result-dlpr"),
    ],
)
def test_a_stored_prior_still_serves(source, result):
    record = load(source)
    prior = record.prior if isinstance(record, pl.Result) else record
    assert error_of(load("scan-coded"), load(result).settings, prior=prior) < 0.5
