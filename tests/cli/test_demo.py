from functools import partial
from pathlib import Path

import numpy as np
import pytest

import phaseless as pl
from phaseless.cli.demo import Instrument
from phaseless.jobs.demos import DEMOS, coded_diffraction


def test_the_demo_runs_again_and_replaces_nothing(run, monkeypatch):
    monkeypatch.setitem(DEMOS, "coded-diffraction", partial(coded_diffraction, (24, 24)))
    first = run("demo")
    assert (first.status, first.out.count("RMSE")) == (0, 2)
    Path("phaseless-demo/result.h5").write_text("mine")
    assert run("demo coded-diffraction").status == 0
    assert Path("phaseless-demo/result.h5").read_text() == "mine"
    assert Path("phaseless-demo/demo-2.png").exists()


@pytest.mark.parametrize("instrument", Instrument)
def test_each_demo_is_a_scan_of_photon_counts_that_can_be_stored(instrument, tmp_path):
    DEMOS[instrument]().scan.save(tmp_path / "scan.h5")
    scan = pl.load(tmp_path / "scan.h5")
    counts = scan.intensities / scan.noise.gain
    np.testing.assert_allclose(counts, np.rint(counts), atol=1e-2)
    assert counts.shape[1:] == tuple(scan.optics.sized(counts.shape).frames_shape[1:])
    assert scan.optics.is_complete == (instrument != "ptychography")


def test_the_demo_finds_a_probe_and_beats_the_usual_method(run):
    outcome = run("demo ptychography")
    usual, default = (float(part.split()[0]) for part in outcome.out.split("RMSE")[1:])
    assert default < usual < 0.2
    assert pl.load("phaseless-demo/result.h5").trusted
