import h5py
import numpy as np
import pytest

import phaseless as pl


def fields(frames, optics, **keywords):
    results = pl.reconstruct_series(frames, optics, "paganin", material=100, **keywords)
    return np.array([result.field for result in results])


def test_any_iterable_gives_the_same_results(holograms, optics, tmp_path):
    expected = fields(holograms, optics)
    assert expected.shape == holograms.shape
    assert np.all(np.diff(np.angle(expected)[:, 20].argmin(axis=1)) > 0)
    with h5py.File(tmp_path / "series.h5", "w") as file:
        stored = file.create_dataset("frames", data=holograms)
        for frames in (stored, holograms[:, None], list(holograms), iter(holograms)):
            np.testing.assert_array_equal(fields(frames, optics, progress=True), expected)


def test_items_are_read_one_at_a_time(holograms, optics):
    items = iter(holograms)
    results = pl.reconstruct_series(items, optics, "paganin", material=100)
    next(results), next(results)
    assert len(list(items)) == len(holograms) - 2


def test_a_blank_item_does_not_stop_the_rest(holograms, optics):
    frames = holograms[:3] * np.array([1, 0, 1])[:, None, None]
    _, blank, last = pl.reconstruct_series(frames, optics, "paganin", material=100)
    assert not blank.trusted
    assert "no light" in blank.doubts[0]
    assert last.field.all()


def test_no_items_give_no_results(optics):
    assert not list(pl.reconstruct_series([], optics))


def test_bad_settings_raise_at_the_call(holograms, optics):
    with pytest.raises(pl.InputError, match="paganim"):
        pl.reconstruct_series(holograms, optics, "paganim")
    with pytest.raises(pl.InputError, match="δ/β"):
        pl.reconstruct_series(holograms, optics, "paganin")
    with pytest.raises(TypeError, match="materiel"):
        pl.reconstruct_series(holograms, optics, materiel=100)
    with pytest.raises(pl.InputError, match="first axis of a series"):
        pl.reconstruct_series(holograms[0], optics)
