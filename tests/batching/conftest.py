from pathlib import Path

import numpy as np
import pytest

import phaseless as pl


@pytest.fixture
def make_scan(tmp_path, monkeypatch):
    """Save a small scan in an empty folder. With the wrong masks its result is not trusted."""
    monkeypatch.chdir(tmp_path)

    def make_scan(name, seed=0, *, wrong_masks=False):
        truth = np.exp(1j * pl.objects.surface("truncated_gaussian", (24, 24)) / 8)
        optics = pl.CodedDiffraction(pl.random_masks(8, truth.shape), centered=False)
        noise = pl.Poisson(0.05)
        intensities = pl.simulate(truth, optics, noise, seed=seed)
        if wrong_masks:
            optics = pl.CodedDiffraction(pl.random_masks(8, truth.shape, seed=1), centered=False)
        scan = pl.Scan(intensities, optics, noise=noise)
        Path(name).parent.mkdir(exist_ok=True)
        scan.save(name, overwrite=True)
        return scan

    return make_scan
