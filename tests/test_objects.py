import numpy as np
import pytest

from phaseless.errors import InputError
from phaseless.objects import SURFACES, field, gaussian_family, signal, surface


@pytest.mark.parametrize(
    ("name", "pixel", "height"),
    [
        ("gaussian", (49, 49), 14 * np.pi),
        ("gaussian", (64, 59), 14 * np.pi / np.e),
        ("truncated_gaussian", (49, 49), 0),
        ("truncated_gaussian", (34, 59), 14 * np.pi / np.e),
        ("shear_plane", (99, 50), 79),
        ("shear_plane", (99, 49), 0),
        ("quadratic", (50, 50), 26.1),
        ("quadratic", (0, 0), 0.1),
    ],
)
def test_published_heights(name, pixel, height):
    assert surface(name)[pixel] == pytest.approx(height)


def test_octants_alternate():
    angles = np.pi / 8 + np.arange(8) * np.pi / 4
    rows, columns = (50 + 20 * np.array([np.sin(angles), np.cos(angles)])).astype(int)
    assert list(surface("octants")[rows, columns] > 0) == [True, False] * 4


@pytest.mark.parametrize("name", SURFACES)
@pytest.mark.parametrize("shape", [(77, 93), (200, 200)])
def test_slopes_survive_stretching(name, shape):
    def slope(heights):
        return np.percentile(np.abs(np.diff(heights, axis=0)), 90)

    stretched = surface(name, shape)
    assert stretched.shape == shape
    assert slope(stretched) == pytest.approx(slope(surface(name)), rel=0.15)


@pytest.mark.parametrize("number", range(1, 10))
def test_signals_follow_the_table(number):
    field = signal(number)
    phase = surface("truncated_gaussian" if number in (1, 4, 6, 8) else "shear_plane")
    assert field.dtype == np.complex64
    np.testing.assert_allclose(field / abs(field), np.exp(1j * phase), atol=1e-6)
    assert abs(field).min() == pytest.approx(1, abs=0.03)
    assert abs(field).max() == pytest.approx(1 if number < 3 else 2)


def test_quadrants_make_up_the_gaussian():
    whole, *quadrants = gaussian_family((41, 52))
    assert len(quadrants) == 4
    np.testing.assert_allclose(np.prod(quadrants, axis=0), whole, atol=1e-6)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="shear_plane"):
        surface("plane")
    with pytest.raises(InputError, match="1 to 9"):
        signal(0)
    with pytest.raises(InputError, match="height, width"):
        surface("gaussian", (0, 5))


def test_fields_by_name():
    shape = (12, 20)
    np.testing.assert_array_equal(field("Signal4", shape), signal(4, shape))
    plane = np.exp(1j * surface("shear_plane", shape)).astype(np.complex64)
    np.testing.assert_array_equal(field("shear-plane", shape), plane, strict=True)
    with pytest.raises(InputError, match="signal1 to signal9, gaussian"):
        field("signal10")
