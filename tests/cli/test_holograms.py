"""The options for holograms: what reaches `reconstruct`, and what is refused."""

import imageio.v3 as iio
import numpy as np
import pytest

import phaseless as pl
from phaseless import io
from phaseless.batching.fingerprint import fingerprint
from phaseless.io.setup import Setup
from phaseless.jobs import Job

NEAR = "--wavelength 532nm --pixel-size 0.5um"
ONE = f"--distance 30um {NEAR}"
SHAPE = (40, 45)
ROWS, COLUMNS = np.indices(SHAPE)
BUMP = np.exp(-((ROWS - 20) ** 2 + (COLUMNS - 24) ** 2) / 30)
OPTICS = pl.NearField(30e-6, wavelength=532e-9, pixel_size=0.5e-6)
FRAME = np.random.default_rng(0).poisson(100 * pl.simulate(np.exp(0.5j * BUMP), OPTICS)[0])


@pytest.fixture(autouse=True)
def files(run):
    np.save("frame.npy", FRAME)
    np.save("two.npy", [FRAME, FRAME])
    np.save("masks.npy", pl.random_masks(2, SHAPE))
    np.save("small.npy", np.ones((7, 7)))
    np.save("negative.npy", FRAME - 90)


@pytest.fixture
def passed(run, monkeypatch):
    """The arguments that a command line gives to `reconstruct`."""

    def passed(line):
        arguments = {}

        def record(**given):
            arguments.update(given)
            raise pl.InputError("Recorded.")

        monkeypatch.setattr("phaseless.jobs.job.reconstruct", record)
        assert "Recorded." in run(f"reconstruct {line} -o unused.h5").err
        return arguments

    return passed


@pytest.mark.parametrize("energy", ["20keV", "2e4eV"])
def test_an_energy_is_a_wavelength(passed, energy):
    optics = passed(f"frame.npy --distance 0.3m --energy {energy} --pixel-size 1um")["optics"]
    assert optics.wavelength == pytest.approx(0.0619921e-9, rel=1e-6)


@pytest.mark.parametrize(("text", "span"), [("auto", None), ("5mm..60mm", (0.005, 0.06))])
def test_a_distance_to_be_found(passed, text, span):
    optics = passed(f"frame.npy --distance {text} {NEAR} --crop 0 0 40 40 --bin 2")["optics"]
    assert (optics.distances, optics.distance_range) == (None, span)
    pl.Scan(FRAME[None, :20, :20], optics).save("scan.h5")
    loaded = passed("scan.h5")["optics"]
    assert (loaded.distances, loaded.distance_range) == (None, span)
    assert (loaded.frames_shape, loaded.pixel_size) == ((1, 20, 20), 1e-6)
    stated = passed("scan.h5 --distance 8mm")["optics"]
    assert (stated.distances.tolist(), stated.distance_range) == ([0.008], None)
    pl.Scan(FRAME[None, :20, :20], stated).save("stated.h5")
    again = passed(f"stated.h5 --distance {text}")["optics"]
    assert (again.distances, again.distance_range) == (None, span)


@pytest.mark.parametrize(("text", "material"), [("phase", "phase"), ("1e2", 100)])
def test_what_is_known_of_the_object(passed, text, material):
    iio.imwrite("empty.png", np.uint8((BUMP < 0.01)[..., None] * [0, 255, 0]))
    np.save("phase.npy", BUMP)
    given = passed(f"frame.npy {ONE} --empty empty.png --material {text} --start phase.npy")
    assert given["material"] == material
    np.testing.assert_array_equal(given["empty"] != 0, BUMP < 0.01)
    np.testing.assert_allclose(given["start"], FRAME.mean() ** 0.5 * np.exp(1j * BUMP), rtol=1e-5)


def test_a_result_of_any_format_is_a_start(run, passed):
    line = f"frame.npy {ONE} --crop 2 3 36 40 --bin 2"
    assert run(f"reconstruct {line} --method ctf -o first.h5").status in (0, 3)
    result = pl.load("first.h5")
    for name in ("first.tif", "first.npz", "first.mat"):
        io.write_result(result, name)
    for name in ("first.h5", "first.tif", "first.npz", "first.mat"):
        np.testing.assert_allclose(passed(f"{line} --start {name}")["start"], result.field, 1e-5)
    assert run(f"reconstruct {line} --start first.h5 -o first.h5 --force").status == 2


def test_crop_and_bin_treat_every_image_alike(passed):
    frame, valid, region = FRAME.astype(float), np.ones(SHAPE), np.zeros(SHAPE)
    frame[2, 3], frame[5, 8], valid[2, 3], region[5:12, 7:13] = np.nan, 4095, 0, 1
    ramp = ROWS + 100.0 * COLUMNS
    arrays = {"dark": ramp / 1e3, "flat": ramp, "start": 1j * ramp, "support": region}
    np.savez("all.npz", intensities=frame, valid=valid, empty=region, **arrays)
    named = " ".join(f"--{name} all.npz" for name in (*arrays, "empty"))
    given = passed(
        f"all.npz {ONE} {named} --crop 2 3 33 36 --bin 2 --saturation 4095 --gain 8 --sigma 6"
    )
    rows, columns = np.indices((16, 18))
    centres = (2.5 + 2 * rows) + 100 * (3.5 + 2 * columns)
    for name, factor in (("dark", 1e-3), ("flat", 1), ("start", 1j)):
        np.testing.assert_allclose(given[name], factor * centres)
    assert np.argwhere(~given["valid"][0]).tolist() == [[0, 0], [1, 2]]
    assert given["intensities"][0, 3, 4] == FRAME[8:10, 11:13].mean()
    across = (columns >= 2) & (columns < 5)
    np.testing.assert_array_equal(given["support"], across & (rows >= 1) & (rows < 5))
    np.testing.assert_array_equal(given["empty"], across & (rows >= 2) & (rows < 5))
    assert (given["optics"].pixel_size, given["optics"].frames_shape) == (1e-6, (1, 16, 18))
    assert given["noise"] == pl.PoissonGaussian(2, 3)


