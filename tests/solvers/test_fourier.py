"""Fourier ptychography, on frames from a forward model that shares no code with the optics."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.catalogue import METHODS
from phaseless.instruments.fourier import middle
from phaseless.instruments.fourier.half_lit import half_lit

SIDE, FACTOR = 24, 3
LENGTHS = {"wavelength": 5e-7, "pixel_size": 1.6e-6, "numerical_aperture": 0.1}
WIDE, VIEW = 2 * SIDE * FACTOR, np.s_[36:108, 36:108]
_hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(WIDE, WIDE)), 3, mode="wrap")
TISSUE = np.exp((0.4j - 0.1) * _hills / _hills.std())
STATED = pl.led_directions((7, 7), 0.06, 1.0)


def frames_of(directions, defocus=0.0, photons=300, field=TISSUE):
    """The spectrum of a larger object through a shifted lens, sampled at the camera's pixels."""
    sines = np.fft.fftfreq(WIDE, LENGTHS["pixel_size"] / FACTOR) * LENGTHS["wavelength"]
    frames = []
    for down, across in directions:
        squared = np.add.outer((sines + down) ** 2, (sines + across) ** 2) / 0.1**2
        lens = (squared < 1) * np.exp(1j * defocus * 3**0.5 * (2 * squared - 1))
        frames.append(abs(np.fft.ifft2(np.fft.fft2(field) * lens))[VIEW][::FACTOR, ::FACTOR] ** 2)
    return np.random.default_rng(1).poisson(photons * np.array(frames))


def solve(frames, directions=STATED, method="adaptive", **changes):
    optics = pl.FourierPtychography(directions, **LENGTHS | {"upsampling": FACTOR} | changes)
    return pl.reconstruct(frames, optics, method)


def error(result):
    """Less a tilt, which acts like a shift of the array."""
    ratio = result.field * TISSUE[VIEW].conj()
    phase = np.angle(ratio * ratio.sum().conj()).ravel()
    basis = np.column_stack([np.argwhere(np.ones(ratio.shape)), np.ones(ratio.size)])
    return np.std(phase - basis @ np.linalg.lstsq(basis, phase, rcond=None)[0])


def test_the_pupil_and_the_place_of_the_array_are_found(tmp_path):
    tangents = (np.argwhere(np.ones((7, 7))) - 3) * 0.06 + [0.016, -0.012]
    true = -tangents / np.sqrt(1 + np.sum(tangents**2, axis=1, keepdims=True))
    result = solve(frames_of(true, defocus=0.8))
    assert result.trusted
    assert error(result) < min(0.12, 3 * result.phase_error)
    assert result.aberrations["defocus"] == pytest.approx(0.8, abs=0.08)
    found = result.led_array["shift down"], result.led_array["shift across"]
    np.testing.assert_allclose(found, (0.016, -0.012), atol=0.003)
    assert result.pixel_size == pytest.approx(LENGTHS["pixel_size"] / FACTOR)

    result.save(tmp_path / "result.h5")
    again = pl.load(tmp_path / "result.h5")
    np.testing.assert_array_equal(again.optics.pupil, result.optics.pupil)
    assert again.aberrations == result.aberrations


def test_a_wide_view_is_surveyed_in_its_middle(monkeypatch):
    monkeypatch.setattr(middle, "_WIDTHS", 5)
    result = solve(frames_of(STATED, defocus=0.3))
    assert result.aberrations["defocus"] == pytest.approx(0.3, abs=0.05)
    assert error(result) < 0.12


def under_curved_waves(field):
    # Ten times the pixel at a tenth of the angles makes the same frames, of a wider view.
    lengths = LENGTHS | {"pixel_size": 16e-6, "numerical_aperture": 0.01, "upsampling": FACTOR}
    squares = np.sum(((np.indices((WIDE, WIDE)) - WIDE / 2) * 16e-6 / FACTOR) ** 2, axis=0)
    wave = np.exp(1j * np.pi * squares / (5e-7 * 0.3))
    directions = STATED * 0.1 / 0.12  # four LEDs at the aperture's edge show the slow phase
    frames = frames_of(directions, photons=1e4, field=field * wave)
    return pl.reconstruct(frames, pl.FourierPtychography(directions / 10, **lengths))


