import numpy as np
import pytest

from phaseless.priors.power_law import PowerLaw, likeliest_law, rings_of

RINGS = rings_of((128, 128))
TEXTURE = PowerLaw(0.1, 0.128, 3.0)
CELL = TEXTURE._replace(slower=PowerLaw(300.0, 0.008, 2.5))


def learned(law, *, may_add):
    noise = np.full(len(RINGS.counts), 1e-3)
    draws = np.random.default_rng(0).normal(size=RINGS.radius.shape)
    measured = RINGS.mean(draws**2 * (law.spectrum(RINGS.radius) + noise[0]))
    return likeliest_law(RINGS, measured, noise, RINGS.counts, may_add=may_add)[0]


@pytest.mark.parametrize("law", [TEXTURE, CELL], ids=["texture", "cell"])
def test_a_slower_law_is_added_only_where_there_is_one(law):
    found, frequencies = learned(law, may_add=True), np.array([0.006, 0.2])
    assert (found.slower is None) == (law.slower is None)
    assert np.log(found.spectrum(frequencies) / law.spectrum(frequencies)) == pytest.approx(
        0, abs=1
    )
    assert learned(law, may_add=False).slower is None


def test_in_smaller_pixels_a_law_keeps_the_variance_of_the_image():
    def variance(law, side):
        return law.spectrum(rings_of((side, side)).radius).mean()

    assert variance(CELL.doubled(), 256) == pytest.approx(variance(CELL, 128), rel=1e-3)
