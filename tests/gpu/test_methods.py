"""Each method on tensors that obey a GPU's rules."""

import subprocess
import sys

import numpy as np
import pytest
from strict_tensors import StrictTensors

import phaseless as pl
from phaseless.backend import single, to_numpy
from phaseless.pipeline import preparation
from phaseless.sparse import twins
from phaseless.sparse.patches import PatchGrid
from phaseless.sparse.pursuit import approximator
from phaseless.survey.calibration import Calibration
from phaseless.survey.instrument import Survey

SHAPE = (32, 37)
TRUTH = np.exp(0.3j * pl.objects.surface("mountain", SHAPE))
LIGHT = {"wavelength": 5e-7, "pixel_size": 1e-6}
OPTICS = {
    "coded": pl.CodedDiffraction(pl.random_masks(8, SHAPE)),
    "real masks": pl.CodedDiffraction(pl.random_masks(4, SHAPE).real, False),
    "near field": pl.NearField([2e-5, 6e-5, 2e-4], **LIGHT),
    "ptychography": pl.Ptychography(
        pl.random_masks(1, (16, 16))[0],
        4.2 * np.argwhere(np.ones((5, 6))) * [0.95, 1],
        centered=False,
    ),
    "matrices": pl.MatrixOptics(*(pl.random_masks(1, (4 * n, n), n)[0] for n in SHAPE)),
}


def normal(*shape):
    return single(np.random.default_rng(0).standard_normal((*shape, 2)) @ [1, 1j])


@pytest.mark.parametrize(
    ("method", "optics"),
    [
        *((name, "coded") for name in ("adaptive", "gs", "gs-f", "wf", "twf")),
        *((name, "real masks") for name in ("adaptive", "dolphin", "hio", "wf")),
        *(("adaptive", optics) for optics in ("near field", "ptychography", "matrices")),
        (pl.DLPR(iterations=3, batches=3, patch=6, atoms=48), "coded"),
        (pl.DOLPHIn(iterations=30, max_atoms=4), "real masks"),
        (pl.SPAR(iterations=2), "coded"),
        (pl.TV(steps=10), "real masks"),
    ],
)
def test_tensors_give_what_numpy_gives(method, optics, tensor):
    bounds = (0, 1.2) if optics == "real masks" else None
    truth = TRUTH.real**2 if bounds else TRUTH
    frames = pl.simulate(truth, OPTICS[optics], pl.noise_for(truth, OPTICS[optics], 200))
    options = {"bounds": bounds, "refine": False}
    plain = pl.reconstruct(frames, OPTICS[optics], method, **options)
    with StrictTensors():
        result = pl.reconstruct(tensor(frames), OPTICS[optics], method, **options)
    assert result.field.device == tensor(frames).device
    assert result.trusted == plain.trusted
    errors = [
        np.linalg.norm(field - truth) if bounds else pl.metrics.phase_rmse(field, truth)
        for field in (plain.field, to_numpy(result.field))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


@pytest.mark.parametrize(
    ("method", "optics"),
    [
        *((pl.GSF(iterations=5), optics) for optics in ("near field", "ptychography", "matrices")),
        *((pl.TV(iterations=3, steps=10), optics) for optics in ("near field", "matrices")),
        *((name, "near field") for name in ("backpropagation", "tie", "ctf")),
        (pl.RPIE(iterations=3), "ptychography"),
    ],
)
def test_tensors_take_the_steps_that_numpy_takes(method, optics, tensor, monkeypatch):
    # The survey would take most of the time, and runs on these optics before the default method.
    monkeypatch.setattr(
        preparation, "surveyed", lambda _, one: Survey(one, [], Calibration(one.model))
    )
    frames = pl.simulate(TRUTH, OPTICS[optics], pl.noise_for(TRUTH, OPTICS[optics], 200))
    plain = pl.reconstruct(frames, OPTICS[optics], method).field
    with StrictTensors():
        field = pl.reconstruct(tensor(frames), OPTICS[optics], method).field
    assert np.linalg.norm(to_numpy(field) - plain) < 0.01 * np.linalg.norm(plain)


def test_twins_match_their_kernels(tensor):
    image, atoms = (
        normal(20, 23),
        single(pl.sparse.learn_dictionary(normal(16, 99), 40, batches=1).T),
    )
    grid = PatchGrid.covering(image.shape, 4, stride=3)
    patches = grid.extract(image)
    np.testing.assert_array_equal(grid.extract(tensor(image)).cpu(), patches)
    np.testing.assert_allclose(grid.add_up(tensor(patches)).cpu(), grid.add_up(patches), atol=1e-5)

    expected, used = approximator(atoms, 16, 9.0)(patches)
    found, taken = twins.approximate(tensor(atoms), tensor(patches), 16, 9.0)
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-3)
    assert taken == used


def test_an_absent_device_is_named():
    with pytest.raises(ValueError, match="no device cuda:99"):
        pl.reconstruct(np.ones((8, *SHAPE)), OPTICS["coded"], device="cuda:99")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"pip install .*\[gpu\]"):
        pl.reconstruct(np.ones((8, *SHAPE)), OPTICS["coded"], device="cuda")


def test_a_plain_run_imports_neither_extra():
    program = (
        "import sys, numpy, phaseless as pl, phaseless.cli;"
        "optics = pl.CodedDiffraction(pl.random_masks(8, (16, 16)));"
        "pl.reconstruct(pl.simulate(numpy.ones((16, 16)), optics), optics, 'gs');"
        "print({'torch', 'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
