import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import phaseless as pl

TRUTH = pl.objects.signal(1, (64, 64))
MASKS = pl.random_masks(12, TRUTH.shape)
WRONG = {
    "another seed": pl.random_masks(12, TRUTH.shape, seed=1),
    "transposed": MASKS.mT,
    "shuffled": np.random.default_rng(0).permutation(MASKS),
}


def run(masks, photons, method, centered=None):
    frames = pl.simulate(TRUTH, pl.CodedDiffraction(MASKS), pl.Poisson(12 / photons))
    return pl.reconstruct(frames, pl.CodedDiffraction(masks, centered), method)


@pytest.mark.parametrize(("method", "centered"), [("adaptive", None), ("gs-f", False)])
@pytest.mark.parametrize("photons", [1.2, 120])
@pytest.mark.parametrize("masks", WRONG.values(), ids=WRONG)
def test_wrong_masks_are_not_trusted(masks, photons, method, centered):
    result = run(masks, photons, method, centered)
    assert not result.trusted
    assert "masks" in result.doubts[0]
    assert np.isfinite(result.field).all()


@pytest.mark.parametrize("method", ["dlpr", "spar"])
def test_a_field_from_very_low_light_is_trusted(method):
    result = run(MASKS, 1.0, method)
    assert np.mean(abs(result.field) ** 2) == pytest.approx(1, abs=0.1)
    assert result.trusted


def test_two_swapped_frames_are_named():
    assert "not 0, 1" in run(MASKS[[1, 0, *range(2, 12)]], 12, "adaptive").doubts[0]


def test_the_verdict_follows_the_error():
    assert run(MASKS, 120, "gs-f").trusted
    assert not run(MASKS, 1.2, "gs-f").trusted


def test_wrong_real_masks_do_not_pass_by_symmetry():
    right, wrong = np.random.default_rng(0).choice([1, -1, 0, 0], (2, 2, 64, 64))
    frames = pl.simulate(TRUTH.real**2, pl.CodedDiffraction(right), pl.Gaussian(0.01))
    optics = pl.CodedDiffraction(wrong, centered=False)
    assert not pl.reconstruct(frames, optics, "gs-f", bounds=(0, 1)).trusted


def test_bounds_in_other_units_are_refused():
    optics = pl.CodedDiffraction(MASKS)
    with pytest.raises(ValueError, match="amplitude about 8"):
        pl.reconstruct(pl.simulate(np.full(TRUTH.shape, 8.01), optics), optics, bounds=(0, 1))


def test_a_phase_object_does_not_pass_as_real():
    optics = pl.CodedDiffraction(MASKS)
    frames = pl.simulate(2 * TRUTH, optics, pl.Poisson())
    assert not pl.reconstruct(frames, optics, "gs-f", bounds=(0, 20)).trusted


@pytest.mark.parametrize("method", ["adaptive", "gs-f"])
def test_no_better_than_an_empty_beam_is_too_little_light(method):
    optics = pl.CodedDiffraction(MASKS, centered=False)
    frames = pl.simulate(TRUTH**0.002, optics, pl.Poisson(0.2))
    assert "Too little light" in pl.reconstruct(frames, optics, method).doubts[0]


def test_real_matrices_cannot_tell_the_sign_of_the_phase():
    optics = pl.MatrixOptics(*np.random.default_rng(0).normal(size=(2, 80, 32)))
    frames = pl.simulate(TRUTH[::2, ::2], optics, pl.noise_for(TRUTH[::2, ::2], optics, 1000))
    assert "conjugate" in pl.reconstruct(frames, optics).doubts[0]


def test_crosstalk_that_may_not_be_corrected_is_a_misfit_and_no_gain():
    levels = np.random.default_rng(0).random((8, 64, 64))
    real = pl.CodedDiffraction(np.exp(2j * np.pi * gaussian_filter(levels, 0.8, axes=(1, 2))))
    stated = pl.CodedDiffraction(np.exp(2j * np.pi * levels), centered=False)
    result = pl.reconstruct(pl.simulate(10 * TRUTH, real, pl.Poisson()), stated, refine=False)
    assert "crosstalk" in result.doubts[0]
    assert result.noise.gain == pytest.approx(1)
    assert result.misfit > 10


def test_a_pattern_off_centre_is_named_beside_the_tilt():
    optics = pl.CodedDiffraction(MASKS, centered=False)
    frames = np.roll(pl.simulate(TRUTH, optics, pl.Poisson(0.1)), 2, axis=2)
    assert any("pixels off centre" in note for note in pl.reconstruct(frames, optics, "gs-f").notes)
