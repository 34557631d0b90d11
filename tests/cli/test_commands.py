import re
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import scipy.io
import tifffile

import phaseless as pl
from phaseless.catalogue import METHODS
from phaseless.io import read_array


@pytest.fixture
def scan(run):
    assert run("simulate gaussian --shape 21 26 --photons 2000 -o scan.h5").status == 0
    return pl.load("scan.h5")


def reconstruct(run, arguments):
    outcome = run(f"reconstruct {arguments} --method gs-f --iterations 20 -o out.h5 --force")
    assert outcome.status == 0, outcome.err
    return pl.load("out.h5").field


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "phaseless", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "reconstruct" in done.stdout
    assert "numpy" not in done.stderr


def test_from_an_object_to_a_figure(run, scan):
    assert (scan.optics.centered, type(scan.noise)) == (False, pl.Poisson)
    outcome = run("reconstruct scan.h5 --method gs-f --seed 3 -o [red]out.h5")
    assert "[red]out.h5" in outcome.out
    result = pl.load("[red]out.h5")
    assert result.seed == 3
    assert pl.metrics.phase_rmse(result.field, scan.truth) < 0.1
    assert "RMSE" in run("show [red]out.h5 --truth scan.h5 -o figure.png").out
    assert iio.imread("figure.png").std() > 0
    assert run("show [red]out.h5 --atoms --history -o more.svg").status == 0
    assert "History" in Path("more.svg").read_text()


def test_files_as_users_save_them_give_the_clean_result(run, scan):
    counts, masks = np.rint(scan.intensities / scan.noise.gain), scan.optics.masks
    np.savez("clean.npz", intensities=counts, masks=masks)
    clean = reconstruct(run, "clean.npz")

    tifffile.imwrite("uint16.tif", counts.astype(np.uint16))
    np.save("last.npy", np.moveaxis(counts, 0, -1))
    np.save("shifted.npy", np.fft.fftshift(counts, axes=(1, 2)))
    scipy.io.savemat("a.mat", {"Y": np.moveaxis(counts, 0, -1), "M": np.moveaxis(masks, 0, -1)})
    for arguments in [
        "uint16.tif --masks clean.npz",
        "last.npy --masks clean.npz",
        "shifted.npy --masks clean.npz",
        "shifted.npy --masks clean.npz --centered",
        "a.mat:Y --masks a.mat:M",
    ]:
        np.testing.assert_allclose(reconstruct(run, arguments), clean, atol=1e-2, err_msg=arguments)


def test_values_under_invalid_pixels_are_not_read(run, scan):
    valid = np.full(scan.truth.shape, 255, np.uint8)
    valid[3, 4] = 0
    iio.imwrite("valid.png", valid)
    np.save("nan.npy", np.where(valid, scan.intensities, np.nan))
    np.testing.assert_allclose(
        reconstruct(run, f"nan.npy --masks scan.h5 --valid valid.png --gain {scan.noise.gain}"),
        reconstruct(run, "scan.h5 --valid valid.png"),
        atol=1e-4,
    )


def test_every_output_format_holds_the_field_and_the_verdict(run, scan):
    field = reconstruct(run, "scan.h5")
    for name in ("out.npz", "out.MAT", "out.tif"):
        assert run(f"reconstruct scan.h5 --method gs-f --iterations 20 -o {name}").status == 0
    np.testing.assert_array_equal(read_array("out.npz:field"), field)
    np.testing.assert_array_equal(read_array("out.MAT:field"), field)
    with tifffile.TiffFile("out.tif") as tiff:
        for saved in (np.load("out.npz"), scipy.io.loadmat("out.MAT"), tiff.imagej_metadata):
            assert saved["trusted"]
            assert np.isnan(saved["phase_error"])
    amplitude, phase = read_array("out.tif")
    np.testing.assert_allclose(amplitude * np.exp(1j * phase), field, atol=1e-4)


def test_simulate_says_how_it_read_a_picture(run):
    iio.imwrite("a.png", np.arange(240, dtype=np.uint8).reshape(15, 16))
    assert "as the amplitude" in run("simulate a.png --as amplitude --snr 20 -o a.h5").out
    scan = pl.load("a.h5")
    assert isinstance(scan.noise, pl.Gaussian)
    assert scan.truth.real.max() == pytest.approx(1)


