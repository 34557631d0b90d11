import pytest

import phaseless as pl
from phaseless import io

LENS = "--na 0.1 --wavelength 500nm --pixel-size 1.6um"
ARRAY = "--leds 5 5 --led-pitch 4mm --led-height 70mm --led-order spiral"


def test_from_an_led_array_to_a_picture_with_its_own_pixel(run):
    assert not run(f"simulate signal1 --shape 40 40 {LENS} {ARRAY} --photons 1e4 -o scan.h5").status
    assert pl.load("scan.h5").intensities.shape == (25, 20, 20)
    run(f"reconstruct scan.h5:intensities {LENS} {ARRAY} --method rpie -o result.tif")
    assert io.read_pixel_size("result.tif") == pytest.approx(0.8e-6)
    run("reconstruct scan.h5 --method gs --no-refine -o result.h5")
    assert io.read_pixel_size("result.h5") == pytest.approx(0.8e-6)
    assert not run("show result.h5 -o figure.png").status


def test_what_is_missing_is_named(run):
    done = run(f"simulate signal1 {ARRAY} -o scan.h5")
    assert (done.status, "--na" in done.err) == (2, True)
