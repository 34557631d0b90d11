from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import phaseless as pl
from phaseless.cli import main

PAGANIN = "--method paganin --material 100 --distance 50mm --wavelength 60pm --pixel-size 1um"


@pytest.fixture(scope="session")
def optics():
    return pl.NearField([0.05], wavelength=6e-11, pixel_size=1e-6, shape=(40, 48))


@pytest.fixture(scope="session")
def holograms(optics):
    """Six X-ray holograms, (T, H, W), of a grain whose δ/β is 100 and which moves."""
    grain = np.zeros(optics.field_shape)
    grain[15:25, 12:20] = 1
    depths = [gaussian_filter(np.roll(grain, 3 * t, axis=1), 1.5) for t in range(6)]
    light = [pl.simulate(np.exp(-depth * (0.01 + 1j)), optics)[0] for depth in depths]
    frames = np.random.default_rng(0).poisson(2e4 * np.array(light)).astype(np.uint16)
    frames.flags.writeable = False
    return frames


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `phaseless reconstruct --series` in an empty folder, by default on such holograms."""
    monkeypatch.chdir(tmp_path)

    def run(line, options=PAGANIN):
        with pytest.raises(SystemExit) as stop:
            main(["reconstruct", "--series", *options.split(), *line.split()])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def stored():
    def stored(path, name="phase"):
        with h5py.File(path) as file:
            dataset = file[name]
            return dataset.asstr()[()] if dataset.dtype == object else dataset[()]

    return stored


@pytest.fixture(scope="session")
def phases(holograms, optics):
    """What any file of the holograms should give."""
    results = pl.reconstruct_series(holograms, optics, "paganin", material=100)
    return np.array([result.phase for result in results])