def test_the_default_method_estimates_the_noise_and_its_own_error(run, scan):
    np.savez("a.npz", intensities=scan.intensities, masks=scan.optics.masks)
    outcome = run("reconstruct a.npz --iterations 3 -o out.npz")
    assert (outcome.status, "Estimated a gain" in outcome.out) == (0, True)
    assert f"Expected phase error: {np.load('out.npz')['phase_error']:.3f} rad." in outcome.out


def test_an_untrusted_result_is_written_with_status_3(run, scan):
    np.save("wrong.npy", pl.random_masks(12, scan.truth.shape, seed=5))
    outcome = run("reconstruct scan.h5 --masks wrong.npy --method gs-f -o out.h5")
    assert (outcome.status, "NOT TRUSTED" in outcome.out) == (3, True)
    assert pl.load("out.h5").doubts[0] in outcome.err
    assert run("compare scan.h5 --masks wrong.npy --methods gs-f").status == 3


def test_gain_and_sigma_together_are_a_camera(run, scan):
    reconstruct(run, "scan.h5 --gain 0.006 --sigma 0.01")
    assert pl.load("out.h5").noise == pl.PoissonGaussian(0.006, 0.01)


def test_dark_is_a_number_a_frame_or_a_stack(run, scan):
    np.save("raised.npy", scan.intensities + 2)
    frame = np.full(scan.truth.shape, 2.0)
    np.save("frame.npy", frame)
    scipy.io.savemat("stack.mat", {"D": np.dstack([frame - 1, frame + 1] * 6)})
    known = "--masks scan.h5 --no-centered --sigma 0.1"
    clean = reconstruct(run, f"scan.h5 {known}")
    for dark in ("2", "frame.npy", "stack.mat"):
        field = reconstruct(run, f"raised.npy {known} --dark {dark}")
        np.testing.assert_allclose(field, clean, atol=1e-2, err_msg=dark)


def test_a_real_object_with_bounds_and_a_support_is_scored_by_psnr(run):
    image = np.pad(np.linspace(0.3, 1, 400).reshape(20, 20), 2)
    np.save("image.npy", image)
    iio.imwrite("support.png", np.uint8(255) * (image > 0))
    run("simulate image.npy --as amplitude --photons 2000 -o scan.h5")
    scan = pl.load("scan.h5")
    np.savez("a.npz", intensities=scan.intensities, masks=scan.optics.masks, truth=image)
    run("learn image.npy --as amplitude -o prior.h5")
    known = "--bounds 0 1 --support support.png --prior prior.h5 --iterations 3"
    for source in ("a.npz", "scan.h5"):
        outcome = run(f"reconstruct {source} {known} -o out.h5 --force")
        field = pl.load("out.h5").field
        psnr = f"{pl.metrics.psnr(field, image):.2f} dB"
        assert (outcome.status, psnr in outcome.out) == (0, True)
        assert not field[image == 0].any()
    assert psnr in run("show out.h5 --truth image.npy -o out.png").out


@pytest.mark.parametrize(("option", "method"), [("", "adaptive"), ("--method dlpr", "dlpr")])
def test_a_learned_prior_picks_its_method(run, scan, option, method):
    np.save("phases.npy", [pl.objects.surface("gaussian", (12, 13))] * 2)
    assert "2 images" in run(f"learn phases.npy {option} -o prior.h5").out
    run("reconstruct scan.h5 --prior prior.h5 --iterations 2 -o out.h5")
    result = pl.load("out.h5")
    assert result.method == method
    if method == "dlpr":
        np.testing.assert_array_equal(result.prior.atoms, pl.load("prior.h5").atoms)
    both = run(f"compare scan.h5 --prior prior.h5 --iterations 2 --methods {method} --methods gs")
    assert ("Seconds" in both.out, "refused" in both.out) == (True, False)


def test_compare_gives_every_method_a_row_or_its_reason_to_refuse(run):
    run("simulate gaussian --shape 8 40 --photons 2000 -o scan.h5")
    outcome = run("compare scan.h5 --iterations 7 -o figure.png")
    assert outcome.status == 0
    header, *rows = outcome.out.split("\n\n")[1].splitlines()
    rows = dict(row.split(maxsplit=1) for row in rows)
    assert "Phase RMSE" in header
    refusals = dict(re.findall(r"^(\S+): refused\. (.*)", outcome.out, re.MULTILINE))
    assert sorted([*rows, *refusals]) == sorted(METHODS)
    assert "patch" in refusals["dlpr"]
    assert re.fullmatch(r"yes +\S+ rad +\S+ rad +7 +\S+", rows["adaptive"])
    assert iio.imread("figure.png").std() > 0
