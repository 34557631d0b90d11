import numpy as np
import pytest


@pytest.fixture(params=["real", "complex"])
def draw(request):
    """Draws seeded normal arrays, once real and once complex."""
    rng = np.random.default_rng(0)

    def normal(*shape):
        values = rng.standard_normal(shape)
        return values + 1j * rng.standard_normal(shape) if request.param == "complex" else values

    return normal
