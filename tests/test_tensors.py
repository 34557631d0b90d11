"""The path that a GPU takes, on CPU tensors unless a GPU is there."""

import subprocess
import sys

import numpy as np
import pytest

import phaseless as pl
from phaseless.backend import single
from phaseless.sparse import twins
from phaseless.sparse.patches import PatchGrid
from phaseless.sparse.pursuit import approximator
from phaseless.sparse.shrinkage import lasso_rows

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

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


def tensor(array):
    return torch.as_tensor(array, device=DEVICE)


def normal(*shape):
    return single(np.random.default_rng(0).standard_normal((*shape, 2)) @ [1, 1j])


@pytest.mark.parametrize(
    ("method", "optics"),
    [
        *((name, "coded") for name in ("adaptive", "gs", "gs-f", "wf", "twf")),
        *((name, "real masks") for name in ("adaptive", "dolphin", "hio", "wf")),
        *((name, optics) for name in ("adaptive", "gs-f") for optics in list(OPTICS)[2:]),
        (pl.DLPR(iterations=4, batches=5, atoms=64), "coded"),
        (pl.DOLPHIn(iterations=30, max_atoms=4), "real masks"),
        (pl.SPAR(iterations=5), "coded"),
        *((pl.TV(steps=10), optics) for optics in ("near field", "real masks", "matrices")),
        *((name, "near field") for name in ("backpropagation", "tie", "ctf")),
    ],
)
def test_tensors_give_what_numpy_gives(method, optics):
    bounds = (0, 1.2) if optics == "real masks" else None
    truth = TRUTH.real**2 if bounds else TRUTH
    frames = pl.simulate(truth, OPTICS[optics], pl.noise_for(truth, OPTICS[optics], 200))
    plain, result = (
        pl.reconstruct(kind(frames), OPTICS[optics], method, bounds=bounds)
        for kind in (np.asarray, tensor)
    )
    assert result.field.device.type == DEVICE
    assert result.trusted == plain.trusted
    errors = [
        np.linalg.norm(field - truth) if bounds else pl.metrics.phase_rmse(field, truth)
        for field in (plain.field, result.field.cpu().numpy())
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


@pytest.mark.parametrize("is_blind", [True, False], ids=["probe", "positions"])
def test_tensors_find_what_a_scan_does_not_state(is_blind):
    radii, stated = np.hypot(*(np.indices((16, 16)) - 8)), OPTICS["ptychography"]
    stated = stated.with_probe(np.exp(0.1j * radii**2 - (radii / 5) ** 4)[None])
    jitter = np.random.default_rng(0).normal(0, 0.4 * (not is_blind), stated.positions.shape)
    truth = TRUTH * np.exp(0.2j * np.random.default_rng(1).standard_normal(SHAPE))
    frames = pl.simulate(truth, stated.with_places(stated.positions + jitter), pl.Poisson(1e-3))
    optics = pl.Ptychography(None if is_blind else stated.probe, stated.positions)
    result = pl.reconstruct(tensor(frames), optics)
    assert not result.doubts
    assert np.std(result.optics.positions - stated.positions - jitter) < 0.1


def test_tensors_in_fourier_ptychography():
    directions = pl.led_directions((5, 5), 0.06, 1.0)
    optics = pl.FourierPtychography(directions, **LIGHT, numerical_aperture=0.15, upsampling=2)
    truth = np.exp(0.3j * np.sin(np.indices((32, 32)).sum(axis=0) * np.pi / 8))
    result = pl.reconstruct(tensor(pl.simulate(truth, optics, pl.Poisson(1e-3))), optics)
    assert pl.metrics.phase_rmse(result.field, truth) < 0.1


def test_a_tensor_result_can_be_scored_and_saved(tmp_path):
    frames = pl.simulate(tensor(TRUTH), OPTICS["coded"])
    result = pl.reconstruct(frames, OPTICS["coded"], "gs")
    assert pl.metrics.phase_rmse(result.field, TRUTH) < 1e-3
    result.save(tmp_path / "result.h5")
    np.testing.assert_allclose(pl.load(tmp_path / "result.h5").phase, result.phase.cpu(), atol=1e-6)


def test_twins_match_their_kernels():
    image, atoms = (
        normal(20, 23),
        single(pl.sparse.learn_dictionary(normal(16, 99), 40, batches=1).T),
    )
    grid = PatchGrid.covering(image.shape, 4, stride=3)
    patches, gram = grid.extract(image), atoms @ atoms.conj().T
    np.testing.assert_array_equal(grid.extract(tensor(image)).cpu(), patches)
    np.testing.assert_allclose(grid.add_up(tensor(patches)).cpu(), grid.add_up(patches), atol=1e-5)

    expected, used = approximator(atoms, 16, 9.0)(patches)
    found, taken = twins.approximate(tensor(atoms), tensor(patches), 16, 9.0)
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-3)
    assert taken == used

    codes = lasso_rows(*map(tensor, (atoms, gram, patches)), 0.5, 1e-6).cpu()
    np.testing.assert_allclose(codes, lasso_rows(atoms, gram, patches, 0.5, 1e-6), atol=2e-3)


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
