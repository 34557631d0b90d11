"""What a series carries from item to item, on simulations by plain transforms."""

from copy import deepcopy

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.pipeline.series import Series

SIDE, WAVELENGTH, PIXEL = 48, 5e-7, 1e-6
LENGTHS = {"wavelength": WAVELENGTH, "pixel_size": PIXEL}
PLANES = np.array([15, 35, 60]) * PIXEL
HOLOGRAMS = pl.NearField(PLANES, **LENGTHS)


def cells(seed, side=SIDE):
    places = side * np.random.default_rng(seed).uniform(0.35, 0.65, (3, 2, 1, 1))
    squares = np.sum((np.indices((side, side)) - places) ** 2, axis=1)
    return np.exp(0.8j * np.clip(1 - squares / 25, 0, None).sum(axis=0))


def holograms(field, photons=2000, drift=(0, 0), blur=0):
    spectrum = np.fft.fft2(np.pad(field, SIDE // 2, constant_values=1))
    squares = np.add.outer(*[np.fft.fftfreq(2 * SIDE, PIXEL) ** 2] * 2)
    lag = (WAVELENGTH**-2 - squares) ** 0.5 - 1 / WAVELENGTH
    light = abs(np.fft.ifft2(spectrum * np.exp(2j * np.pi * PLANES[:, None, None] * lag))) ** 2
    light[-1] = ndimage.shift(light[-1], drift, mode="nearest")
    light = ndimage.gaussian_filter(light, blur, axes=(1, 2))
    inner = np.s_[SIDE // 2 : -SIDE // 2]
    return np.random.default_rng(0).poisson(photons * light[:, inner, inner])


def was_found_again(result):
    return any("found again" in note for note in result.notes)


def test_a_drift_that_grows_is_followed_under_a_fading_lamp():
    drifts = [(1.5, -1.0), (1.7, -1.1), (1.9, -1.2)]
    frames = [holograms(cells(t), 3000 - 600 * t, one) for t, one in enumerate(drifts)]
    for t, result in enumerate(pl.reconstruct_series(frames, HOLOGRAMS)):
        assert result.trusted
        assert not was_found_again(result)
        assert result.optics.drift[-1] == pytest.approx(drifts[t], abs=0.1)
        assert pl.metrics.phase_rmse(result.field, cells(t)) < min(0.02, 3 * result.phase_error)


def test_a_blur_that_sets_in_is_found():
    frames = holograms(cells(0)), holograms(cells(1), blur=1.0)
    last = list(pl.reconstruct_series(frames, HOLOGRAMS))[-1]
    assert last.detector["blur"] == pytest.approx(1.0, abs=0.2)
    assert pl.metrics.phase_rmse(last.field, cells(1)) < min(0.03, 3 * last.phase_error)


def test_a_camera_s_unseen_offset_counts_in_the_error_of_later_items_too():
    optics = pl.NearField(PLANES[-1], **LENGTHS)
    frames = [holograms(cells(t), 600)[-1:] // 2 + 40 for t in (0, 1)]
    alone, (_, later) = pl.reconstruct(frames[1], optics), pl.reconstruct_series(frames, optics)
    assert later.phase_error == pytest.approx(alone.phase_error, rel=0.3)


def test_a_drift_that_jumps_is_found():
    frames = [holograms(cells(t), drift=(4, -3) if t else (0, 0)) for t in range(3)]
    for t, result in list(enumerate(pl.reconstruct_series(frames, HOLOGRAMS)))[1:]:
        assert result.optics.drift[-1] == pytest.approx((4, -3), abs=0.2)
        assert pl.metrics.phase_rmse(result.field, cells(t)) < 0.02


def test_a_camera_that_gets_noisier_is_calibrated_again():
    noise = np.random.default_rng(1).normal(0, 80, (3, SIDE, SIDE))
    frames = [holograms(cells(t)) + noise * (t > 0) for t in range(3)]
    results = list(pl.reconstruct_series(frames, HOLOGRAMS))
    assert [was_found_again(one) for one in results] == [False, True, False]
    assert pl.metrics.phase_rmse(results[2].field, cells(2)) < 2 * results[2].phase_error


def test_an_item_with_its_planes_swapped_is_searched_anew():
    frames = [holograms(cells(t))[[0, 2]] for t in range(2)]
    optics = pl.NearField(PLANES[[0, 2]], **LENGTHS)
    last = list(pl.reconstruct_series([frames[0], frames[1][::-1]], optics))[-1]
    assert pl.metrics.phase_rmse(last.field, cells(1)) < 0.02


def test_one_hologram_may_change_its_material():
    fields = cells(0) ** 1.5, cells(1) ** (1.5 + 0.2j)
    optics = pl.NearField(PLANES[2:], **LENGTHS)
    last = list(pl.reconstruct_series([holograms(one)[2] for one in fields], optics))[-1]
    assert pl.metrics.phase_rmse(last.field, fields[1]) < min(0.04, 3 * last.phase_error)


def test_an_item_of_another_size_is_blank_and_the_series_goes_on():
    frames = holograms(cells(0))
    results = list(pl.reconstruct_series([frames, frames[:, :40], frames], HOLOGRAMS, "gs"))
    assert [one.trusted for one in results] == [True, False, True]
    assert results[1].field.shape == (SIDE, SIDE)


def test_an_empty_item_shows_no_ghost_and_spoils_no_later_one():
    frames = holograms(cells(0)), holograms(np.ones((SIDE, SIDE))), holograms(cells(1))
    _, empty, last = pl.reconstruct_series(frames, HOLOGRAMS)
    assert not empty.trusted
    assert np.ptp(empty.phase) < 0.02
    assert last.trusted
    assert pl.metrics.phase_rmse(last.field, cells(1)) < 0.02


def test_the_background_keeps_its_phase_as_an_object_grows():
    optics = pl.CodedDiffraction(pl.random_masks(8, (32, 32)), centered=False)
    fields = np.ones((3, 32, 32), complex)
    for field, width in zip(fields, (4, 10, 16), strict=True):
        field[8:24, 8 : 8 + width] = np.exp(1.2j)
    frames = [pl.simulate(one, optics, pl.Poisson(0.01)) for one in fields]
    levels = [one.phase[:6].mean() for one in pl.reconstruct_series(frames, optics, "gs")]
    assert np.ptp(levels) < 0.01 < np.ptp(np.angle(fields.sum(axis=(1, 2))))


def test_earlier_items_teach_the_prior_in_low_light():
    optics = pl.CodedDiffraction(pl.random_masks(12, (SIDE, SIDE)), centered=False)
    fields = [cells(t) ** 2 for t in range(8)]
    frames = [pl.simulate(one, optics, pl.Poisson(4), seed=t) for t, one in enumerate(fields)]
    taught = list(pl.reconstruct_series(frames, optics))[-3:]
    alone = [pl.reconstruct(one, optics) for one in frames[-3:]]
    errors = [
        np.mean(
            [pl.metrics.phase_rmse(one.field, x) for one, x in zip(some, fields[-3:], strict=True)]
        )
        for some in (taught, alone)
    ]
    assert errors[0] < 0.95 * errors[1]


def test_a_copy_goes_on_as_the_original_would():
    series = Series(HOLOGRAMS)
    series.reconstruct(holograms(cells(0)))
    twin, frames = deepcopy(series), holograms(cells(1))
    assert np.allclose(series.reconstruct(frames).field, twin.reconstruct(frames).field, atol=1e-3)


def microscope():
    optics = pl.Microscope(
        np.array([-8, 0, 8]) * PIXEL,
        wavelength=WAVELENGTH,
        pixel_size=PIXEL / 2,
        numerical_aperture=0.25,
        condenser_aperture=0.1,
        shape=(SIDE, SIDE),
    )
    return optics, optics


def scan():
    places = 4 * np.argwhere(np.ones((7, 7))) + np.random.default_rng(0).integers(0, 3, (49, 2))
    squares = np.sum((np.indices((22, 22)) - 11) ** 2, axis=0)
    probe = (squares < 49) * np.exp(0.12j * squares)
    keywords = {"centered": False, "shape": (SIDE, SIDE)}
    return pl.Ptychography(probe, places, **keywords), pl.Ptychography(None, places, **keywords)


def leds():
    directions = 0.06 * (np.argwhere(np.ones((5, 5))) - 2)
    lengths = {"wavelength": WAVELENGTH, "pixel_size": 1.6e-6, "numerical_aperture": 0.1}
    lengths |= {"shape": (SIDE // 2, SIDE // 2), "upsampling": 2}
    return [pl.FourierPtychography(one * directions, **lengths) for one in (1.0, 1.04)]


@pytest.mark.parametrize("instrument", [microscope, scan, leds])
def test_a_later_item_is_about_as_good_as_alone(instrument):
    true, stated = instrument()
    frames = [pl.simulate(cells(t), true, pl.Poisson(1e-3), seed=t) for t in range(2)]
    later, alone = list(pl.reconstruct_series(frames, stated))[1], pl.reconstruct(frames[1], stated)
    assert later.trusted
    assert not was_found_again(later)
    # A found probe leaves the object's place and tilt open, but hardly moves its middle.
    middle = np.s_[14:34, 14:34]
    errors = [pl.metrics.phase_rmse(one.field[middle], cells(1)[middle]) for one in (later, alone)]
    assert errors[0] < 1.25 * errors[1] + 0.003
