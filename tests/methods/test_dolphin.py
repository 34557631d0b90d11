"""DOLPHIn's steps against their definitions, and the method as a whole."""

from dataclasses import replace

import numpy as np
import pytest

import phaseless as pl
from phaseless.methods import Problem
from phaseless.methods.dolphin import DOLPHIn, _ImageDescent
from phaseless.model import Data, Model
from phaseless.model.detector import Detector
from phaseless.sparse.ista import Ista
from phaseless.sparse.learning import unit_rows
from phaseless.sparse.patch_model import PatchModel
from phaseless.sparse.patches import PatchGrid

SHORT = DOLPHIn(iterations=30, fixed_iterations=10)


def picture(shape=(44, 53)):
    """A ramp with a disc on it, at a size that is no multiple of the patch."""
    rows, columns = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    return 0.2 + 0.3 * columns + 0.4 * (np.hypot(rows - 0.5, columns - 0.4) < 0.25)


def ternary(shape):
    masks = np.random.default_rng(0).choice([1, -1, 0, 0], (2, *shape))
    return pl.CodedDiffraction(masks, centered=False)


def solve(truth, method=SHORT, optics=None, snr=20, scale=1.0, **options):
    optics = optics or ternary(truth.shape)
    noise = pl.noise_for(truth, optics, snr=snr)
    frames = pl.simulate(truth, optics, noise) * scale**2
    options = {"bounds": (0, scale), "noise": noise.scaled(scale**2)} | options
    return pl.reconstruct(frames, optics, method, **options)


def random_atoms(count, length):
    return unit_rows(np.random.default_rng(1).standard_normal((count, length), np.float32))


def patch_model(stride=1):
    """Enough overlapping patches for several blocks."""
    image = np.random.default_rng(2).random((37, 50), np.float32)
    model = PatchModel(PatchGrid.covering(image.shape, 4, stride), random_atoms(24, 16), image)
    return model, image, model.shrink(image, 0.1, 20)


def measure(model, image):
    """Of the codes as they are."""
    return model.shrink(image.astype(np.float32), 0.0, steps=0)


def test_ista_reaches_the_lasso_of_coordinate_descent():
    atoms, signals = random_atoms(20, 12), np.random.default_rng(0).random((9, 12), np.float32)
    codes = Ista(atoms).improve(np.zeros((9, 20), np.float32), signals, 0.2, 2000)
    expected = pl.sparse.lasso(atoms.T, signals.T, 0.2).toarray().T
    np.testing.assert_allclose(codes, expected, atol=1e-3)


def test_patch_terms_match_their_definitions():
    model, image, coding = patch_model()
    assert len(model.blocks) > 1
    total, count, distance = np.zeros(image.shape), np.zeros(image.shape), 0.0
    for block, codes in zip(model.blocks, model.codes, strict=True):
        windows = [np.s_[r : r + 4, c : c + 4] for r in block.rows for c in block.columns]
        for window, patch in zip(windows, (codes @ model.atoms).reshape(-1, 4, 4), strict=True):
            total[window] += patch
            count[window] += 1
            distance += np.sum((image[window] - patch) ** 2)
    codes = np.vstack(model.codes)
    np.testing.assert_allclose(coding.patch_image, total / count, atol=1e-5)
    expected = distance, abs(codes).sum(), np.count_nonzero(codes) / len(codes)
    assert coding[1:] == pytest.approx(expected, rel=1e-4)


def test_refitting_lowers_the_distance_and_redraws_unused_atoms():
    model, image, _ = patch_model()
    for codes in model.codes:
        codes[:, 5] = 0
    unused, before = model.atoms[5].copy(), measure(model, image)
    model.refit_atoms(image, np.random.default_rng(0))
    after = measure(model, image)
    assert after.distance < before.distance
    assert after.l1_norm <= before.l1_norm * (1 + 1e-6)
    assert abs(model.atoms[5] @ unused) < 0.9
    np.testing.assert_allclose(np.linalg.norm(model.atoms, axis=1), 1, atol=1e-5)


