import numpy as np
import pytest
from scipy.special import softmax

from phaseless.backend import single
from phaseless.priors.mixture import Mixture, MixtureFilter
from phaseless.priors.mixture_learning import MixtureLearner
from phaseless.priors.shortlist import NEGLIGIBLE

NOISE = 0.2


def normal(rng, *shape):
    return rng.standard_normal((*shape, 2)) @ [1, 1j] / 2**0.5


@pytest.fixture
def mixture():
    rng = np.random.default_rng(0)
    atoms = np.hstack([np.linalg.qr(normal(rng, 16, rank)).Q for rank in (1, 3)])
    variances, floors = np.array([9.0, 6, 3, 2]), np.array([0, 0.1])
    return Mixture(
        atoms, np.array([0, 1, 1, 1]), variances, np.array([0.6, 0.4]), floors, 0 * floors
    )


def covariances(mixture):
    return [
        (mixture.atoms * mixture.variances * (mixture.groups == k)) @ mixture.atoms.conj().T
        + floor * np.eye(16)
        for k, floor in enumerate(mixture.floors)
    ]


def posterior_mean(mixture, patch):
    scores, means = [], []
    for weight, covariance in zip(mixture.weights, covariances(mixture), strict=True):
        total = covariance + NOISE * np.eye(16)
        solved = np.linalg.solve(total, patch)
        scores.append(np.log(weight) - np.linalg.slogdet(total)[1] - np.vdot(patch, solved).real)
        means.append(covariance @ solved)
    scores = np.array(scores)
    return softmax(np.where(scores > scores.max() - NEGLIGIBLE, scores, -np.inf)) @ np.array(means)


def test_the_filter_is_the_posterior_mean_and_knows_its_divergence(mixture):
    patches = 0.5 * normal(np.random.default_rng(1), 12, 16)
    means, freedom = MixtureFilter(mixture, NOISE, single(patches)).filter(single(patches))
    for patch, mean, claimed in zip(patches, means, freedom, strict=True):
        exact = posterior_mean(mixture, patch)
        np.testing.assert_allclose(mean, exact, atol=1e-4)
        steps = np.vstack([np.eye(16), 1j * np.eye(16)])
        slopes = [np.vdot(s, posterior_mean(mixture, patch + 1e-6 * s) - exact) for s in steps]
        assert claimed == pytest.approx(np.sum(slopes).real / 2e-6, rel=0.01)


@pytest.mark.parametrize("is_real", [False, True])
def test_a_shortlist_finds_the_gaussian_that_all_atoms_would(is_real):
    rng, count, rank = np.random.default_rng(3), 12, 15
    bases = normal(rng, count, 64, rank)
    bases = np.linalg.qr(bases.real - bases.real.mean(axis=1)[:, None] if is_real else bases).Q
    variances, labels = 20 / np.arange(1, rank + 1) ** 2, rng.integers(count, size=400)
    parts = (
        np.hstack(bases),
        np.arange(count).repeat(rank),
        np.tile(variances, count),
        np.full(count, 1 / count),
    )
    patches = np.einsum("nlr,nr->nl", bases[labels], normal(rng, 400, rank) * variances**0.5)
    patches = patches + NOISE**0.5 * normal(rng, 400, 64)
    patches = single(
        2**0.5 * (patches.real - patches.real.mean(1)[:, None]) if is_real else patches
    )
    wiener = MixtureFilter(Mixture(*parts, np.zeros(count), np.zeros(count)), NOISE, patches)
    coefficients, gains = patches @ bases.conj(), variances / (variances + NOISE)
    best = (abs(coefficients) ** 2 @ gains).argmax(axis=0)
    assert np.mean(wiener.classify(patches)[0] == best) > 0.98
    exact = np.einsum("nlr,nr->nl", bases[best], gains * coefficients[best, np.arange(400)])
    assert np.median(abs(wiener.filter(patches)[0] - exact)) < 1e-4


def test_learning_removes_the_noise_from_the_covariances(mixture):
    rng = np.random.default_rng(2)
    first, second = (
        normal(rng, 4000, 16) @ np.linalg.cholesky(covariance + NOISE * np.eye(16)).T
        for covariance in covariances(mixture)
    )
    patches, learner = single(np.vstack([first, second])), MixtureLearner(4, 2, rng)
    for _ in range(12):
        learner.step(patches, NOISE, len(patches))
    learned = learner.mixture
    for truth in covariances(mixture):
        misses = [np.linalg.norm(found - truth) for found in covariances(learned)]
        assert min(misses) < 0.25 * np.linalg.norm(truth)