def test_the_curvature_of_the_leds_waves_is_not_the_objects():
    result = under_curved_waves(faint := TISSUE**0.15)
    assert result.optics.curvature == pytest.approx(1 / 0.3, rel=0.5)  # so few pixels tell little
    assert pl.metrics.phase_rmse(result.field, faint[VIEW]) < 0.1


def test_a_curvature_that_the_objects_slow_phase_hides_is_in_the_expected_error():
    hills = TISSUE**0.15 * np.exp(0.6j * np.sin(2 * np.pi * np.arange(WIDE) / 72))
    result = under_curved_waves(hills)
    assert result.optics.curvature is None
    assert pl.metrics.phase_rmse(result.field, hills[VIEW]) < 2 * result.phase_error


def test_leds_of_uneven_brightness_are_found_in_the_dark_field_too():
    shares = np.random.default_rng(2).uniform(0.6, 1.4, len(STATED))
    frames = frames_of(STATED, photons=1e4 * shares[:, None, None])
    result, is_strong = solve(frames), frames.mean(axis=(1, 2)) > 100
    assert (is_strong & ~result.optics.bright_frames).sum() >= 8
    assert np.std(np.log(result.brightness / shares)[is_strong]) < 0.06
    assert error(result) < 0.05


def test_transposed_directions_are_corrected():
    result = solve(frames_of(STATED), STATED[:, ::-1])
    assert any("swapped their axes" in note for note in result.notes)
    assert error(result) < 0.12


@pytest.mark.parametrize("axes", [[0, 1], [1, 0]], ids=["as stated", "transposed"])
def test_unequal_leds_off_the_axis_do_not_decide_which_way_round_they_lie(axes):
    brightness = np.random.default_rng(3).uniform(0.75, 1.25, (len(STATED), 1, 1))
    frames = frames_of(STATED + np.array([0.02, -0.007]), 0.3, 1e4 * brightness, TISSUE**0.15)
    result = solve(frames, STATED[:, axes], pl.Adaptive(iterations=2))
    assert result.trusted
    assert np.std(result.optics.directions - STATED, axis=0).max() < 0.003