def test_image_step_follows_the_gradient_of_the_whole_objective():
    model, _, coding = patch_model(stride=3)
    truth = picture((37, 50)).astype(np.float32)
    optics, rng = ternary(truth.shape), np.random.default_rng(0)
    frames = abs(optics.forward(truth)) ** 2
    model_of_light = Model(optics, Detector(), pl.Gaussian(0), pl.PoissonGaussian(0, 0))
    data = Data(frames, frames >= 0, *[frames < 0] * 4)
    problem = Problem(model_of_light, data, rng, bounds=(-99, 99))
    image = rng.random(truth.shape, np.float32)

    def objective(image):
        residual = frames - abs(np.fft.fft2(optics.masks * image, norm="ortho")) ** 2
        return np.sum(residual**2) / 4 + 0.3 * measure(model, image).distance / 2

    descent = _ImageDescent(problem, image, 0.3 * model.overlap, growth=1)
    moved, relief = descent.towards(coding.patch_image)
    fall = measure(model, image).distance - measure(model, moved).distance
    assert relief == pytest.approx(0.3 * fall / 2, rel=1e-3)
    step = moved - image
    probes = rng.standard_normal((6, *image.shape))
    slopes = [objective(image + 0.01 * p) - objective(image - 0.01 * p) for p in probes]
    along = np.sum(probes * step, axis=(1, 2))
    assert along @ slopes / np.linalg.norm(along) / np.linalg.norm(slopes) < -0.9999


@pytest.mark.parametrize(
    "settings", [{}, {"stride": 3}, {"max_atoms": 4}, {"random_start": True}], ids=str
)
def test_objective_never_rises_and_wirtinger_flow_is_beaten(settings):
    truth = picture()
    result = solve(truth, DOLPHIn(**settings))
    objective = result.history["objective"]
    assert len(objective) == 75
    assert (np.diff(objective) <= 1e-6 * objective[1:]).all()
    plain = pl.metrics.psnr(solve(truth, pl.WF(iterations=75)).field, truth)
    for image in (result.field, result.patch_image):
        assert image.dtype == np.float32
        assert 0 <= image.min() <= image.max() <= 1 + 1e-6
        assert pl.metrics.psnr(image, truth) > plain + 8
    assert 0 < result.mean_atoms <= settings.get("max_atoms", 20)


@pytest.mark.parametrize("two_sided", [False, True])
def test_default_weights_suit_matrices(two_sided):
    truth, rng = picture((32, 32)), np.random.default_rng(0)
    left, right = rng.normal(size=(2, 128, 32)) + 1j * rng.normal(size=(2, 128, 32))
    optics = pl.MatrixOptics(left, right if two_sided else None)
    plain, ours = (solve(truth, m, optics, snr=10).field for m in (pl.WF(iterations=75), SHORT))
    assert pl.metrics.psnr(ours, truth) > pl.metrics.psnr(plain, truth) + 2.8


def test_units_change_nothing():
    np.testing.assert_allclose(
        solve(picture(), scale=256.0).field / 256, solve(picture()).field, atol=1e-3
    )


def test_dictionary_is_fixed_at_first():
    kept = solve(picture(), replace(SHORT, iterations=10)).prior.atoms
    learned = solve(picture(), replace(SHORT, iterations=11)).prior.atoms
    np.testing.assert_allclose(kept @ kept.T, 2 * np.eye(64), atol=1e-5)  # two orthonormal bases
    assert abs(learned - kept).max() > 0.01


def test_learned_prior_is_real_and_kept(tmp_path):
    truth = picture()
    prior = pl.learn([picture((60, 40))], DOLPHIn(patch=6))
    result = solve(truth, prior=prior)
    assert pl.metrics.psnr(result.field, truth) > pl.metrics.psnr(solve(truth).field, truth) - 1
    result.save(tmp_path / "result.h5")
    loaded = pl.load(tmp_path / "result.h5")
    assert loaded.settings == SHORT
    assert loaded.prior.atoms.dtype == np.float32
    np.testing.assert_array_equal(loaded.prior.atoms, prior.atoms)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: solve(picture(), bounds=None), "dolphin.*bounds"),
        (lambda: solve(picture(), prior=pl.Dictionary(1j * np.eye(4))), "real dictionary"),
        (lambda: solve(picture((6, 40))), "smaller than a patch"),
        (lambda: solve(picture(), DOLPHIn(stride=9)), "stride"),
        (lambda: solve(picture(), DOLPHIn(max_atoms=129)), "128 atoms"),
        (lambda: DOLPHIn(max_atoms=0), "max_atoms"),
        (lambda: DOLPHIn(threshold=-1), "threshold"),
        (lambda: DOLPHIn(threshold=0.1, max_atoms=4), "not both"),
        (lambda: pl.learn(np.exp(1j * picture()), DOLPHIn()), "real images"),
    ],
)
def test_refusals(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
