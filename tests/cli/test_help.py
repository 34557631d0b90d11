import re
from dataclasses import fields
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

import phaseless as pl
from phaseless.cli.instruments import INSTRUMENTS
from phaseless.cli.scan_options import ScanOptions


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_an_instrument_fits_one_screen_and_has_only_real_options(run, name):
    lines = run(f"help {name}").out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert INSTRUMENTS[name].options.keys() <= {field.name for field in fields(ScanOptions)}
    assert name in run("help").out
    assert (Path(__file__).parents[2] / "docs" / f"{INSTRUMENTS[name].page}.md").exists()


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_the_examples_state_all_of_their_instrument(run, monkeypatch, name):
    rng = np.random.default_rng(0)
    frames = rng.poisson(50, (49, 32, 32)).astype(np.uint16)
    for file in ("stack.tif", "frames.tif", "beads.tif"):
        tifffile.imwrite(file, frames)
    tifffile.imwrite("hologram.tif", frames[0])
    np.save("cube.npy", frames)
    np.save("masks.npy", pl.random_masks(49, (32, 32)))
    np.savetxt("stage.csv", rng.random((49, 2)) * 40, delimiter=",", header="y,x", comments="")
    with h5py.File("raw.h5", "w") as file:
        file["data"] = frames

    read = []

    def stop_before_the_work(job, *_, **__):
        read.append(type(job.scan.optics))
        raise pl.InputError("read")

    monkeypatch.setattr("phaseless.jobs.Job.run", stop_before_the_work)
    text = run(f"help {name}").out.replace("\\\n", "")
    examples = [
        one for one in re.findall(r"phaseless (reconstruct \w.*)", text) if "cxi" not in one
    ]
    assert [run(one).err for one in examples] == ["Error: read\n"] * len(examples)
    assert set(read) == {getattr(pl, INSTRUMENTS[name].optics)}


def test_the_long_help_and_a_wrong_name_lead_to_the_instruments(run):
    assert "phaseless help" in " ".join(run("reconstruct --help").out.splitlines()[-3:])
    refused = run("help telescope")
    assert refused.status == 2
    assert "Choose from microscope, hologram" in refused.err
