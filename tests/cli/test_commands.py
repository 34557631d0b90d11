import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import scipy.io
import tifffile

import phaseless as pl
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


def test_every_output_format_holds_the_field(run, scan):
    field = reconstruct(run, "scan.h5")
    for name in ("out.npz", "out.MAT", "out.tif"):
        assert run(f"reconstruct scan.h5 --method gs-f --iterations 20 -o {name}").status == 0
    np.testing.assert_array_equal(read_array("out.npz:field"), field)
    np.testing.assert_array_equal(read_array("out.MAT:field"), field)
    amplitude, phase = read_array("out.tif")
    np.testing.assert_allclose(amplitude * np.exp(1j * phase), field, atol=1e-4)


def test_simulate_says_how_it_read_a_picture(run):
    iio.imwrite("a.png", np.arange(240, dtype=np.uint8).reshape(15, 16))
    assert "as the amplitude" in run("simulate a.png --as amplitude --snr 20 -o a.h5").out
    scan = pl.load("a.h5")
    assert isinstance(scan.noise, pl.Gaussian)
    assert scan.truth.real.max() == pytest.approx(1)


def test_a_learned_prior_reaches_the_method(run, scan):
    np.save("phases.npy", [pl.objects.surface("gaussian", (24, 28))] * 2)
    assert "2 images" in run("learn phases.npy -o prior.h5").out
    outcome = run("reconstruct scan.h5 --method dlpr --prior prior.h5 --iterations 2 -o out.h5")
    assert outcome.status == 0
    np.testing.assert_array_equal(pl.load("out.h5").prior.atoms, pl.load("prior.h5").atoms)


def test_the_demo_runs_again_and_replaces_nothing(run, monkeypatch):
    monkeypatch.setattr("phaseless.cli.demo.SHAPE", (24, 24))
    assert run("demo").out.count("RMSE") == 2
    Path("phaseless-demo/result.h5").write_text("mine")
    assert run("demo").status == 0
    assert Path("phaseless-demo/result.h5").read_text() == "mine"
    assert Path("phaseless-demo/demo-2.png").exists()
