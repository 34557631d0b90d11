"""Each method on each optics."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.methods import METHODS

SHAPE = (31, 36)
TRUTH = np.exp(1j * pl.objects.surface("mountain", SHAPE))
MASKS = pl.random_masks(8, SHAPE)


class Blurred:
    """A user's own optics, whose AᴴA is not diagonal."""

    field_shape, frames_shape = SHAPE, MASKS.shape
    pupil = np.random.default_rng(0).uniform(0.7, 1, SHAPE).astype(np.float32)

    def forward(self, field):
        return self.pupil * np.fft.fft2(MASKS * field, norm="ortho")

    def adjoint(self, frames):
        return np.sum(MASKS.conj() * np.fft.ifft2(self.pupil * frames, norm="ortho"), axis=0)


OPTICS = {
    "coded": pl.CodedDiffraction(MASKS),
    "masks with zeros": pl.CodedDiffraction(MASKS * (pl.random_masks(8, SHAPE, 1) != 1)),
    "own": Blurred(),
}


@pytest.mark.parametrize("optics", OPTICS.values(), ids=OPTICS)
@pytest.mark.parametrize("light", [{"photons": 500}, {"snr": 25}], ids=["poisson", "gaussian"])
@pytest.mark.parametrize("method", METHODS)
def test_recovers_the_phase(method, light, optics):
    noise = pl.noise_for(TRUTH, optics, **light)
    result = pl.reconstruct(pl.simulate(TRUTH, optics, noise), optics, method, noise=noise)
    assert pl.metrics.phase_rmse(result.field, TRUTH) < 0.15
    assert result.amplitude.mean() == pytest.approx(1, abs=0.1)
    assert result.field.dtype == np.complex64
