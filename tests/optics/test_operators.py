"""The checks that every optics passes."""

import pickle

import numpy as np
import pytest

import phaseless as pl
from phaseless.instruments.near_field.mirrored_border import MirroredBorder
from phaseless.optics import NormalEquations


def normal(shape, seed=0):
    return (np.random.default_rng(seed).standard_normal((*shape, 2)) @ [1, 1j]).astype("complex64")


LIGHT = {"wavelength": 5e-7, "pixel_size": 1e-6}
POSITIONS = [[0, 0], [2.3, 4], [5, 0.6], [4.5, 7.2]]
FOURIER = pl.FourierPtychography(
    np.array(POSITIONS) / 40,
    **LIGHT,
    numerical_aperture=0.2,
    pupil=normal((9, 12)),
    upsampling=2,
    curvature=1e4,
)
OPTICS = {
    "coded": pl.CodedDiffraction(normal((3, 7, 10))),
    "coded, centred": pl.CodedDiffraction(normal((3, 7, 10)), centered=True),
    "oversampled": pl.CodedDiffraction(normal((3, 7, 10)), True, (15, 13)),
    "modulator": pl.CodedDiffraction(
        normal((3, 7, 10)), modulator=pl.Modulator(depth=0.9, crosstalk=0.5, fill=0.6)
    ),
    "turned camera": pl.CodedDiffraction(
        normal((3, 7, 10)), None, (15, 21), camera=pl.Camera(shift=(1, -0.4), rotation=0.02)
    ),
    "bead": pl.BeadStack([-2e-5, 0, 3e-5], **LIGHT, numerical_aperture=0.2, centre=(13.2, 10)),
    "near field": pl.NearField([1e-5, -3e-5, 1e-4], **LIGHT, shape=(17, 20)),
    "near field, drift": pl.NearField(
        [1e-5, 2e-5, 4e-5], **LIGHT, shape=(17, 20), drift=POSITIONS[:3]
    ),
    "near field, masks": pl.NearField(2e-5, **LIGHT, masks=normal((3, 17, 20))),
    "free border": pl.NearField([1e-5, -3e-5, 1e-4], **LIGHT, shape=(17, 20)).widened(),
    "mirrored border": MirroredBorder(pl.NearField([1e-5, 3e-5], **LIGHT, shape=(17, 20))),
    "ptychography": pl.Ptychography(normal((7, 10)), POSITIONS, centered=True),
    "near-field ptychography": pl.Ptychography(normal((7, 10)), POSITIONS, 1e-5, **LIGHT),
    "Fourier ptychography": FOURIER,
    "Fourier ptychography, free border": FOURIER.widened(),
    "G X": pl.MatrixOptics(normal((28, 7)), width=10),
    "G X Hᴴ": pl.MatrixOptics(normal((28, 7)), normal((40, 10), 3)),
}


@pytest.fixture(params=OPTICS)
def optics(request):
    return OPTICS[request.param]


def test_adjoint(optics):
    field, frames = normal(optics.field_shape, 1), normal(optics.frames_shape, 2)
    expected = np.vdot(optics.adjoint(frames), field)
    assert np.vdot(frames, optics.forward(field)) == pytest.approx(expected, rel=1e-3)


def test_linear_and_single_precision(optics):
    a, b = normal(optics.field_shape, 1), normal(optics.field_shape, 2)
    waves = optics.forward(a + 2j * b)
    assert (waves.dtype, waves.shape) == (np.complex64, optics.frames_shape)
    np.testing.assert_allclose(waves, optics.forward(a) + 2j * optics.forward(b), atol=1e-3)


def test_normal_equations(optics):
    field = normal(optics.field_shape, 1)
    equations = NormalEquations(optics, field)
    extra = equations.coverage.mean()
    right_side = optics.adjoint(optics.forward(field)) + extra * field
    np.testing.assert_allclose(equations.solve(right_side, extra, 0.9 * field), field, atol=0.05)


def test_coverage_is_the_whole_of_the_normal_operator(optics):
    if optics.coverage is None:
        pytest.skip("not diagonal")
    field = normal(optics.field_shape, 1)
    np.testing.assert_allclose(
        optics.adjoint(optics.forward(field)), optics.coverage * field, atol=1e-3
    )


def test_selected_frames(optics):
    field = normal(optics.field_shape, 1)
    if (selected := optics.select(slice(1, 3))) is None:
        pytest.skip("all frames share one transform")
    part = selected.forward(field)
    np.testing.assert_allclose(part, optics.forward(field)[1:3], atol=1e-4)


def test_pickles(optics):
    field = normal(optics.field_shape, 1)
    twin = pickle.loads(pickle.dumps(optics))
    np.testing.assert_array_equal(twin.forward(field), optics.forward(field))


def test_a_field_does_not_broadcast(optics):
    with pytest.raises(ValueError, match="shape"):
        optics.forward(normal((1, optics.field_shape[1])))


def test_adjoint_of_wide_leds_whose_points_are_modes():
    optics = FOURIER.changed(led_width=0.005)
    field, waves = normal(optics.field_shape, 1), normal((4, *optics.frames_shape), 2)
    expected = np.vdot(optics.adjoint(waves), field)
    assert np.vdot(waves, optics.forward(field)) == pytest.approx(expected, rel=1e-4)