def test_frames_that_the_apertures_edge_cuts_in_half_are_left_out():
    directions = STATED + np.array([0.012, 0.0])
    frames = frames_of(directions)
    edge = np.flatnonzero(abs(np.hypot(*directions.T) - 0.106) < 0.004)
    frames[edge, : SIDE // 2] = frames_of(0.85 * directions[edge])[:, : SIDE // 2]
    result = solve(frames, directions)
    assert f"edge: {', '.join(map(str, edge))} (counted" in " ".join(result.notes)
    assert result.trusted
    assert error(result) < 0.1


def test_the_width_of_the_leds_is_found(tmp_path):
    points = 0.004 * (np.argwhere(np.ones((4, 4))) - 1.5)
    light = np.mean([frames_of(STATED + one, 0.3, photons=1e8) for one in points], axis=0)
    frames = np.random.default_rng(2).poisson(light / 1e4)
    result = solve(frames)
    assert result.optics.led_width == pytest.approx(points.std(), rel=0.2)
    assert error(result) < 0.8 * error(solve(frames, led_width=0.0))
    result.save(tmp_path / "result.h5")
    assert pl.load(tmp_path / "result.h5").optics.led_width == result.optics.led_width


def test_a_series_under_an_exact_array_keeps_the_tilt_of_its_objects():
    optics = pl.FourierPtychography(STATED, **LENGTHS, upsampling=FACTOR)
    fields = [np.roll(TISSUE, 6 * n, 0) for n in range(3)]
    frames = [pl.simulate(one, optics, pl.Poisson(1e-3))[:, 12:-12, 12:-12] for one in fields]
    results = list(pl.reconstruct_series(frames, optics))
    assert [one.led_array for one in results] == [None] * 3
    assert pl.metrics.phase_rmse(results[-1].field, fields[-1][VIEW]) < 0.06


def test_leds_that_are_points_get_no_width():
    assert solve(frames_of(STATED, 0.3, photons=1e4)).optics.led_width is None


def test_leds_that_dim_steadily_outward_are_not_half_lit():
    shares = np.exp(-np.sum(STATED**2, axis=1) / 0.1**2)[:, None, None]
    result = solve(frames_of(STATED, photons=1e3 * shares))
    assert result.trusted
    assert "half-lit" not in " ".join(result.notes)


@pytest.mark.parametrize(("has_beam", "is_left_out"), [(True, True), (False, False)])
def test_a_faint_frame_at_the_rim_is_half_lit_unless_it_is_speckle(has_beam, is_left_out):
    frames = frames_of(STATED, photons=1e4).astype(float)
    speckle = frames[22] / frames[22].mean()
    frames[22] = frames[24].mean() * (0.02 * speckle + 0.05 if has_beam else 0.07 * speckle)
    optics = pl.FourierPtychography(STATED, **LENGTHS)
    found = half_lit(optics, frames, np.ones(frames.shape, bool))
    assert (found is not None and found[0][22].item()) == is_left_out


def test_frames_merged_over_exposures_with_stray_light():
    exposures = np.where(np.hypot(*STATED.T) < 0.1, 1.0, 100.0)[:, None, None]
    counts = np.random.default_rng(2).poisson(
        exposures * (frames_of(STATED, photons=1e7) / 1e5 + 0.5)
    )
    result = solve(counts / exposures * 1.37)
    assert result.trusted
    assert error(result) < 0.12
    assert result.stray_light == pytest.approx(0.5 * 1.37, rel=0.3)


@pytest.mark.parametrize(
    ("true", "stated"),
    [(STATED, pl.led_directions((7, 7), 0.06, 1.0, "spiral")), (2.2 * STATED[16:33], None)],
    ids=["wrong order", "too little overlap"],
)
def test_what_cannot_be_right_is_refused(true, stated):
    assert not solve(frames_of(true), true if stated is None else stated, upsampling=None).trusted


@pytest.mark.parametrize("stated", [0.08, 0.085, 0.11])
def test_an_aperture_that_is_misstated_is_found(stated):
    directions = STATED + np.array([0.012, 0.006])
    result = solve(frames_of(directions), directions, numerical_aperture=stated)
    assert result.trusted
    assert result.optics.numerical_aperture == pytest.approx(0.1, rel=0.03)
    assert error(result) < min(0.12, 3 * result.phase_error)


def test_a_field_too_coarse_for_the_synthetic_aperture_is_refused():
    optics = pl.FourierPtychography(STATED, **LENGTHS | {"upsampling": 1})
    with pytest.raises(pl.InputError, match="upsampling=1"):
        pl.reconstruct(frames_of(STATED), optics)


def test_one_led_is_refused():
    with pytest.raises(pl.InputError, match="three directions"):
        solve(frames_of(STATED[24:25]), STATED[24:25])


def test_stated_stray_light_is_in_the_frames_unit():
    frames = 1000.5 * (frames_of(STATED) + 20)
    stray = [20010.0] * len(STATED)
    optics = pl.FourierPtychography(STATED, **LENGTHS, upsampling=FACTOR, stray_light=stray)
    result = pl.reconstruct(frames, optics, "gs", refine=False)
    assert np.mean(pl.simulate(result.field, optics)) == pytest.approx(frames.mean(), rel=0.1)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "adaptive"])
