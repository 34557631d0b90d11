import numpy as np
import pytest

import phaseless as pl

SHAPE = (33, 40)
TRUTH = pl.objects.signal(2, SHAPE)
MASKS = pl.random_masks(8, SHAPE)
OPTICS = pl.CodedDiffraction(MASKS)
COUNTS = pl.simulate(2 * TRUTH, OPTICS, pl.Poisson())
QUICK = pl.DLPR(iterations=4, atoms=32, patch=6, batches=4)


def run(intensities=COUNTS, optics=OPTICS, method=QUICK, **options):
    return pl.reconstruct(intensities, optics, method, **options)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("noise", [pl.Poisson(), pl.Gaussian(2.0)])
def test_units_only_scale_the_field(noise, factor):
    scaled = run(COUNTS * factor, noise=noise.scaled(factor)).field / factor**0.5
    assert np.linalg.norm(scaled - run(noise=noise).field) < 0.02 * np.linalg.norm(scaled)


def test_integer_and_centred_frames_give_the_same_field():
    centred = run(np.fft.fftshift(COUNTS, axes=(1, 2)).astype(np.uint8))
    np.testing.assert_array_equal(centred.field, run().field)
    assert centred.optics.centered
    assert "centre" in centred.notes[0]


def test_invalid_pixels_are_never_read_and_input_is_kept():
    valid = np.random.default_rng(0).random(SHAPE) > 0.1
    spoiled = np.where(valid, COUNTS, np.nan)
    np.testing.assert_array_equal(run(spoiled, valid=valid).field, run(valid=valid).field)
    np.testing.assert_array_equal(spoiled, np.where(valid, COUNTS, np.nan))


def test_the_sum_of_the_field_is_real_and_positive():
    assert np.angle(run().field.sum()) == pytest.approx(0, abs=1e-4)


def test_the_callback_sees_iterates_and_stops_the_run():
    seen = []
    result = run(callback=lambda iterate: seen.append(iterate) or iterate.iteration == 2)
    assert len(seen) == len(result.history["change"]) == 2
    np.testing.assert_array_equal(seen[-1].field, result.field)


def test_a_start_is_in_the_users_units():
    clean, start = pl.simulate(30 * TRUTH, OPTICS), 20 * TRUTH
    # So faint a pull leaves the step near its start, where another unit would show.
    method = pl.DLPR(iterations=1, data_weight=1e-3, match_light=False, patch=4, atoms=16)
    result = run(clean, method=method, noise=pl.Poisson(), start=start)
    assert result.amplitude.mean() == pytest.approx(20, rel=0.05)


def test_a_blank_mask_is_accepted_at_any_size_and_in_any_place():
    for shape in (SHAPE, (260, 260)):
        truth, masks = pl.objects.signal(2, shape), pl.random_masks(7, shape)
        masks[0] = 0
        optics = pl.CodedDiffraction(masks, centered=False)
        result = run(pl.simulate(truth, optics, pl.Poisson(0.01)), optics, pl.GSF(iterations=5))
        assert pl.metrics.phase_rmse(result.field, truth) < 0.06
        assert result.trusted


def test_each_colour_reports_its_own_findings(tmp_path):
    frames = np.stack([COUNTS, 3 * COUNTS, np.roll(COUNTS, 1, axis=0)])
    frames[1, 2, 3, 4] = 9000
    run(frames, pl.CodedDiffraction(MASKS, centered=False)).save(tmp_path / "colour.h5")
    result = pl.load(tmp_path / "colour.h5")
    assert [one.noise.gain for one in result.channels[:2]] == pytest.approx([1, 3])
    assert [one.outliers for one in result.channels[:2]] == [0, 1]
    assert [one.trusted for one in result.channels] == [True, True, False]
    assert not result.trusted
    assert all(doubt.startswith("Channel 2: ") for doubt in result.doubts)
    assert any(note.startswith("Channel 1: Left out 1 ") for note in result.notes)


class Flickering(pl.PoissonGaussian):
    """A user's own noise, with a part that grows with the light."""

    steps = []  # noqa: RUF012

    def variance(self, clean):
        return super().variance(clean) + (0.1 * clean) ** 2

    def proximal(self, *arguments):
        self.steps.append(self)
        return super().proximal(*arguments)


def test_a_users_noise_is_used_or_refused():
    with pytest.raises(ValueError, match="Flickering"):
        run(method="adaptive", noise=Flickering(1, 0))
    real = pl.CodedDiffraction(MASKS.real + MASKS.imag, centered=False)
    frames = pl.simulate(1 + TRUTH.real, real, pl.Poisson())
    run(frames, real, pl.GSF(iterations=3), noise=Flickering(1, 0), bounds=(0, 2))
    assert len(Flickering.steps) == 3


def test_the_result_and_its_prior_survive_a_file(tmp_path):
    result = run()
    result.save(tmp_path / "result.h5")
    loaded = pl.load(tmp_path / "result.h5")
    assert (loaded.settings, loaded.noise) == (QUICK, result.noise)
    np.testing.assert_array_equal(run(prior=loaded.prior).field, run(prior=result.prior).field)


def spoil(value):
    frames = COUNTS.copy()
    frames[1, 2, 3] = value
    return frames


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intensities": spoil(np.nan)}, "NaN"),
        ({"intensities": spoil(np.inf)}, "infinite"),
        ({"intensities": spoil(-1), "noise": pl.Poisson()}, "negative"),
        ({"intensities": 0 * COUNTS}, "all zero"),
        ({"intensities": COUNTS + 0j}, "real numbers"),
        ({"intensities": np.moveaxis(COUNTS, 0, -1)}, "first axis"),
        ({"valid": np.zeros(SHAPE, bool)}, "All pixels"),
        ({"valid": np.ones(SHAPE[::-1], bool)}, "shape"),
        ({"optics": pl.CodedDiffraction(MASKS[0])}, "own mask"),
        ({"optics": MASKS}, "CodedDiffraction"),
        ({"method": pl.DLPR(patch=34)}, "smaller than a patch"),
        ({"method": "magic"}, "Choose from"),
        ({"method": "gs", "prior": pl.Dictionary(np.eye(4))}, "no prior"),
        ({"start": np.ones((3, 3))}, "start"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


def test_a_job_that_cannot_fit_is_refused_with_the_figure():
    huge = np.broadcast_to(np.float32(1), (3, 200_000, 200_000))
    with pytest.raises(ValueError, match=r"about \d+\.\d GiB"):
        run(huge, pl.NearField([1e-4, 2e-4, 3e-4], wavelength=5e-7, pixel_size=1e-6))
