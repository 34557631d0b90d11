"""The gradient solver's parts against brute force."""

import numpy as np
import pytest
from scipy import stats

import phaseless as pl
from phaseless.model import Data, Model
from phaseless.model.detector import Detector
from phaseless.model.likelihood import Information, likelihood
from phaseless.model.problem import Problem
from phaseless.noise import Deviance
from phaseless.solvers.curvature import Curvature
from phaseless.solvers.minimisers import conjugate_gradients, quasi_newton
from phaseless.solvers.polar import Polar
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.solvers.uncertainty import phase_errors
from phaseless.stacks.planes import DRIFT
from phaseless.stacks.tilt import share_tilt
from phaseless.survey.contest import Contest

RNG = np.random.default_rng(0)
SHAPE = (10, 12)
FIELD = np.exp(1j * RNG.normal(0, 0.4, SHAPE)).astype(np.complex64)
CHANGE = (RNG.normal(size=(*SHAPE, 2)) @ [1, 1j]).astype(np.complex64)
OPTICS = pl.CodedDiffraction(pl.random_masks(6, SHAPE) + 0.5)


def problem_for(frames):
    noise, none = pl.PoissonGaussian(0.01, 0.02), np.zeros(frames.shape, bool)
    data = Data(frames, ~none, none, none, none, none)
    return Problem(Model(OPTICS, Detector(), noise, noise), data, np.random.default_rng(1))


PROBLEM = problem_for(pl.simulate(FIELD, OPTICS))


def test_the_deviance_of_counts_is_poissons():
    counts, means = np.array([0.0, 1, 7, 300]), np.array([[0.5, 2, 5, 280], [1, 1, 9, 310]])
    one, other = (Deviance(1.0, 1e-9)(mean, counts) for mean in means)
    assert one - other == pytest.approx(
        np.diff(stats.poisson.logpmf(counts, means), axis=0)[0], abs=0.02
    )


def test_the_information_is_the_curvature_at_a_perfect_fit():
    problem = problem_for(pl.simulate(FIELD, OPTICS))
    slopes = [likelihood(problem, FIELD + step * CHANGE)[1] for step in (1e-3, -1e-3)]
    expected = Information(problem, FIELD)(CHANGE)
    assert np.linalg.norm((slopes[0] - slopes[1]) / 2e-3 - expected) < 0.01 * np.linalg.norm(
        expected
    )


def test_polar_coefficients_keep_the_field_and_unwrap_its_phase():
    rows, columns = np.indices((20, 30))
    phase = 0.02 * rows**2 - 0.9 * columns
    polar = Polar.unwrapping(PROBLEM, np.exp(1j * phase).astype(np.complex64))
    assert polar.field == pytest.approx(np.exp(1j * phase), abs=1e-4)
    assert np.linalg.norm(polar.phase.ravel()[1:]) == pytest.approx(
        phase.std() * 600**0.5, rel=1e-3
    )


def test_the_polar_gradient_is_the_transpose_of_the_change():
    polar, step = Polar.unwrapping(PROBLEM, FIELD), RNG.normal(size=(3, *SHAPE))
    assert np.vdot(polar.gradient(CHANGE), step) == pytest.approx(
        np.vdot(CHANGE, polar.change(step)).real, rel=1e-4
    )


def test_both_minimisers_solve_a_linear_system():
    root, target = RNG.normal(size=(20, 8)), RNG.normal(size=8)
    matrix = root.T @ root

    def objective(x):
        return x @ matrix @ x / 2 - target @ x, matrix @ x - target

    expected = pytest.approx(np.linalg.solve(matrix, target), abs=1e-3)
    assert quasi_newton(objective, np.zeros(8), lambda g: g, 30) == expected
    assert quasi_newton(objective, np.zeros(8), lambda g: g, 30, is_near=True) == expected
    assert conjugate_gradients(matrix.__matmul__, target, lambda g: g, 10) == expected


def test_the_expected_error_is_that_of_the_inverse_information():
    problem, polar = PROBLEM, Polar.unwrapping(PROBLEM, FIELD)
    information, count = Information(problem, FIELD), FIELD.size
    changes = [unit.reshape(SHAPE) * FIELD * turn for turn in (1, 1j) for unit in np.eye(count)]
    responses = [information(change) for change in changes]
    matrix = np.real(
        np.reshape(changes, (2 * count, -1)).conj() @ np.reshape(responses, (2 * count, -1)).T
    )
    expected = np.mean(np.diag(np.linalg.pinv(matrix, rtol=1e-5))[count:]) ** 0.5
    curvature = Curvature.at(problem, FIELD)
    faint = np.full((2, len(curvature.rings.counts)), 1e-3)
    found, detail = phase_errors(problem, polar, faint, curvature)
    assert found == pytest.approx(expected, rel=0.15)
    assert detail <= found


def test_the_curvature_in_large_pixels_serves_for_the_small_ones():
    optics = pl.NearField(3e-4, wavelength=5e-7, pixel_size=1e-6, shape=(96, 96))
    problems = []
    for factor, one in ((1, optics), (2, optics.binned(2))):
        noise, none = pl.Gaussian(0.1 / factor), np.zeros(one.frames_shape, bool)
        data = Data(np.float32(~none), ~none, none, none, none, none)
        problems.append(Problem(Model(one, Detector(), noise, noise), data, RNG))
    fine, coarse = (Curvature.at(one, one.empty_beam) for one in problems)
    carried = Curvature.at(problems[0], problems[0].empty_beam, coarse.scaled(1 / 4))
    assert carried.mean == pytest.approx(fine.mean, rel=0.05)
    assert np.median(abs(np.log(carried.phase / fine.phase))) < 0.1


def test_a_tilt_within_a_level_border_is_in_doubt_once_the_planes_drift():
    optics = pl.NearField([1e-5, 3e-5], wavelength=5e-7, pixel_size=1e-6, shape=(24, 24))
    phase = 0.02 * np.indices((24, 24))[1]
    field = np.exp(1j * phase).astype(np.complex64)
    problem = problem_for(pl.simulate(field, optics)).under(optics)
    for free, expected in (([], {}), ([DRIFT], {"tilt": phase.std()})):
        contest = Contest(problem, SmoothFit.starting(problem, field), [], free=free)
        share_tilt(contest, may_drift=True)
        assert contest.errors == pytest.approx(expected, rel=0.01)
