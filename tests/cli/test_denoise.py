import numpy as np
import scipy.io
import tifffile
from PIL import Image

import phaseless as pl

PHASE = pl.objects.surface("gaussian", (48, 48))
NOISE = np.random.default_rng(0).normal(0, 0.3, (48, 48, 2))


def error(phase):
    return pl.metrics.phase_rmse(np.exp(1j * phase), np.exp(1j * PHASE))


def test_a_field_goes_to_a_tiff_of_amplitude_and_phase_that_reads_back(run):
    np.save("field.npy", np.exp(1j * PHASE) + NOISE @ [1, 1j])
    assert "complex field" in run("denoise field.npy -o clean.tif").out
    assert error(tifffile.imread("clean.tif")[1]) < 0.12
    assert "complex field" in run("denoise clean.tif -o again.npz").out
    assert error(np.angle(np.load("again.npz")["denoised"])) < 0.12


def test_a_wrapped_phase_in_radians_and_in_grey_levels(run):
    turns = (PHASE + NOISE[..., 0]) / (2 * np.pi) % 1
    tifffile.imwrite("phase.tif", np.float32(2 * np.pi * turns))
    Image.fromarray(np.uint8(256 * turns)).save("phase.png")
    for source in ("phase.tif", "phase.png --wrapped"):
        assert "wrapped phase" in run(f"denoise {source} -o clean.npy --force").out
        assert error(np.load("clean.npy")) < 0.12


def test_a_matlab_stack_has_its_images_last(run):
    scipy.io.savemat("stack.mat", {"stack": PHASE[..., None] + NOISE})
    assert not run("denoise stack.mat -o clean.mat").status
    assert np.std(scipy.io.loadmat("clean.mat")["denoised"] - PHASE[..., None]) < 0.2


def test_the_input_is_never_replaced(run):
    np.save("picture.npy", PHASE)
    assert run("denoise picture.npy -o picture.npy --force").status == 2
    np.testing.assert_array_equal(np.load("picture.npy"), PHASE)
