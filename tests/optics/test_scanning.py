"""The gradients of a scan by its probe and its places, against finite differences."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.stages import Traced, gradients


def normal(shape, seed):
    return (np.random.default_rng(seed).standard_normal((*shape, 2)) @ [1, 1j]).astype("complex64")


PLACES = np.array([[0, -1], [2.3, 4], [5, 0.6], [4.5, 7.2]])
SCANS = {
    "far": pl.Ptychography(normal((7, 10), 0), PLACES, shape=(12, 17)),
    "modes": pl.Ptychography(normal((2, 7, 10), 0), PLACES.round(), centered=True, shape=(12, 17)),
    "near": pl.Ptychography(normal((2, 7, 10), 0), PLACES, 1e-5, 5e-7, 1e-6, shape=(12, 17)),
    "lens": pl.FourierPtychography(
        PLACES / 41,
        wavelength=5e-7,
        pixel_size=1e-6,
        numerical_aperture=0.15,
        pupil=normal((13, 16), 0),
    ),
}


@pytest.mark.parametrize("scan", SCANS.values(), ids=SCANS)
def test_gradients(scan):
    field, modes, places = normal(scan.field_shape, 1), scan.probe_modes, scan.places
    inputs = {"field": Traced(field), "probe": Traced(modes), "places": Traced(places)}
    traced = scan.waves(inputs["field"], inputs)
    waves = traced.value
    np.testing.assert_allclose(waves, scan.forward(field), atol=1e-4)
    pull = normal(waves.shape, 2)
    on_field, on_probe, on_shifts = gradients(traced, pull, inputs).values()
    np.testing.assert_allclose(on_field, scan.adjoint(pull), atol=1e-4)
    assert np.vdot(on_field, field) == pytest.approx(np.vdot(pull, waves), rel=1e-3)

    other = normal(modes.shape, 3)
    expected = np.vdot(pull, scan.waves(field, {"probe": other}))
    assert np.vdot(on_probe, other) == pytest.approx(expected, rel=1e-3)

    shifts = 2e-3 * np.random.default_rng(4).standard_normal(places.shape)
    ahead, behind = (scan.waves(field, {"places": places + one}) for one in (shifts, -shifts))
    expected = np.vdot(pull, ahead - behind).real / 2
    assert np.sum(on_shifts * shifts) == pytest.approx(expected, rel=0.03)


def test_modes_add_their_intensities():
    scan, field = SCANS["modes"], normal((12, 17), 1)
    alone = [pl.simulate(field, scan.with_probe(mode[None])) for mode in scan.probe]
    np.testing.assert_allclose(pl.simulate(field, scan), sum(alone), rtol=1e-4)
