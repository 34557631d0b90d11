"""The median, and a beam that drifts."""

import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage
from scipy.ndimage import gaussian_filter

import phaseless as pl
from phaseless.series.flats import FittedFlat, median_flat

ROWS, COLUMNS = np.indices((64, 80)) / 64 - np.array([0.5, 0.625])[:, None, None]
OBJECTS = {
    "ball": np.sqrt(np.maximum(0.1 - (COLUMNS - 0.1) ** 2 - ROWS**2, 0)),
    "rod": np.sqrt(np.maximum(0.2 - COLUMNS**2, 0)) * (1 + 0.3 * np.sin(9 * ROWS)),
    "no air": 0.3 * (1 + COLUMNS + np.sin(7 * ROWS) * np.cos(5 * COLUMNS)),
}


def beams(count, seed):
    down, across = 0.03 * np.random.default_rng(seed).normal(size=(2, count, 1, 1))
    stripes = 1 + 0.05 * np.sin(40 * (ROWS - down / 4))
    return 2e4 * stripes * np.exp(-2 * (ROWS - down) ** 2 - (COLUMNS - across) ** 2)


def counted(light):
    return np.random.default_rng(len(light)).poisson(light).astype(np.uint16)


@pytest.mark.parametrize(("name", "share"), [("ball", 0.1), ("rod", 0.1), ("no air", 1)])
def test_the_object_is_not_taken_for_beam(name, share):
    flats = counted(beams(20, seed=1))[:, None] + 100
    flats[3] = 100  # the shutter stayed closed
    fitted, errors = FittedFlat.of(flats.__getitem__, len(flats), 100), []
    valid = np.ones(ROWS.shape, bool)
    valid[20:30, :9] = False
    true = beams(8, seed=2)
    for beam, frame in zip(true, counted(true * np.exp(-OBJECTS[name])), strict=True):
        own = fitted.under(np.where(valid, frame + 100, np.nan), valid)
        errors.append(
            [gaussian_filter(np.log((one[0] - 100) / beam), 2).std() for one in (own, fitted.mean)]
        )
    fit, mean = np.linalg.norm(errors, axis=0)
    assert fit < share * mean


def test_a_steady_beam_has_no_components():
    for flats in (counted(beams(1, seed=1).repeat(12, axis=0)), np.ones((12, 20, 20)), beams(2, 1)):
        fitted = FittedFlat.of(flats[:, None].__getitem__, len(flats), None)
        assert fitted.components == 0
        np.testing.assert_allclose(fitted.mean[0], flats.mean(axis=0), rtol=1e-5)


def test_a_stack_of_flats_in_the_call():
    optics = pl.NearField([0.05], wavelength=6e-11, pixel_size=1e-6, shape=ROWS.shape)
    truth = np.exp(-OBJECTS["ball"] * (0.05 + 5j))
    frames, flats = counted(beams(3, seed=2) * pl.simulate(truth, optics)), counted(beams(20, 1))

    def error(flat):
        results = pl.reconstruct_series(frames, optics, "paganin", material=100, flat=flat)
        return np.mean([pl.metrics.phase_rmse(result.field, truth) for result in results])

    assert error(flats) < 0.3 * error(flats.mean(axis=0))


def test_the_median_reads_few_items_and_passes_over_bad_ones():
    background, asked = np.random.default_rng(0).uniform(50, 150, (8, 30)), []

    def item(number):
        asked.append(number)
        frame = background * (1 - number / 1e4)
        frame[:, number % 30] /= 2
        return [frame + 7, frame + 7, frame + 7, None, 0 * frame + 7, frame[:4]][len(asked) % 6]

    flat = median_flat(item, 5000, dark=7) - 7
    assert (len(asked), min(asked), max(asked)) == (100, 0, 4999)
    np.testing.assert_allclose(flat / flat.mean(), background / background.mean(), rtol=0.01)


