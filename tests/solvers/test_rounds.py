"""What the gradient solver's stages decide, on holograms whose answer is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, optimize

import phaseless as pl
from phaseless.instruments.near_field.ladder import doubled_fit, halved
from phaseless.model.likelihood import likelihood
from phaseless.pipeline import preparation
from phaseless.solvers.border import padded, with_free_border
from phaseless.solvers.curvature import Curvature
from phaseless.solvers.descent import descend_near
from phaseless.solvers.mixing import Mix
from phaseless.solvers.search import converged, escaped, finished
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.absorption import with_tied_absorption


def hills(side, seed=0):
    image = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), 2)
    return np.pad(image[8:-8, 8:-8], 8, "linear_ramp") / image.std()


@pytest.fixture
def posed(monkeypatch):
    """The problem of two planes, as the survey gets it."""

    class PosedError(Exception):
        pass

    def stop(_, problem):
        raise PosedError(problem)

    def pose(field, photons=300, distances=(20e-6, 60e-6)):
        optics = pl.NearField(distances, wavelength=500e-9, pixel_size=1e-6)
        frames = np.random.default_rng(1).poisson(photons * pl.simulate(field, optics))
        with pytest.raises(PosedError) as caught:
            pl.reconstruct(frames, optics, noise=pl.Poisson(1))
        return caught.value.args[0]

    monkeypatch.setattr(preparation, "surveyed", stop)
    return pose


def fitted(problem, field=None):
    start = problem.empty_beam if field is None else np.complex64(field)
    return finished(converged(SmoothFit.starting(problem, start), 6))


@pytest.mark.parametrize("is_view_right", [True, False])
def test_a_free_border_is_weighed_apart_from_the_view(posed, is_view_right):
    truth = np.exp(0.4j * hills(64))
    problem = with_free_border(posed(truth))
    smooth = np.complex64(padded(truth, problem.optics))
    noise, view = np.random.default_rng(2).normal(size=smooth.shape), problem.optics.view
    sharp = np.complex64(smooth + noise)
    if is_view_right:
        smooth[view], sharp[view] = truth**0.7, truth
    mix = Mix.judged(problem, smooth, sharp, 0.0)
    assert mix.weight == pytest.approx(float(is_view_right), abs=0.15)
    assert mix.border_weight < 0.15
    assert abs(mix.of(smooth, sharp)[view] - truth).mean() < 0.03


@pytest.mark.parametrize(("height", "is_tried"), [(0.2, False), (1.5, True)])
def test_other_starts_are_tried_only_for_a_steep_object(posed, height, is_tried):
    truth = np.exp(1j * height * hills(48))
    assert any(True for _ in escaped(fitted(posed(truth), truth))) == is_tried


def test_rounds_that_alternate_end_with_the_likelier():
    class Alternating(SimpleNamespace):
        problem = SimpleNamespace(has_misfit=False, model=None)
        has_converged, has_roughly_converged, freedom = False, True, 1000

        def advanced(self, *_):
            return Alternating(negative_log_evidence=-self.negative_log_evidence)

    rounds = list(converged(Alternating(negative_log_evidence=-50)))
    assert [one.negative_log_evidence for one in rounds] == [50, -50, 50, -50]


def test_absorption_is_tied_only_to_the_phase_that_it_follows(posed):
    alike, unlike = (
        fitted(posed(np.exp(0.3j * hills(64) - 0.12 * hills(64, seed)))) for seed in (0, 1)
    )
    assert with_tied_absorption(alike, []).polar.absorption == pytest.approx(-0.4, abs=0.06)
    assert with_tied_absorption(unlike, []) is unlike


def test_the_empty_beam_of_large_pixels_holds_in_small_ones(posed):
    whole = posed(np.exp(0.2j * hills(144)), distances=(200e-6, 400e-6))
    is_empty = np.indices((72, 72))[1] < 30
    coarse = fitted(halved(whole).changed(empty=is_empty))
    empty = doubled_fit(coarse, whole).problem.empty
    np.testing.assert_array_equal(empty, np.kron(is_empty, np.ones((2, 2), bool)))


def test_a_descent_near_a_field_finds_the_minimum_that_scipy_finds(posed):
    truth = np.exp(0.3j * hills(20)).astype(np.complex64)
    problem, mean = posed(truth), truth**0.8
    curvature = Curvature.at(problem, truth)

    def objective(point):
        field = point.view(complex).reshape(truth.shape)
        value, by_field, _ = likelihood(problem, np.complex64(field))
        gradient = by_field + curvature.mean * (field - mean)
        return value + curvature.mean * np.sum(abs(field - mean) ** 2) / 2, gradient.view(float)

    start = mean.astype(complex).view(float).ravel()
    best = optimize.minimize(objective, start, jac=True, method="L-BFGS-B").x.view(complex)
    found = descend_near(problem, mean, curvature.mean, mean, curvature, 8)
    assert np.linalg.norm(found.ravel() - best) < 0.02 * np.linalg.norm(mean.ravel() - best)
