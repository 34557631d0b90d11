"""Each method on each optics."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.catalogue import METHODS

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


def matrix(rows, columns, seed):
    return np.random.default_rng(seed).standard_normal((rows, columns, 2)) @ [1, 1j]


OPTICS = {
    "coded": pl.CodedDiffraction(MASKS),
    "masks with zeros": pl.CodedDiffraction(MASKS * (pl.random_masks(8, SHAPE, 1) != 1)),
    "weak masks": pl.CodedDiffraction(MASKS + 1.7),
    "matrices": pl.MatrixOptics(matrix(4 * 31, 31, 0), matrix(4 * 36, 36, 1)),
    "own": Blurred(),
}
NEED_BOUNDS, REFUSE_BOUNDS = {"dolphin", "hio"}, {"spar"}
NEED_OTHER_OPTICS = {"backpropagation", "tie", "paganin", "ctf", "rpie", "wotf"}


def run(truth, optics, method, light, **options):
    noise = pl.noise_for(truth, optics, **light)
    return pl.reconstruct(pl.simulate(truth, optics, noise), optics, method, noise=noise, **options)


@pytest.mark.parametrize("optics", OPTICS.values(), ids=OPTICS)
@pytest.mark.parametrize("method", METHODS)
def test_recovers_a_phase_or_refuses_by_name(method, optics):
    if method in NEED_BOUNDS | NEED_OTHER_OPTICS:
        with pytest.raises(ValueError, match=method):
            run(TRUTH, optics, method, {"photons": 2000})
        return
    result = run(TRUTH, optics, method, {"photons": 2000})
    assert pl.metrics.phase_rmse(result.field, TRUTH) < 0.15
    assert result.amplitude.mean() == pytest.approx(1, abs=0.1)
    assert result.field.dtype == np.complex64
    assert result.trusted


@pytest.mark.parametrize("optics", OPTICS.values(), ids=OPTICS)
@pytest.mark.parametrize("method", METHODS)
def test_recovers_a_picture_or_refuses_by_name(method, optics):
    truth = 0.5 + 0.4 * TRUTH.real
    if method in REFUSE_BOUNDS | NEED_OTHER_OPTICS:
        with pytest.raises(ValueError, match=method):
            run(truth, optics, method, {"snr": 35}, bounds=(0, 1))
        return
    # Under a strong zero order, any SNR of the whole frame would drown the rest.
    light = {"photons": 1e4} if optics is OPTICS["weak masks"] else {"snr": 35}
    result = run(truth, optics, method, light, bounds=(0, 1))
    assert pl.metrics.psnr(result.field, truth) > 20
    assert result.trusted
    assert result.field.dtype == np.float32
