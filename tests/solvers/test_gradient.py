"""The default method on optics that do not scramble: right, and knowing how right."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl

SIDE, WINDOW = 44, 24
RADII = np.hypot(*(np.indices((WINDOW, WINDOW)) - WINDOW / 2))
PROBE = np.exp(0.08j * RADII**2) / (1 + np.exp(RADII - 6.5))
CORNERS = np.clip(
    4 * np.argwhere(np.ones((6, 6))) + np.random.default_rng(0).integers(-1, 2, (36, 2)), 0, 20
)
SCAN = pl.Ptychography(PROBE, CORNERS, centered=True, shape=(SIDE, SIDE))
LIT = SCAN.coverage > 0.2 * SCAN.coverage.max()

_hills = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(SIDE, SIDE)), 3)
HILLS = _hills / _hills.std()
DOME = np.sqrt(np.clip(1 - (np.hypot(*(np.indices((SIDE, SIDE)) - 22)) / 9) ** 2, 0, None))
TISSUE = np.exp(1j * HILLS)


def counts(truth, optics=SCAN, photons=1000, blur=0, stray=0):
    light = ndimage.gaussian_filter(abs(optics.forward(truth)) ** 2, blur, axes=(-2, -1))
    light *= photons * LIT.sum() / light.sum()
    return np.random.default_rng(2).poisson(light + stray * light.mean())


def error(result, truth, where=LIT):
    return pl.metrics.phase_rmse(result.field, truth, where)


def masks_of_depth(turns):
    levels = np.random.default_rng(3).random((8, SIDE, SIDE))
    return pl.CodedDiffraction(np.exp(2j * np.pi * turns * levels), centered=True)


@pytest.mark.parametrize(
    ("truth", "optics", "photons", "limit"),
    [
        (TISSUE**2, SCAN, 1000, 0.04),
        (np.exp(6j * DOME), SCAN, 1000, 0.04),
        (TISSUE, SCAN, 1e7, 0.002),
        (TISSUE, SCAN, 5, 0.3),
        (TISSUE, masks_of_depth(0.5), 1e4, 0.015),
        (TISSUE, masks_of_depth(0.2), 1e4, 0.02),
    ],
    ids=["thick", "bead", "bright", "dim", "half-deep masks", "weak masks"],
)
def test_converges_and_knows_its_error(truth, optics, photons, limit):
    result = pl.reconstruct(counts(truth, optics, photons), optics)
    found = error(result, truth, LIT if optics is SCAN else None)
    assert found < limit
    assert 0.5 < result.phase_error / found < 2
    assert (result.trusted, result.solver, result.misfit) == (True, "gradient", 0)
    assert result.noise.gain == pytest.approx(1, rel=0.1)


def test_stray_light_is_a_value():
    frames = counts(TISSUE, stray=0.2)
    result = pl.reconstruct(frames, SCAN)
    assert (result.stray_light, result.offset) == (pytest.approx(frames.mean() / 6, rel=0.15), 0)
    assert error(result, TISSUE) < 0.04


def test_a_blurring_detector_is_a_misfit_that_widens_the_error():
    result = pl.reconstruct(counts(TISSUE, blur=0.7), SCAN, refine=False)
    assert result.noise.gain == pytest.approx(1)
    assert result.misfit > 0.5
    assert not result.trusted or error(result, TISSUE) < 2 * result.phase_error


def test_swapped_axes_that_are_to_be_kept_are_refused_with_a_scans_causes():
    swapped = pl.Ptychography(PROBE, CORNERS[:, ::-1], centered=True, shape=(SIDE, SIDE))
    (doubt,) = pl.reconstruct(counts(TISSUE, photons=30), swapped, refine=False).doubts
    assert "positions" in doubt
    assert "masks" not in doubt


@pytest.mark.parametrize("optics", [SCAN, masks_of_depth(1)], ids=["gradient", "messages"])
@pytest.mark.parametrize("iterations", [1, 2, 5])
def test_iterations_are_a_bound_that_never_skips_the_prior(optics, iterations):
    method = pl.Adaptive(iterations=iterations)
    result = pl.reconstruct(counts(TISSUE, optics), optics, method, start=np.ones((SIDE, SIDE)))
    assert len(result.history["change"]) <= iterations
    assert result.prior.mixtures
    assert result.phase_error > 0


def test_a_start_changes_only_the_start():
    frames = counts(TISSUE * (1 - 0.4 * DOME))
    plain, started = (
        pl.reconstruct(frames, SCAN, start=start) for start in (None, np.ones((SIDE, SIDE)))
    )
    assert (started.notes, started.brightness) == (plain.notes, None)
    assert error(started, plain.field) < plain.phase_error


@pytest.mark.parametrize(
    "optics", [masks_of_depth(0.3), masks_of_depth(1)], ids=["gradient", "messages"]
)
def test_the_support_holds_in_every_iteration(optics):
    truth, iterates = TISSUE * (DOME > 0), []
    frames = counts(truth, optics, photons=20)
    result = pl.reconstruct(frames, optics, support=DOME > 0, callback=iterates.append)
    assert not any(iterate.field[DOME == 0].any() for iterate in iterates)
    assert error(result, truth, DOME > 0) < 0.07


def test_a_support_helps_behind_one_weak_mask():
    optics, truth = masks_of_depth(0.3).select(slice(1)), TISSUE * (DOME > 0)
    frames = counts(truth, optics, photons=100)
    with_it, without = (pl.reconstruct(frames, optics, support=one) for one in (DOME > 0, None))
    assert error(with_it, truth, DOME > 0) < error(without, truth, DOME > 0) / 3


def test_a_users_denoiser_gets_the_complex_field_in_the_users_units_and_its_true_noise():
    optics = pl.NearField([10e-6, 30e-6, 70e-6], wavelength=5e-7, pixel_size=5e-7)
    truth, calls = 20 * np.exp((1j - 0.5) * DOME), []

    def denoiser(image, sigma):
        calls.append((image, sigma))
        return ndimage.gaussian_filter(image, 0.6)

    pl.reconstruct(pl.simulate(truth, optics, pl.Poisson(10)), optics, prior=denoiser)
    image, sigma = calls[-1]
    assert np.std(pl.metrics.align(image, truth) - truth) == pytest.approx(sigma, rel=0.4)


def test_a_run_that_is_cut_short_says_how_far_off_it_may_be():
    optics, start = masks_of_depth(0.2), np.ones((SIDE, SIDE))
    for options in ({"method": pl.Adaptive(iterations=2)}, {"callback": lambda iterate: True}):
        result = pl.reconstruct(counts(TISSUE, optics), optics, start=start, **options)
        assert error(result, TISSUE, None) < 3 * result.phase_error


class Flattened:
    """A user's own optics, whose frames are one long row."""

    field_shape, frames_shape = (SIDE, SIDE), (8 * SIDE * SIDE,)
    masks = masks_of_depth(1)

    def forward(self, field):
        return self.masks.forward(field).reshape(-1)

    def adjoint(self, frames):
        return self.masks.adjoint(frames.reshape(8, SIDE, SIDE))


def test_frames_of_one_axis_and_no_noise():
    result = pl.reconstruct(pl.simulate(TISSUE, Flattened()), Flattened())
    assert error(result, TISSUE, None) < 1e-3
    assert (result.trusted, result.misfit) == (True, 0)