def test_every_method_runs_or_refuses_by_name(method):
    optics = pl.FourierPtychography(STATED[np.hypot(*STATED.T) < 0.14], **LENGTHS, shape=(16, 16))
    truth = np.exp(0.3j * np.sin(np.indices(optics.field_shape).sum(axis=0) * np.pi / 8))
    frames = pl.simulate(truth, optics, pl.Poisson(1e-3))
    if method in ("hio", "dolphin", "backpropagation", "tie", "paganin", "ctf", "wotf"):
        with pytest.raises(pl.InputError, match=method):
            pl.reconstruct(frames, optics, method)
    else:
        result = pl.reconstruct(frames, optics, method, refine=False)
        assert pl.metrics.phase_rmse(result.field, truth) < 0.15


@pytest.mark.parametrize(("side", "first"), [(5, 0), (4, -0.5)])
def test_a_spiral_goes_outward_by_single_steps(side, first):
    directions, rows = (
        pl.led_directions((side, side), 1e-3, 1.0, order) / -1e-3 for order in ("spiral", "rows")
    )
    np.testing.assert_allclose(directions[:3] - first, [[0, 0], [0, 1], [1, 1]], atol=1e-3)
    np.testing.assert_allclose(np.hypot(*np.diff(directions, axis=0).T), 1, atol=1e-3)
    np.testing.assert_allclose(np.unique(directions.round(2), axis=0), rows, atol=1e-2)


def test_a_wide_view_whose_middle_is_masked(monkeypatch):
    monkeypatch.setattr(middle, "_WIDTHS", 4)
    valid = np.pad(np.zeros((14, 14), bool), 5, constant_values=True)
    optics = pl.FourierPtychography(STATED, **LENGTHS, upsampling=FACTOR)
    assert np.isfinite(pl.reconstruct(frames_of(STATED), optics, valid=valid).field).all()


def test_an_exact_array_leaves_no_misfit():
    optics = pl.FourierPtychography(STATED, **LENGTHS, shape=(SIDE, SIDE), upsampling=FACTOR)
    truth = np.pad(TISSUE[:48, :48] ** np.outer(*[np.hanning(48)] * 2), 12, constant_values=1)
    result = pl.reconstruct(pl.simulate(truth, optics, pl.Poisson(1e-4)), optics)
    assert (result.misfit, result.trusted) == (0, True)
    assert pl.metrics.phase_rmse(result.field, truth) < 0.02


def test_pixels_too_coarse_for_the_aperture_gather_their_light(tmp_path):
    frames = frames_of(STATED, defocus=0.3).reshape(-1, SIDE // 2, 2, SIDE // 2, 2).sum(axis=(2, 4))
    result = solve(frames, pixel_size=2 * LENGTHS["pixel_size"], upsampling=2 * FACTOR)
    assert result.trusted
    assert error(result) < min(0.12, 3 * result.phase_error)
    result.save(tmp_path / "result.h5")
    optics = pl.load(tmp_path / "result.h5").optics
    assert optics.frames_shape == frames.shape
    waves = optics.forward(result.field)
    back = np.vdot(optics.adjoint(waves), result.field)
    assert back == pytest.approx(np.vdot(waves, waves), rel=1e-3)


def test_an_order_in_which_no_bright_frame_has_light_is_refused_at_once():
    true, stated = (pl.led_directions((9, 9), 0.075, 1.0, one) for one in ("rows", "spiral"))
    with pytest.raises(pl.InputError, match="order of the LEDs"):
        solve(frames_of(true, photons=10), stated, upsampling=None)


def test_opaque_bars_leave_the_phase_beside_them_flat():
    bars = ndimage.maximum_filter(_hills > 0.8 * _hills.std(), 2)
    result = solve(frames_of(STATED, defocus=0.3, photons=3000, field=1.0 - bars))
    is_clear = ndimage.binary_erosion(~bars)[VIEW]
    found = pl.metrics.phase_rmse(result.field, np.ones(is_clear.shape), is_clear)
    assert result.trusted
    assert found < 0.03
