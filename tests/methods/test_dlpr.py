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
