import numpy as np
import pytest

import phaseless as pl
from phaseless.catalogue import METHODS
from phaseless.instruments.near_field.baselines.direct import Direct
from phaseless.methods import Problem
from phaseless.methods.intensity_fit import IntensityFit
from phaseless.model import Data, Model
from phaseless.model.detector import Detector
from phaseless.solvers.starts import leading_eigenvector

SHAPE = (40, 45)
OPTICS = pl.CodedDiffraction(pl.random_masks(12, SHAPE), centered=False)


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal((*shape, 2)) @ [1, 1j]


@pytest.mark.parametrize("method", ["wf", "twf", "gs"])
def test_a_random_object_is_recovered_from_clean_frames(method):
    truth = normal(SHAPE)
    field = pl.reconstruct(pl.simulate(truth, OPTICS), OPTICS, method).field
    assert np.linalg.norm(pl.metrics.align(field, truth) - truth) < 1e-4 * np.linalg.norm(truth)


def test_the_gradient_is_the_slope_of_the_misfit():
    frames = pl.simulate(normal(SHAPE), OPTICS)
    fit = IntensityFit(
        problem_of(OPTICS, frames, frames > 0.1, pl.Poisson(), np.random.default_rng())
    )
    field, step = normal(SHAPE, 1), 1e-5 * normal(SHAPE, 2)
    rise = (fit.misfit(field + step) - fit.misfit(field - step)) / 2
    assert np.vdot(fit.gradient(field), step).real == pytest.approx(rise, rel=1e-4)


@pytest.mark.parametrize("shape", [(9, 12), (12, 9)])
def test_half_a_symmetric_frame_says_as_much_as_the_whole(shape):
    optics, image = pl.CodedDiffraction(normal((2, *shape)).real), normal(shape, 1).real
    frames = pl.simulate(normal(shape, 2).real, optics)
    problem = (optics, frames, frames > 0.1, pl.Poisson(), np.random.default_rng())
    half, whole = (IntensityFit(problem_of(*problem, mirrored=flag)) for flag in (True, False))
    assert half.misfit(image) == pytest.approx(whole.misfit(image), rel=1e-4)
    np.testing.assert_allclose(half.gradient(image), whole.gradient(image), atol=1e-3)


def test_lanczos_finds_the_largest_eigenvalue_not_the_strongest():
    basis = np.linalg.qr(normal((40, 40))).Q
    matrix = basis * np.r_[1, np.linspace(-5, 0.5, 39)] @ basis.conj().T
    found = leading_eigenvector(lambda vector: matrix @ vector, normal((40,)), 25)
    assert abs(np.vdot(basis[:, 0], found)) == pytest.approx(1, abs=1e-3)


def test_hio_recovers_an_object_from_one_pattern_and_its_support():
    rows, columns = np.indices((32, 32))
    support = rows + columns < 12  # a triangle has no twin image
    truth = support * np.random.default_rng(0).uniform(0.2, 1, support.shape)
    optics = pl.CodedDiffraction(pl.random_masks(1, support.shape), centered=False)
    frames = pl.simulate(truth, optics)
    result = pl.reconstruct(
        frames, optics, "hio", support=support, bounds=(0, 1), noise=pl.Gaussian(0)
    )
    assert pl.metrics.psnr(result.field, truth) > 50


@pytest.mark.parametrize(
    "method", [n for n in METHODS if not issubclass(METHODS[n], Direct | pl.RPIE | pl.WOTF)]
)
def test_frames_that_are_mostly_zero_stay_finite(method):
    frames = pl.simulate(np.ones(SHAPE), OPTICS, pl.Poisson(10))
    assert np.mean(frames == 0) > 0.9
    bounds = (0, 2) if method in ("hio", "dolphin") else None
    assert abs(pl.reconstruct(frames, OPTICS, method, bounds=bounds).field).max() < 100


def test_colour_channels_share_the_optics():
    truth = np.random.default_rng(0).random((3, *SHAPE))
    result = pl.reconstruct(pl.simulate(truth, OPTICS), OPTICS, "gs", bounds=(0, 1))
    np.testing.assert_allclose(result.field, truth, atol=1e-3)
    assert result.trusted


ROWS, COLUMNS = np.indices((40, 40))
WAVY = np.exp(1.5j * np.sin(ROWS / 5) * np.cos(COLUMNS / 6))
LEVELS = np.random.default_rng(0).random((8, 40, 40))
RADII = np.hypot(*(np.indices((20, 20)) - 9.5))
UNEVEN = {
    "binary masks": pl.CodedDiffraction(LEVELS > 0.5, centered=False),
    "weak phase masks": pl.CodedDiffraction(np.exp(2.5j * LEVELS), centered=False),
    "ptychography": pl.Ptychography(
        np.exp(-(RADII**2) / 40 + 0.05j * RADII**2),
        4.0 * np.argwhere(np.ones((6, 6))),
        centered=False,
    ),
}


def uneven_error(truth, optics, method):
    noise = pl.noise_for(truth, optics, 1000)
    result = pl.reconstruct(pl.simulate(truth, optics, noise), optics, method, noise=noise)
    assert result.trusted
    return pl.metrics.phase_rmse(result.field[8:-8, 8:-8], truth[8:-8, 8:-8])


@pytest.mark.parametrize("optics", UNEVEN.values(), ids=UNEVEN)
@pytest.mark.parametrize("method", ["wf", "twf"])
def test_wirtinger_flow_nears_the_photon_limit_in_uneven_light(method, optics):
    assert uneven_error(WAVY, optics, method) < 2 / (2 * 1000) ** 0.5


@pytest.mark.parametrize("method", ["wf", "twf"])
def test_a_zero_order_that_the_object_spreads_does_not_mislead_the_start(method):
    assert uneven_error(WAVY**5, UNEVEN["binary masks"], method) < 0.06


@pytest.mark.parametrize("method", ["wf", "twf"])
def test_wirtinger_flow_recovers_a_picture_behind_binary_masks(method):
    truth, optics = 0.5 + 0.4 * WAVY.imag, UNEVEN["binary masks"]
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, 1000))
    assert pl.metrics.psnr(pl.reconstruct(frames, optics, method, bounds=(0, 1)).field, truth) > 33


def problem_of(optics, frames, valid, noise, rng, mirrored=False):
    data = Data(frames, valid, *[valid & ~valid] * 4, mirrored)
    return Problem(Model(optics, Detector(), noise, pl.PoissonGaussian(1, 0)), data, rng)
