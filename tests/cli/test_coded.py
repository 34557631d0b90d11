import numpy as np
import pytest
import tifffile

import phaseless as pl

LENS = "--na 0.85 --wavelength 520nm --pixel-size 140nm"
LENGTHS = "--focal-length 4mm --wavelength 500nm --pixel-size 8um --detector-pixel 5um"


def test_a_cameras_own_frames_behind_grey_levels(run):
    levels = np.random.default_rng(0).integers(256, size=(6, 24, 24), dtype=np.uint8)
    optics = pl.CodedDiffraction(
        np.exp(2j * np.pi * 0.9 * levels / 256),
        detector_shape=(70, 90),
        pixel_size=8e-6,
        focal_length=4e-3,
        wavelength=5e-7,
        detector_pixel=5e-6,
        modulator=pl.Modulator(fill=0.9),
        camera=pl.Camera(shift=(4, -9)),
    )
    frames = pl.simulate(np.full((24, 24), 15 + 0j), optics, pl.Poisson())
    tifffile.imwrite("frames.tif", frames.astype(np.uint16))
    tifffile.imwrite("levels.tif", levels)
    done = run(f"reconstruct frames.tif --masks levels.tif --masks-as levels {LENGTHS} -o out.h5")
    assert "spans 50.0 pixels" in done.out + done.err
    assert "depth is 0.9" in done.out
    assert pl.load("out.h5").beam_centre == pytest.approx((39, 36), abs=0.1)


def test_a_pupil_in_one_command(run):
    optics = pl.BeadStack(
        4e-7 * np.arange(-3, 4), wavelength=520e-9, pixel_size=140e-9, numerical_aperture=0.85
    )
    squares = (optics.frequencies / optics.radius) ** 2
    pupil = 10 * np.exp(0.3j * 6**0.5 * (squares - squares[:, None]))
    frames = np.pad(pl.simulate(pupil, optics), [(0, 0), (5, 30), (20, 0)])
    tifffile.imwrite("bead.tif", np.random.default_rng(0).poisson(frames + 3).astype(np.uint16))
    done = run(f"reconstruct bead.tif --bead {LENS} --z-step 400nm -o pupil.png")
    assert done.status == 0, done.err
    assert "Strehl ratio of 0.9" in done.out
    assert "astigmatism 0.3" in done.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--masks a.npy --focal-length 4mm", "--detector-pixel"),
        (f"--distances 1mm,2mm {LENGTHS}", "--masks"),
        ("--bead --wavelength 520nm", "--na"),
        (f"--bead {LENS} --z-step 1um --condenser-na 0.3", "no condenser"),
    ],
)
def test_refusals(run, options, cause):
    np.save("a.npy", np.ones((2, 16, 16)))
    refused = run(f"reconstruct a.npy {options} -o out.h5")
    assert refused.status == 2
    assert cause in refused.err
