"""Windows' command lines and code pages."""

import io
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import typer.core

import phaseless as pl
from phaseless.cli import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_on_windows(line, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(name="nt", environ=os.environ))
    monkeypatch.setattr(sys, "argv", ["phaseless", *line.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def test_a_glob_stays_the_frames_of_one_scan(monkeypatch):
    optics = pl.CodedDiffraction(pl.random_masks(8, (12, 12)), centered=False)
    np.save("masks.npy", optics.masks)
    truth = np.exp(1j * np.tri(12))
    for number, frame in enumerate(pl.simulate(truth, optics, pl.Poisson(1e-4))):
        np.save(f"f{number}.npy", frame)
    line = "reconstruct f*.npy --masks masks.npy --no-centered --method gs -o out.h5"
    assert run_on_windows(line, monkeypatch) == 0
    assert pl.metrics.phase_rmse(pl.load("out.h5").field, truth) < 0.02


def test_a_glob_gives_learn_images_of_any_size(monkeypatch):
    def learn(fields, *_, **__):
        shapes.update(field.shape for field in fields)
        return pl.Dictionary(np.eye(4))

    shapes = set()
    monkeypatch.setattr(pl, "learn", learn)
    np.save("cell.npy", np.ones((8, 9)))
    np.save("bead.npy", np.ones((10, 12)))
    assert run_on_windows("learn *.npy -o prior.h5", monkeypatch) == 0
    assert shapes == {(8, 9), (10, 12)}


def test_letters_that_the_code_page_lacks_are_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert run_on_windows("simulate octants --shape 8 8 -o é-φ.h5", monkeypatch) == 0
    assert "é-\\u03c6.h5" in written.getvalue().decode("cp1252")