def test_the_median_removes_dust(run, holograms, optics, phases, stored):
    dust = 1 - 0.3 * gaussian_filter(np.random.default_rng(1).random((40, 48)), 2)
    dusty = np.array([np.roll(holograms[0], (7 * t, 9 * t), (0, 1)) for t in range(12)]) * dust
    np.save("a.npy", dusty)
    run("a.npy -o out.h5 --flat median")
    assert np.std(stored("out.h5")[0] - phases[0]) < 0.05
    for frames in (dusty, iter(dusty)):
        first = next(pl.reconstruct_series(frames, optics, "paganin", material=100, flat="median"))
        np.testing.assert_allclose(first.phase, stored("out.h5")[0], atol=1e-3)
    with pytest.raises(pl.InputError, match="at least 3 items"):
        pl.reconstruct_series(dusty[:2], optics, flat="median")
    with pytest.raises(pl.InputError, match="an array or 'median'"):
        pl.reconstruct_series(dusty, optics, flat="mode")


def test_nxtomo_needs_only_the_material(run, stored):
    optics = pl.NearField([0.05], wavelength=6.1992e-11, pixel_size=1e-6, shape=ROWS.shape)
    truth = -30 * OBJECTS["ball"]
    light = beams(5, seed=2) * pl.simulate(np.exp(truth * (0.01 + 1j)), optics)
    flats = beams(20, seed=1)
    frames = counted(np.concatenate([0 * flats[:2], flats[:10], light, flats[10:]])) + 100
    keys = np.repeat([2, 1, 0, 3, 0, 1], [2, 10, 3, 1, 1, 10])
    with h5py.File("a.nx", "w") as file:
        entry = file.create_group("entry0000")
        entry["instrument/detector/data"], entry["instrument/detector/image_key"] = frames, keys
        entry["instrument/detector/image_key_control"] = np.where(np.arange(27) == 16, -1, keys)
        for name in ("data", "image_key"):
            entry[f"data/{name}"] = h5py.SoftLink(f"/entry0000/instrument/detector/{name}")
        for name, value, unit in [
            ("sample/rotation_angle", np.radians(np.arange(27)), "rad"),
            ("instrument/beam/incident_energy", 20, "keV"),
            ("instrument/detector/distance", 50, "mm"),
            ("instrument/detector/x_pixel_size", 1, "um"),
        ]:
            entry.create_dataset(name, data=value).attrs["units"] = unit

    def error(line):
        done = run(f"{line} -o out.h5 --force", "--method paganin --material 100")
        assert "The series has 3 angles." in done.out, done.err
        return np.sqrt(np.mean((stored("out.h5") - truth) ** 2))

    steady = counted(2e4 * pl.simulate(np.exp(truth * (0.01 + 1j)), optics))
    least = np.std(
        100 * np.log(pl.reconstruct(steady, optics, "paganin", material=100).amplitude) - truth
    )
    assert error("a.nx") < 1.3 * least  # with the zero in the air, of a ball that is 9 rad thick
    np.testing.assert_allclose(stored("out.h5", "exchange/theta"), [12, 13, 14])
    assert error("a.nx --flat mean") > 3 * least
    np.save("flats.npy", frames[keys == 1])
    assert error("a.nx:entry0000/data/data --flat flats.npy") < 1.3 * least


def test_the_examples_slice_is_better_than_with_the_mean_flat(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(Path(__file__).parents[2] / "examples" / "tomography.py")
    mean, fitted = (
        np.linalg.norm((image - names["truth"])[names["is_inside"]])
        for image in names["slices"].values()
    )
    assert fitted < 0.6 * mean


def test_the_median_of_objects_that_hardly_move_is_refused():
    rings = np.cos(np.sum((np.indices((48, 48)) - 24) ** 2, axis=0) / 30)
    frames = [100 + 10 * ndimage.shift(rings, (0, 0.3 * t), mode="nearest") for t in range(8)]
    with pytest.raises(pl.InputError, match="hardly move"):
        median_flat(lambda t: frames[t][None], 8, dark=None)
