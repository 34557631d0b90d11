from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

import phaseless as pl
from phaseless import io, plots

RAMP = np.add.outer(0.5 * np.arange(20), 0.9 * np.arange(24))
WRAPPED = np.angle(np.exp(1j * RAMP))


@pytest.mark.parametrize("suffix", io.UNWRAPPED_SUFFIXES)
def test_an_image_is_unwrapped_into_every_format(run, suffix):
    np.savez("in.npz", phase=WRAPPED, valid=RAMP > 0, weights=1 + RAMP)
    done = run(f"unwrap in.npz --valid in.npz --weights in.npz -o out{suffix}")
    assert done.status == 0
    assert "Left out 1 of 480" in done.out
    gap = (io.read_array(f"out{suffix}") - RAMP).ravel()
    assert np.isnan(gap[0])
    assert np.ptp(gap[1:]) < 1e-5


def test_grey_levels_span_one_turn(run):
    iio.imwrite("in.png", (RAMP / (2 * np.pi) % 1 * 256).astype(np.uint8))
    assert "one turn" in run("unwrap in.png -o out.npy").out
    assert np.ptp(np.load("out.npy") - RAMP) < 0.1


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".mat", ".tif"])
def test_reconstruct_stores_what_unwrap_finds_in_its_result(run, suffix):
    np.save("object.npy", RAMP)
    run("simulate object.npy --photons 1e4 -o scan.h5")
    assert run(f"reconstruct scan.h5 --method gs --unwrap -o result{suffix}").status == 0
    if suffix == ".tif":
        stored = tifffile.imread("result.tif")[2]
    else:
        stored = io.read_array(f"result{suffix}:unwrapped")
    assert np.ptp(stored - RAMP) < 0.5
    assert run(f"unwrap result{suffix} -o again.npy").status == 0
    np.testing.assert_allclose(np.load("again.npy"), stored, atol=1e-5)
    if suffix == ".h5":
        figure = plots.result_figure(pl.load("result.h5"))
        assert any("Unwrapped" in axes.get_title() for axes in figure.axes)


def test_a_colour_result_goes_through_a_tiff(run):
    ramps = np.stack([RAMP, RAMP / 2, -RAMP])
    io.write_result(pl.Result(np.exp(1j * ramps), "gs", None, None, None), "colour.tif")
    assert run("unwrap colour.tif -o out.tif").status == 0
    assert np.ptp(tifffile.imread("out.tif") - ramps, axis=(1, 2)).max() < 1e-5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("unwrap nan.npy -o out.tif", "no valid pixel"),
        ("unwrap stack.npy -o out.tif", "one grey image"),
        ("unwrap nan.npy -o nan.npy --force", "never replaced"),
        ("unwrap nan.npy -o out.png", "must end in"),
        ("reconstruct stack.npy --unwrap --bounds 0 1 -o out.tif", "no phase"),
    ],
)
def test_refusals(run, line, message):
    np.save("nan.npy", np.full((4, 4), np.nan))
    np.save("stack.npy", np.zeros((5, 4, 4)))
    done = run(line)
    assert done.status == 2
    assert message in done.err
    assert not Path("out.tif").exists()
