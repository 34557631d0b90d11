"""The coordinates of a field under a material, against the full ones and finite differences."""

import numpy as np
import pytest

from phaseless.solvers.polar import Polar
from phaseless.solvers.tied import Tied

RNG = np.random.default_rng(0)


@pytest.fixture(params=[((12, 9), 1), ((12, 9), 3), ((2, 9), 3)], ids=str)
def tied(request):
    shape, count = request.param
    origin = Tied.at(Polar(RNG.normal(size=(3, *shape)).astype(np.float32), -0.3), count)
    moves = 0.1 * RNG.normal(size=origin.coefficients.shape).astype(np.float32)
    return origin.with_coefficients(origin.coefficients + moves)


def test_the_field_is_that_of_the_full_coordinates(tied):
    np.testing.assert_allclose(tied.field, tied.polar.field, atol=1e-4)


def test_the_gradient_is_that_of_finite_differences(tied):
    by_field = RNG.normal(size=(*tied.field.shape, 2)) @ [1, 1j]
    step = 1e-3 * RNG.normal(size=tied.coefficients.shape)
    ahead, behind = (tied.with_coefficients(tied.coefficients + s * step).field for s in (1, -1))
    expected = np.vdot(by_field, ahead - behind).real / 2
    assert tied.gradient(by_field) @ step == pytest.approx(expected, rel=1e-3)
