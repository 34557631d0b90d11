import numpy as np
import pytest

import phaseless as pl
from phaseless.errors import InputError
from phaseless.methods.spar import SPAR

SHAPE = (40, 45)
ROWS, COLUMNS = np.indices(SHAPE)
RADIUS = np.hypot(ROWS - 20, COLUMNS - 22)
# A hill of two turns, so that the phase has to be unwrapped.
TRUTH = (1 + 0.5 * (COLUMNS > 25)) * np.exp(4j * np.pi * np.exp(-(RADIUS**2) / 200))
OPTICS = pl.CodedDiffraction(pl.random_masks(12, SHAPE), centered=False)


def recover(method, truth=TRUTH, photons=12, **options):
    noise = pl.noise_for(truth, OPTICS, photons=photons)
    frames = pl.simulate(truth, OPTICS, noise, 0)
    return pl.reconstruct(frames, OPTICS, method, noise=noise, **options).field


def test_halves_the_errors_of_gsf_in_phase_and_amplitude():
    ours, plain = recover(SPAR(iterations=15)), recover("gs-f")
    assert ours.dtype == np.complex64
    assert pl.metrics.phase_rmse(ours, TRUTH) < 0.5 * pl.metrics.phase_rmse(plain, TRUTH)
    assert np.std(abs(ours) - abs(TRUTH)) < 0.5 * np.std(abs(plain) - abs(TRUTH))


def test_is_gsf_without_a_threshold():
    ours = recover(SPAR(iterations=5, threshold=0))
    np.testing.assert_allclose(ours, recover(pl.GSF(iterations=5)), atol=2e-3)


def test_filters_within_a_small_support():
    support = RADIUS < 12
    truth = TRUTH * support
    ours, plain = (
        recover(method, truth, support=support) for method in (SPAR(iterations=10), "gs-f")
    )
    assert not ours[~support].any()
    errors = [np.std((abs(field) - abs(truth))[support]) for field in (ours, plain)]
    assert errors[0] < 0.8 * errors[1]


def test_stays_finite_on_frames_that_are_mostly_zeros():
    noise = pl.noise_for(TRUTH, OPTICS, photons=1.1)
    frames = pl.simulate(TRUTH, OPTICS, noise, 0)
    assert np.mean(frames == 0) > 0.91
    assert np.isfinite(pl.reconstruct(frames, OPTICS, SPAR(), noise=noise).field).all()


def test_refuses_bounds_by_name():
    with pytest.raises(InputError, match=r"spar.*bounds"):
        recover(SPAR(), abs(TRUTH), bounds=(0, 2))


def test_refuses_an_object_smaller_than_a_patch():
    optics = pl.CodedDiffraction(pl.random_masks(4, (6, 20)), centered=False)
    with pytest.raises(InputError, match="smaller than a patch"):
        pl.reconstruct(np.ones(optics.frames_shape), optics, SPAR())
