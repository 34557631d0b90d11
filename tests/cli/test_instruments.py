"""Each kind of instrument, from a user's files to a phase map with its scale."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

import phaseless as pl
from phaseless import io
from phaseless.cli.quantities import metres

QUICK = "--method gs-f --iterations 3"
NEAR = "--wavelength 532nm --pixel-size 0.32um"
PROBE = pl.random_masks(1, (16, 16))[0]
CORNERS = np.mgrid[:17:4, :17:4].reshape(2, -1).T


@pytest.fixture
def solve(run):
    def solve(arguments):
        outcome = run(f"reconstruct {arguments} {QUICK} -o out.h5 --force")
        assert outcome.status in (0, 3), outcome.err
        return pl.load("out.h5")

    return solve


@pytest.fixture
def simulate(run):
    np.save("probe.npy", PROBE)
    np.save("corners.npy", CORNERS)

    def simulate(options):
        outcome = run(f"simulate gaussian --shape 32 32 --photons 500 {options} -o scan.h5")
        assert outcome.status == 0, outcome.err
        return pl.load("scan.h5")

    return simulate


@pytest.mark.parametrize(
    ("text", "value"),
    [("532nm", 532e-9), ("-0.32µm", -0.32e-6), ("+41.5mm", 0.0415), ("1e-3m", 1e-3)],
)
def test_lengths(text, value):
    assert metres(text, "--distances") == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("options", "extra"),
    [
        (f"--distances -9um,4um,20um {NEAR}", ""),
        (f"--distance 20um {NEAR}", "--frames 4"),
        (f"--distance 40um --focus-distance 40um {NEAR}", "--frames 4"),
        ("--probe probe.npy --positions corners.npy --centered", ""),
        (f"--probe probe.npy --positions corners.npy --distance 8um {NEAR}", ""),
        ("--centered --pixel-size 8um", "--frames 4 --detector-shape 48 40"),
    ],
)
def test_loose_files_give_what_the_scan_gives(simulate, solve, run, options, extra):
    scan = simulate(f"{options} {extra}")
    expected = solve("scan.h5")
    assert type(expected.optics) is type(scan.optics)
    assert expected.optics.pixel_size == scan.optics.pixel_size
    masks = {"masks": np.moveaxis(scan.optics.masks, 0, -1)} if extra else {}
    scipy.io.savemat("a.mat", {"intensities": np.moveaxis(scan.intensities, 0, -1)} | masks)
    loose = solve(f"a.mat {options} --gain {float(scan.noise.gain)!r}")
    np.testing.assert_allclose(loose.field, expected.field, atol=1e-4)


def test_one_result_from_every_format_whatever_the_bad_pixels_hold(simulate, solve):
    options = f"--distances -9um,4um,20um {NEAR}"
    frames = simulate(options).intensities
    valid = np.random.default_rng(0).random((32, 32)) > 0.05
    np.save("valid.npy", valid)
    np.save("clean.npy", frames)
    frames[0, ~valid], frames[1:, ~valid] = np.nan, -7
    np.savez("a.npz", frames=frames)
    scipy.io.savemat("a.mat", {"I": np.moveaxis(frames, 0, -1)})
    tifffile.imwrite("a.tif", frames, imagej=True)
    tifffile.imwrite("a.ome.tif", frames, metadata={"axes": "ZYX"})
    with h5py.File("a.h5", "w") as file:
        file["entry/data"] = frames
    Path("run").mkdir()
    for name, frame in zip(["f2.TIF", "F9.tif", "f10.tiff"], frames, strict=True):
        tifffile.imwrite(f"run/{name}", frame)

    options += " --valid valid.npy --gain 1"
    expected = solve(f"clean.npy {options}").field
    for source in ["a.npz", "a.mat", "a.tif", "a.ome.tif", "a.h5", "run", "run/f*"]:
        np.testing.assert_array_equal(solve(f"{source} {options}").field, expected)


def test_phase_maps_carry_their_pixel_size(simulate, run):
    simulate(f"--distances -9um,20um {NEAR}")
    for name in ["r.h5", "r.npz", "r.mat", "r.tif"]:
        run(f"reconstruct scan.h5 {QUICK} -o {name}")
        assert io.read_pixel_size(name) == pytest.approx(0.32e-6)
    assert run("unwrap r.h5 -o u.tif").status == 0
    with tifffile.TiffFile("u.tif") as file:
        assert file.imagej_metadata["unit"] == "um"
        assert file.pages.first.resolution == pytest.approx((1 / 0.32,) * 2)
    assert run("show r.h5 -o r.svg").status == 0
    assert "2 µm" in Path("r.svg").read_text(encoding="utf-8")


def test_ptychography_is_compared_where_it_is_lit(simulate, run):
    simulate("--probe probe.npy --positions corners.npy")
    outcome = run("compare scan.h5 --methods gs,gs-f --iterations 3 -o both.png")
    assert "Phase RMSE" in outcome.out
    assert Path("both.png").exists()


def test_options_amend_a_scan(simulate, solve):
    simulate(f"--distances -9um,20um {NEAR}")
    optics = solve("scan.h5 --distances 9um --distances -20um").optics
    assert optics.distances == pytest.approx([9e-6, -20e-6])


def test_flat_and_saturation_reach_the_library(simulate, solve):
    scan = simulate(f"--distances -9um,20um {NEAR}")
    flat = np.linspace(1, 2, 32) * np.ones((32, 1))
    np.save("flat.npy", [0.9 * flat, flat, 1.1 * flat])
    settings = {"noise": scan.noise, "flat": flat, "saturation": 3}
    expected = pl.reconstruct(scan.intensities, scan.optics, pl.GSF(iterations=3), **settings)
    result = solve("scan.h5 --flat flat.npy --saturation 3")
    np.testing.assert_allclose(result.field, expected.field, atol=1e-4)


def test_a_matrix_scan(solve, run):
    rng = np.random.default_rng(0)
    optics = pl.MatrixOptics(*rng.normal(size=(2, 48, 12, 2)) @ [1, 1j])
    pl.Scan(pl.simulate(rng.random((12, 12)), optics), optics).save("scan.h5")
    np.save("valid.npy", rng.random((48, 48)) > 0.05)
    assert solve("scan.h5 --valid valid.npy").field.shape == (12, 12)
    assert "take no --centered" in run("compare scan.h5 --centered").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"a.npy --distances 9,20um {NEAR}", "unit"),
        (f"a.npy --distances 9um,20um,30um {NEAR}", "3 distances for the frames (2 of"),
        ("a.npy --distances 9um,20um --wavelength 532nm", "--pixel-size"),
        (f"a.npy --distances 9um,20um --focus-distance 1mm {NEAR}", "one distance"),
        ("a.npy --probe probe.npy", "--positions"),
        ("a.npy --probe probe.npy --positions corners.npy", "do not match"),
        ("scan.h5 --probe probe.npy", "take no --probe"),
        ("scan.h5 --distances 9um", "do not match"),
    ],
)
def test_a_wrong_instrument_is_named(simulate, run, options, cause):
    np.save("a.npy", simulate(f"--distances -9um,20um {NEAR}").intensities)
    outcome = run(f"reconstruct {options} -o out.h5")
    assert outcome.status == 2
    assert cause in outcome.err


@pytest.mark.parametrize("source", ["run", "run/*.TIF"])
def test_a_frame_of_a_folder_is_never_replaced(run, source):
    Path("run").mkdir()
    tifffile.imwrite("run/f1.tif", np.ones((8, 8)))
    assert "never replaced" in run(f"reconstruct {source} --force -o run/f1.tif").err
