import numpy as np
import pytest

import phaseless as pl


def test_follows_numpys_transform_and_shift_at_odd_sizes():
    masks, field = pl.random_masks(2, (5, 8)), np.random.default_rng(0).random((5, 8))
    expected = np.fft.fft2(masks * field, norm="ortho")
    np.testing.assert_allclose(pl.CodedDiffraction(masks).forward(field), expected, atol=1e-6)
    centred = pl.CodedDiffraction(masks, centered=True).forward(field)
    np.testing.assert_allclose(centred[:, 2, 4], expected[:, 0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("masks", "message"), [(np.zeros((2, 4, 4)), "zero"), ([[np.nan]], "NaN"), (np.ones(4), "axes")]
)
def test_bad_masks(masks, message):
    with pytest.raises(ValueError, match=message):
        pl.CodedDiffraction(masks)


def test_a_real_object_is_found_from_oversampled_frames():
    rng = np.random.default_rng(0)
    picture, masks = rng.random((16, 16)), rng.choice([-1.0, 1.0], (4, 16, 16))
    frames = abs(np.fft.fft2(masks * picture, (32, 32), norm="ortho")) ** 2
    optics = pl.CodedDiffraction(masks, centered=False, detector_shape=(32, 32))
    result = pl.reconstruct(frames, optics, "wf", bounds=(0, 1))
    assert pl.metrics.psnr(result.field, picture) > 35


@pytest.mark.parametrize(
    "build",
    [
        lambda values: pl.CodedDiffraction(values),
        lambda values: pl.Ptychography(None, values),
        lambda values: pl.NearField(values[0], wavelength=5e-7, pixel_size=1e-6),
        lambda values: pl.FourierPtychography(
            values, wavelength=5e-7, pixel_size=1e-6, numerical_aperture=0.1
        ),
    ],
)
def test_optics_refuse_masked_values(build):
    with pytest.raises(pl.InputError, match="masked"):
        build(np.ma.array(np.full((2, 2), 0.1), mask=np.eye(2)))