def test_masks_are_cropped_with_their_frames(passed):
    optics = passed(f"two.npy {ONE} --masks masks.npy --crop 1 2 20 30")["optics"]
    np.testing.assert_array_equal(optics.masks, np.load("masks.npy")[:, 1:21, 2:32])


@pytest.mark.parametrize("dark", ["20", "dark.npy"])
def test_square_roots_are_squared_without_overflow(passed, dark):
    roots = FRAME.astype(np.uint8)
    roots[3, 4] = 255
    np.save("roots.npy", roots)
    np.save("dark.npy", np.full((2, *SHAPE), [[[4]], [[28]]], np.uint8))
    np.save("flat.npy", np.full(SHAPE, 200, np.uint8))
    given = passed(f"roots.npy {ONE} --amplitudes --dark {dark} --flat flat.npy")
    assert np.argwhere(~given["valid"]).tolist() == [[0, 3, 4]]
    np.testing.assert_array_equal(given["intensities"][0, 4:], FRAME[4:] ** 2)
    assert (np.unique(given["dark"]), np.unique(given["flat"])) == (400, 40_000)


def test_a_gamma_turns_levels_into_light(passed):
    np.save("levels.npy", FRAME ** (1 / 2.2))
    np.testing.assert_allclose(passed(f"levels.npy {ONE} --gamma 2.2")["intensities"][0], FRAME)


@pytest.mark.parametrize("name", ["a.jpg", "a.JPEG", "a.png", "a.tif"])
@pytest.mark.parametrize("colour", [1, [1, 0.4, 0.2]])
def test_a_camera_picture_is_one_hologram(passed, name, colour):
    options = {"quality": 98} if "j" in name.lower() else {}
    iio.imwrite(name, np.multiply.outer(FRAME, colour).astype(np.uint8), **options)
    (frame,) = passed(f"{name} {ONE}")["intensities"]
    assert np.corrcoef(frame.ravel(), FRAME.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_one_saturated_colour_leaves_a_pixel_out(passed, name):
    picture = np.full((*SHAPE, 3), [120, 30, 10], np.uint8)
    picture[16:32, 16:32] = [255, 90, 40]
    iio.imwrite(name, picture)
    valid = passed(f"{name} {ONE}")["valid"][0]
    assert (valid[20:28, 20:28].any(), valid[:12].all()) == (False, True)


def test_compare_shows_the_baselines(run):
    methods = "--methods backpropagation,tv,tie,paganin,ctf --iterations 2"
    lines = run(f"compare frame.npy {ONE} --material 20 {methods}").out.splitlines()
    assert [line.split(":")[0] for line in lines if ": refused." in line] == ["tie"]


def test_each_option_makes_a_batch_result_stale():
    geometry = io.Geometry([30e-6], 532e-9, 0.5e-6)
    changes = {"empty": "frame.npy", "start": "frame.npy", "material": "phase", "bin": 2}
    changes |= {"amplitudes": True, "gamma": 2.2, "crop": (0, 0, 20, 20), "seed": 0}
    setups = (Setup(geometry=geometry, **{name: value}) for name, value in changes.items())
    digests = {fingerprint(Job.read("frame.npy", setup).arguments(pl.GS())) for setup in setups}
    assert len(digests) == len(changes)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"frame.npy {ONE} --energy 20keV", "only one of"),
        ("frame.npy --distance 1m --pixel-size 1um --energy 20", "eV or keV"),
        ("frame.npy --distance 1m --pixel-size 1um --energy 0keV", "positive"),
        (f"frame.npy {NEAR} --distance 60mm..5mm", "rising order"),
        (f"frame.npy {NEAR} --distance 5..60mm", "unit"),
        (f"two.npy {NEAR} --distance auto", "one frame"),
        (f"two.npy {NEAR} --distance auto,5mm", "list"),
        (f"two.npy {NEAR} --distance auto --masks masks.npy", "State it"),
        ("frame.npy --distance auto", "--wavelength"),
        (f"frame.npy {ONE} --material glass", "--material phase"),
        (f"frame.npy {ONE} --crop 30 0 20 20", "past the frames"),
        (f"frame.npy {ONE} --crop -1 0 20 20", "from 0 up"),
        (f"frame.npy {ONE} --bin 9", "at least"),
        (f"frame.npy {ONE} --bin 2 --empty small.npy", "like the stored frames"),
        (f"frame.npy {ONE} --start two.npy", "not one image"),
        (f"negative.npy {ONE} --amplitudes", "no square roots"),
        ("two.npy --masks masks.npy --crop 0 0 20 20", "near-field"),
        ("two.npy --masks masks.npy --bin 2", "near-field"),
        (f"two.npy {ONE} --masks masks.npy --bin 2", "without masks"),
    ],
)
def test_refusals(run, line, cause):
    outcome = run(f"reconstruct {line} -o out.h5")
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_a_simulation_needs_its_distance(run):
    assert "State it" in run(f"simulate gaussian --distance auto {NEAR} -o scan.h5").err
