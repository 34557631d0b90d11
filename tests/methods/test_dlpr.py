import numpy as np
import pytest

import phaseless as pl


def error(truth, photons, method, **options):
    optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape))
    noise = pl.noise_for(truth, optics, photons)
    result = pl.reconstruct(
        pl.simulate(truth, optics, noise), optics, method, noise=noise, **options
    )
    return pl.metrics.phase_rmse(result.field, truth)


def test_low_light_on_an_odd_grid():
    truth = pl.objects.signal(2, (77, 93))
    assert error(truth, 1.2, "dlpr") < 0.12
    assert error(truth, 1.2, "gs-f") > 0.9


def test_needs_no_flat_background():
    truth = np.exp(1j * pl.objects.surface("quadratic"))
    assert error(truth, 120, "dlpr") < error(truth, 120, "gs-f") < 0.1


def test_a_class_prior_reaches_the_papers_figure():
    prior = pl.learn(pl.objects.gaussian_family(), "dlpr")
    assert error(np.exp(1j * pl.objects.surface("octants")), 1.2, "dlpr", prior=prior) < 0.2


def test_as_printed():
    truth = pl.objects.signal(2, (40, 40))
    assert error(truth, 12, pl.DLPR.as_printed()) < error(truth, 12, "gs-f")


@pytest.mark.parametrize("setting", [{"patch": 0}, {"iterations": 2.5}, {"penalty": -1}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        pl.DLPR(**setting)


SMALL = pl.DLPR(patch=6, atoms=64, batches=5)
ROWS, COLUMNS = np.indices((36, 36))
SMOOTH = np.exp(1j * np.sin(ROWS / 7) * np.cos(COLUMNS / 8))
GRAIN = np.random.default_rng(0).standard_normal(SMOOTH.shape)


@pytest.mark.parametrize("photons", [300, 1e5])
@pytest.mark.parametrize("grain", [0, 0.07, 0.3])
def test_is_no_worse_than_gsf_in_good_light(grain, photons):
    truth = SMOOTH * np.exp(1j * grain * GRAIN)
    # Pure grain has no sparse part, so there the two can only tie.
    assert error(truth, photons, SMALL) < 1.05 * error(truth, photons, "gs-f")


def test_keeps_a_pictures_grain_within_bounds():
    truth = 0.5 + 0.2 * SMOOTH.imag + 0.03 * GRAIN
    optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=False)
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, 300))
    ours, plain = (pl.reconstruct(frames, optics, m, bounds=(0, 1)).field for m in (SMALL, "gs-f"))
    assert pl.metrics.psnr(ours, truth) > pl.metrics.psnr(plain, truth) - 0.3


def test_the_zeros_outside_a_support_do_not_hide_the_noise():
    support = np.hypot(ROWS - 18, COLUMNS - 18) < 11
    truth = SMOOTH * support
    optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=False)
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, 1.2))
    field = pl.reconstruct(frames, optics, SMALL, support=support).field
    assert pl.metrics.phase_rmse(field, truth, support) < 0.2


def test_as_printed_has_none_of_our_additions():
    printed = pl.DLPR.as_printed()
    assert printed.noise_floor == 0.05
    assert not any([printed.match_light, printed.keep_detail, printed.noise_where_lit])
