from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

import phaseless as pl
from phaseless import io, plots
from phaseless.io.verdicts import read_verdict

RAMP = np.add.outer(0.5 * np.arange(20), 0.9 * np.arange(24))
WRAPPED = np.angle(np.exp(1j * RAMP))


def result_of(field, trusted=True, **findings):
    optics = pl.CodedDiffraction(np.ones((1, *field.shape[-2:])))
    return pl.Result(field, "gs", None, None, optics, trusted=trusted, **findings)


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
    io.write_result(result_of(np.exp(1j * ramps)), "colour.tif")
    assert run("unwrap colour.tif -o out.tif").status == 0
    assert np.ptp(tifffile.imread("out.tif") - ramps, axis=(1, 2)).max() < 1e-5


@pytest.mark.parametrize("name", ["r.h5", "r.npz", "r.mat", "r.tif", "r.npz:phase"])
@pytest.mark.parametrize(
    "colours", [1, np.reshape([1, -1, 0.5], (3, 1, 1))], ids=["grey", "colour"]
)
def test_a_result_has_no_phase_outside_its_support(run, name, colours):
    support = np.ones(RAMP.shape, bool)
    support[:16, 10:13] = False
    io.write_result(result_of(support * np.exp(1j * colours * RAMP)), name.split(":")[0])
    assert run(f"unwrap {name} -o out.npy").status == 0
    gap = np.load("out.npy") - colours * RAMP
    assert np.isnan(gap[..., ~support]).all()
    assert np.ptp(gap[..., support], axis=-1).max() < 1e-5


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".mat", ".tif"])
def test_a_real_result_is_an_amplitude_and_not_a_phase(run, suffix):
    io.write_result(result_of(1 + RAMP / 10), f"r{suffix}")
    run(f"unwrap r{suffix} -o out.npy")
    assert not np.load("out.npy").any()


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".mat", ".tif"])
@pytest.mark.parametrize(("trusted", "error"), [(True, 2.5e-05), (False, 0.75), (False, None)])
def test_the_verdict_goes_from_the_result_to_the_output(run, suffix, trusted, error):
    io.write_result(result_of(np.exp(1j * RAMP), trusted, phase_error=error), f"r{suffix}")
    done = run(f"unwrap r{suffix} -o out{suffix}")
    assert done.status == (0 if trusted else 3)
    assert ("NOT TRUSTED" in done.out) != trusted
    assert read_verdict(f"out{suffix}")[:2] == (trusted, error)
    assert np.ptp(io.read_array(f"out{suffix}") - RAMP) < 1e-5


@pytest.mark.parametrize("command", ["unwrap", "denoise"])
def test_the_doubts_are_repeated(run, command):
    result_of(np.exp(1j * RAMP), False, doubts=("The frames are out of order.",)).save("r.h5")
    done = run(f"{command} r.h5 -o out.npy")
    assert "out of order" in done.err
    assert done.status == 3


HILL = np.exp(-np.add.outer(np.linspace(-2, 2, 20) ** 2, np.linspace(-2, 2, 24) ** 2))


@pytest.mark.parametrize(
    ("name", "levels", "turn"),
    [
        ("in.png", np.uint8(128 + 40 * HILL), 256),
        ("in.npy", np.uint8(128 + 7 * HILL), 256),
        ("in.npy", np.rint(128 + 7 * HILL), 256),
        ("in.png", np.uint16(32768 + 9000 * HILL), 65536),
        ("in.tif", np.uint16(4095 * HILL), 65536),
        ("in.npy", np.uint16(4095 * HILL), 65536),
        ("in.tif", np.uint16(255 * (HILL > 0.5)), 65536),
    ],
)
def test_levels_that_do_not_wrap_need_their_turn(run, name, levels, turn):
    (np.save if name.endswith(".npy") else iio.imwrite)(name, levels)
    done = run(f"unwrap {name} -o out.npy")
    assert done.status == 2
    assert f"--turn {turn}" in done.err
    assert run(f"unwrap {name} --turn {turn} -o out.npy").status == 0
    assert np.ptp(np.load("out.npy") - 2 * np.pi / turn * levels) < 1e-5


@pytest.mark.parametrize("turn", [4096, 62832, 65536])
def test_deep_grey_levels_are_known_by_where_they_wrap(run, turn):
    tifffile.imwrite("in.tif", np.uint16(RAMP / (2 * np.pi) % 1 * turn))
    assert run("unwrap in.tif -o out.npy").status == 0
    assert np.ptp(np.load("out.npy") - RAMP) < 0.1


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
