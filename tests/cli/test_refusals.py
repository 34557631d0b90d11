"""Bad input gets one message that names the cause, exit status 2 and no change to any file."""

import re
from pathlib import Path

import numpy as np
import pytest

import phaseless as pl

SHAPE = (4, 16, 16)
ONES = np.ones(SHAPE)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def spoilt(value):
    frames = ONES.copy()
    frames[1, 2, 3] = value
    return frames


def save(**changes):
    np.savez("a.npz", **{"intensities": ONES, "masks": pl.random_masks(4, SHAPE[1:])} | changes)


@pytest.fixture
def refused(run):
    save()

    def refused(line, cause):
        before = snapshot()
        outcome = run(line)
        assert outcome.status == 2
        assert re.fullmatch(f"Error: .*({cause}).*\n", outcome.err), outcome.err
        assert snapshot() == before

    return refused


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"intensities": spoilt(np.nan)}, "NaN"),
        ({"intensities": spoilt(np.inf)}, "infinite"),
        ({"intensities": spoilt(-1)}, "[Nn]egative"),
        ({"intensities": 0 * ONES}, "zero"),
        ({"intensities": 1j * ONES}, "complex"),
        ({"intensities": np.ones((2, *SHAPE))}, "2x4x16x16"),
        ({"valid": np.zeros(SHAPE[1:], bool)}, "valid"),
        ({"masks": ONES[0]}, "do not match"),
        ({"masks": ONES[:3]}, "do not match"),
        ({"masks": ONES[..., :15]}, "do not match"),
        ({"intensities": ONES[:, :6, :6], "masks": ONES[:, :6, :6]}, "patch"),
    ],
)
def test_bad_values(refused, changes, cause):
    save(**changes)
    refused("reconstruct a.npz --method dlpr --gain 1 -o out.h5", cause)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("reconstruct [bold]b.npz -o out.h5", r"\[bold\]b.npz does not exist"),
        ("reconstruct cut.npz -o out.h5", "truncated"),
        ("reconstruct unclear.npz -o out.h5", r"a \(4x16x16\), b \(4x16x16\)"),
        ("reconstruct unclear.npz:a -o out.h5", "--masks"),
        ("reconstruct a.npz --method magic -o out.h5", "gs-f"),
        ("reconstruct a.npz --gain 1 --sigma -1 -o out.h5", "sigma"),
        ("reconstruct a.npz --bounds 1 0 --centered -o out.h5", "bounds"),
        ("reconstruct a.npz --dark small.npy -o out.h5", "do not match"),
        ("reconstruct a.npz --dark a.npz:masks -o out.h5", "complex"),
        ("reconstruct a.npz --support small.npy --centered -o out.h5", "support"),
        ("compare a.npz --dark 2", "no light"),
        ("compare a.npz --methods gs --prior prior.h5", "is for dlpr"),
        ("compare b.npz --methods gs,magic", "magic"),
        ("learn b.png --method magic -o out.h5", "magic"),
        ("reconstruct a.npz --gain 0 -o out.h5", "gain"),
        ("reconstruct a.npz --frame-axis 3 -o out.h5", "frame axis"),
        ("reconstruct a.npz --prior scan.h5 -o out.h5", "not a prior"),
        ("simulate teapot -o out.h5", "truncated_gaussian"),
        ("simulate gaussian --photons 1 --snr 1 -o out.h5", "not both"),
        ("simulate gaussian --photons 0 -o out.h5", "photons"),
        ("learn b.png -o out.h5", "does not exist"),
        ("show scan.h5 -o out.png", "not a result"),
        ("demo -o a.npz", "folder"),
        # The input is missing too, so these show that the output is checked first.
        ("reconstruct b.npz -o cut.npz", "--force"),
        ("reconstruct b.npz -o nowhere/out.h5", "nowhere"),
        ("compare b.npz -o out.txt", r"\.png"),
        ("reconstruct b.npz -o out.txt", r"\.h5"),
    ],
)
def test_bad_files_and_options(refused, line, cause):
    Path("cut.npz").write_bytes(Path("a.npz").read_bytes()[:1000])
    np.savez("unclear.npz", a=ONES, b=ONES)
    pl.Scan(ONES, pl.CodedDiffraction(ONES)).save("scan.h5")
    np.save("small.npy", ONES[0, :5])
    pl.Dictionary(np.eye(4, dtype=np.complex64)).save("prior.h5")
    refused(line, cause)


@pytest.mark.parametrize("output", ["a.npz", "soft.npz", "hard.npz"])
@pytest.mark.parametrize(
    "inputs",
    [
        "a.npz:intensities",
        "soft.npz",
        *(f"b.npy --{name} a.npz" for name in ("masks", "dark", "support")),
    ],
)
def test_an_input_is_never_replaced(refused, inputs, output):
    Path("soft.npz").symlink_to("a.npz")
    Path("hard.npz").hardlink_to("a.npz")
    refused(f"reconstruct {inputs} --force -o {output}", "never replaced")


def test_ctrl_c_while_writing_leaves_the_old_file(run, monkeypatch):
    def interrupt(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    save()
    Path("out.npz").write_text("old")
    before = snapshot()
    monkeypatch.setattr(np, "savez", interrupt)
    assert run("reconstruct a.npz --method gs-f --centered -o out.npz --force").status == 130
    assert snapshot() == before


@pytest.mark.parametrize("name", ["r.tif", "r.npz", "r.mat"])
def test_show_asks_for_the_whole_result(run, refused, name):
    run("simulate gaussian --shape 16 16 --photons 2000 -o scan.h5")
    assert run(f"reconstruct scan.h5 --method gs-f -o {name}").status == 0
    refused(f"show {name} -o out.png", r"needs the \.h5 result")
