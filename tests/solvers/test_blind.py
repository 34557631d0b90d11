"""Ptychography with the probe unknown or misstated, on frames from a forward model of its own."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.instruments.ptychography.gauge import aligned_with
from phaseless.instruments.ptychography.wavefronts import is_own_twin

SIDE, WINDOW = 48, 24
_hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE)), 2, mode="wrap")
TISSUE = np.exp(0.5j * _hills / _hills.std())
RASTER = 3 * np.argwhere(np.ones((8, 8))) + 1
PLACES = RASTER + np.random.default_rng(1).integers(-1, 2, RASTER.shape)
_DOWN, _ACROSS = np.indices((WINDOW, WINDOW)) - WINDOW // 2
RADII = np.hypot(_DOWN, _ACROSS)
LIT = np.pad(np.ones((20, 20), bool), 14)
NEAR = {"distance": 4e-6, "wavelength": 5e-7, "pixel_size": 5e-7}


def disc(curve):
    return np.exp(1j * curve * (RADII / 6) ** 2) / (1 + np.exp((RADII - 6) / 0.7))


def frames_of(probes, places=PLACES, field=TISSUE, *, near=False, photons=2e4):
    spectrum = np.fft.fft2(field)
    windows = [np.fft.ifft2(ndimage.fourier_shift(spectrum, -at)) for at in places]
    waves = np.fft.fft2(np.array(probes)[:, None] * np.array(windows)[:, :WINDOW, :WINDOW])
    if near:
        squared = np.add.outer(*[np.fft.fftfreq(WINDOW) ** 2] * 2)
        waves = np.fft.ifft2(waves * np.exp(2j * np.pi * 8 * (np.sqrt(1 - squared) - 1)))
    light = (abs(waves if near else np.fft.fftshift(waves, (2, 3))) ** 2).sum(axis=0)
    return np.random.default_rng(2).poisson(light * photons / light[0].sum())


def error(result, truth=TISSUE):
    """Less the tilt and the shift, which an unknown probe leaves open."""
    field = np.pad(result.field, [(0, SIDE - n) for n in result.field.shape], "edge")
    basis, errors = np.column_stack([np.argwhere(LIT), np.ones(LIT.sum())]), []
    for shift in np.argwhere(np.ones((9, 9))) / 4 - 1:
        moved = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(truth), shift))
        ratio = (field * moved.conj())[LIT]
        phase = np.angle(ratio * ratio.sum().conj())
        errors.append(np.std(phase - basis @ np.linalg.lstsq(basis, phase, rcond=None)[0]))
    return min(errors)


def says(result, words):
    return any(words in sentence for sentence in result.notes + result.doubts)


@pytest.mark.parametrize(
    ("probe", "lengths"),
    [(disc(5), {}), (disc(0), {}), (disc(0) * TISSUE[::2, ::2] ** 2, {}), (disc(1), NEAR)],
    ids=["defocused", "in focus", "diffuser", "near field"],
)
def test_the_probe_is_found_from_nothing(probe, lengths):
    frames = frames_of([probe], near=bool(lengths))
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES, **lengths))
    assert result.trusted
    assert error(result) < min(0.06, 3 * result.phase_error)
    assert says(result, "opposite phase") == (not lengths)
    assert np.mean(abs(result.optics.probe) ** 2) == pytest.approx(1, abs=0.02)
    np.testing.assert_array_equal(result.optics.positions, PLACES)
    light = pl.simulate(result.field, result.optics)
    assert np.mean((light - frames) ** 2 / (light + 1)) < 1


def test_swapped_axes_are_found_in_an_oblong_scan_that_leaves_a_corner_dark():
    places = PLACES[(RASTER[:, 1] < 17) & (RASTER.sum(axis=1) > 14)]
    result = pl.reconstruct(frames_of([disc(5)], places), pl.Ptychography(None, places[:, ::-1]))
    assert says(result, "swapped their axes")
    assert result.trusted
    assert np.mean(abs(result.optics.probe) ** 2) == pytest.approx(1, abs=1e-4)


def moved(frames_of_tilt, moves):
    """Frames whose probe is tilted so that each pattern lies that many pixels off."""
    ramps = np.exp(2j * np.pi * np.tensordot(moves, [_DOWN, _ACROSS], 1) / WINDOW)
    return np.array([frames_of_tilt(ramp)[n] for n, ramp in enumerate(ramps)])


def test_a_beam_whose_pointing_wanders(tmp_path):
    moves = 0.25 * np.random.default_rng(5).standard_normal(PLACES.shape)
    frames = moved(lambda ramp: frames_of([disc(5) * ramp]), moves)
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES))
    assert result.trusted
    assert says(result, "pointing")
    assert np.std(result.optics.pointing - moves, axis=0).max() < 0.08
    assert error(result) < min(0.08, 3 * result.phase_error)
    result.save(tmp_path / "result.h5")
    light = pl.simulate(result.field, pl.load(tmp_path / "result.h5").optics)
    assert np.mean((light - frames) ** 2 / (light + 1)) < 1


@pytest.mark.parametrize("cause", ["beam", "object"])
def test_a_fading_beam_is_told_from_an_object_that_darkens(cause):
    field = TISSUE * np.exp(-0.007 * np.arange(SIDE)[:, None] * (cause == "object"))
    shares = 0.1 - np.linspace(0, 0.03, len(PLACES))[:, None, None] * (cause == "beam")
    frames = np.random.default_rng(1).binomial(
        frames_of([disc(5)], field=field, photons=5e4), shares
    )
    result = pl.reconstruct(frames, pl.Ptychography(disc(5), PLACES, shape=(SIDE, SIDE)))
    assert (result.brightness is not None) == (cause == "beam")
    assert pl.metrics.phase_rmse(result.field, field, LIT) < 0.05


def test_negative_positions_start_at_zero_and_keep_their_fractions():
    optics = pl.Ptychography(None, [[-3.2, 4], [2.5, 7]])
    np.testing.assert_allclose(optics.positions, [[-0.2, 4], [5.5, 7]])


def test_a_slight_rotation_of_a_dim_scan_is_found():
    centre, turn = PLACES.mean(axis=0), [[1, -0.04], [0.04, 1]]
    frames = frames_of([disc(5)], centre + (PLACES - centre) @ np.transpose(turn), photons=1e4)
    transform = pl.reconstruct(frames, pl.Ptychography(None, PLACES)).scan_transform
    assert (transform[1, 0] - transform[0, 1]) / 2 == pytest.approx(0.04, abs=0.015)


ATOMS = np.exp(1j * 0.08 * np.log(TISSUE).imag.clip(min=0) ** 2 / 0.1)


@pytest.mark.parametrize("sign", [1, -1], ids=["as stated", "negated"])
@pytest.mark.parametrize(
    ("radiation", "field"),
    [("electrons", ATOMS), ("x-rays", TISSUE ** (1 - 0.2j)), ("light", TISSUE ** (1 + 0.2j))],
    ids=["electrons", "x-rays", "light"],
)
def test_the_radiation_settles_the_twin(radiation, field, sign):
    places = PLACES if sign > 0 else PLACES.max() - PLACES
    optics = pl.Ptychography(None, places, pixel_size=3e-11, radiation=radiation)
    result = pl.reconstruct(frames := frames_of([disc(5)], field=field), optics)
    assert result.trusted
    assert says(result, "sign that matter has")
    assert np.std(result.optics.positions - PLACES, axis=0).max() < 0.1
    light = pl.simulate(result.field, result.optics)
    assert np.mean((light - frames) ** 2 / (light + 1)) < 1


def test_an_object_that_shows_no_sign_leaves_the_twin_open():
    result = pl.reconstruct(frames_of([disc(5)]), pl.Ptychography(None, PLACES, radiation="light"))
    assert says(result, "does not show which")


def test_holes_in_a_film_are_not_taken_for_negative_atoms():
    optics = pl.Ptychography(None, PLACES, pixel_size=1e-9, radiation="electrons")
    result = pl.reconstruct(frames_of([disc(5)], field=ATOMS.conj()), optics)
    np.testing.assert_allclose(result.optics.positions, PLACES, atol=0.1)


def test_descan_is_found_through_bad_pixels_and_anew_for_the_next_scan():
    moves = (PLACES - PLACES.mean(axis=0)) @ [[0.1, 0.02], [-0.01, 0.08]]
    frames = moved(lambda ramp: frames_of([disc(5) * ramp], field=ATOMS), moves)
    valid = np.random.default_rng(6).random((WINDOW, WINDOW)) > 0.2
    optics = pl.Ptychography(None, PLACES, pixel_size=3e-11, radiation="electrons")
    result = pl.reconstruct(frames, optics, valid=valid)
    assert says(result, "descan")
    assert np.std(result.optics.pointing - moves) < 0.15 * np.std(moves)
    steady = pl.reconstruct(frames_of([disc(5)], field=ATOMS), result.optics)
    assert np.std(steady.optics.pointing) < 0.15 * np.std(moves)


@pytest.mark.parametrize("wrong", [{"radiation": "neutrons"}, {"pointing": np.zeros((3, 2))}])
def test_an_unknown_radiation_or_a_pointing_of_other_frames_is_refused(wrong):
    with pytest.raises(pl.InputError, match=next(iter(wrong))):
        pl.Ptychography(None, PLACES, **wrong)


def test_a_haze_is_found_and_leaves_the_contrast():
    frames = frames_of([disc(5)])
    haze = 0.2 * ndimage.gaussian_filter(frames.mean(axis=0), 1.8, mode="wrap")
    frames += np.random.default_rng(3).poisson(haze, frames.shape)
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES))
    assert np.linalg.norm(result.optics.stray_light - haze) < 0.3 * np.linalg.norm(haze)
    assert says(result, "haze")
    assert error(result) < 0.04

    dimmer = pl.reconstruct(np.random.default_rng(4).binomial(frames, 0.2), result.optics)
    assert dimmer.trusted
    assert np.sum(dimmer.optics.stray_light) == pytest.approx(0.2 * haze.sum(), rel=0.4)


def test_an_exact_scan_stays_as_stated():
    optics = pl.Ptychography(disc(5), PLACES, centered=True)
    result = pl.reconstruct(frames_of([disc(5)]), optics)
    np.testing.assert_array_equal(result.optics.probe, optics.probe)
    assert result.position_shifts is None


@pytest.mark.parametrize("refine", [True, False])
def test_a_stated_probe_is_a_first_guess_unless_it_is_to_be_kept(refine):
    optics = pl.Ptychography(disc(4), PLACES, centered=True)
    result = pl.reconstruct(frames_of([disc(5)]), optics, refine=refine)
    assert np.array_equal(result.optics.probe, optics.probe) != refine
    assert (error(result) < 0.04) == refine


def test_positions_are_refined_and_their_mean_stays(tmp_path):
    true = 12 + 1.04 * (PLACES - 12) + np.random.default_rng(3).normal(0, 0.5, PLACES.shape)
    result = pl.reconstruct(frames_of([disc(5)], true), pl.Ptychography(disc(5), PLACES))
    found = result.optics.positions
    assert (found - true).std(axis=0).max() < 0.1
    np.testing.assert_allclose(found.mean(axis=0), PLACES.mean(axis=0), atol=1e-3)
    np.testing.assert_allclose(result.position_shifts, found - PLACES, atol=1e-3)
    np.testing.assert_allclose(result.scan_transform, 1.04 * np.eye(2), atol=0.03)
    result.save(tmp_path / "result.h5")
    np.testing.assert_array_equal(pl.load(tmp_path / "result.h5").optics.positions, found)


@pytest.mark.parametrize("probe", [disc(5), None], ids=["stated", "unknown"])
def test_swapped_axes_are_corrected_and_named(probe):
    result = pl.reconstruct(frames_of([disc(5)]), pl.Ptychography(probe, PLACES[:, ::-1]))
    assert says(result, "swapped their axes")
    assert error(result) < 0.06


@pytest.mark.parametrize("curve", [5, 0], ids=["by shadows", "by centres of mass"])
def test_the_rotation_of_a_scan_is_found(curve):
    cosine, sine = np.cos(0.5), np.sin(0.5)
    turn = np.array([[cosine, -sine], [sine, cosine]])
    stated = PLACES @ turn
    result = pl.reconstruct(frames_of([disc(curve)]), pl.Ptychography(None, stated - stated.min(0)))
    np.testing.assert_allclose(result.scan_transform, turn, atol=0.04)


def test_a_second_mode_is_found_and_the_modes_are_orthogonal():
    frames = frames_of([disc(5), disc(5) * _ACROSS / 5], photons=1e5)
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES))
    first, second = result.optics.probe
    assert 0.15 < np.vdot(second, second).real / np.vdot(first, first).real < 0.6
    assert abs(np.vdot(first, second)) < 1e-3 * np.vdot(first, first).real
    assert error(result) < 0.04


def test_the_number_of_modes_can_be_fixed():
    result = pl.reconstruct(frames_of([disc(5)]), pl.Ptychography(None, PLACES, modes=2), "gs")
    assert result.optics.probe.shape == (2, WINDOW, WINDOW)


def test_the_beams_centre_stray_light_and_mostly_empty_frames():
    frames = np.roll(frames_of([disc(5)]), (2, -3), (1, 2))
    frames += np.random.default_rng(4).poisson(1.0, frames.shape)
    frames[np.random.default_rng(5).permutation(len(frames))[:34]] = 0
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES))
    np.testing.assert_allclose(result.beam_centre, (14, 9), atol=0.4)
    assert result.stray_light == pytest.approx(1, abs=0.2)
    assert says(result, "and 14 more")
    assert error(result) < 0.08


def test_a_lattice_in_step_with_the_raster_is_refused():
    rows, columns = np.indices((SIDE, SIDE))
    lattice = np.exp(0.4j * (np.cos(2 * np.pi * rows / 12) + np.cos(2 * np.pi * columns / 6)))
    result = pl.reconstruct(frames_of([disc(5)], RASTER, lattice), pl.Ptychography(None, RASTER))
    assert not result.trusted
    assert says(result, "periodic")


def test_a_line_scan_without_a_probe_is_refused():
    places = np.column_stack([np.full(16, 12), np.arange(16) * 1.4])
    assert says(pl.reconstruct(frames_of([disc(5)], places), pl.Ptychography(None, places)), "line")


def test_a_probe_that_is_its_own_twin_keeps_the_stated_axes():
    assert is_own_twin(pl.Ptychography(np.roll(disc(0), (2, -3), (0, 1)), PLACES))
    assert not is_own_twin(pl.Ptychography(disc(5), PLACES))


def test_a_refined_probe_gets_the_stated_ones_tilt():
    stated, ramp = pl.Ptychography(disc(5), PLACES), np.exp(0.1j * np.arange(SIDE))
    found = pl.Ptychography(disc(5) * ramp[:WINDOW], PLACES)
    _, field = aligned_with(stated, found, TISSUE / ramp)
    np.testing.assert_allclose(field, TISSUE, atol=1e-4)


def test_a_refined_probe_gets_the_stated_ones_place():
    stated = pl.Ptychography(disc(5), PLACES)
    found = pl.Ptychography(np.roll(disc(5), (1, -2), (0, 1)), PLACES)
    optics, field = aligned_with(stated, found, np.roll(TISSUE, (1, -2), (0, 1)))
    np.testing.assert_allclose(optics.probe, disc(5), atol=1e-3)
    np.testing.assert_allclose(field[LIT], TISSUE[LIT], atol=1e-3)


def test_positions_that_are_off_are_found_where_noise_hides_the_misfit():
    true = PLACES + np.random.default_rng(3).normal(0, 0.6, PLACES.shape)
    result = pl.reconstruct(frames_of([disc(5)], true, photons=1e3), pl.Ptychography(None, PLACES))
    affine = np.column_stack([true, np.ones(len(true))])
    squares = np.linalg.lstsq(affine, result.optics.positions, rcond=None)[1]
    assert (squares / len(true)).max() < 0.35**2


def test_the_stage_gives_the_scale_of_a_near_field_scan_without_a_probe():
    true = 12 + (PLACES - 12) * [1.06, 0.94]
    frames = frames_of([disc(1)], true, near=True, photons=1e5)
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES, **NEAR))
    assert np.trace(result.scan_transform) == pytest.approx(2, abs=0.005)
    np.testing.assert_allclose(result.scan_transform, np.diag([1.06, 0.94]), atol=0.02)


def test_too_little_overlap_is_refused():
    places = 11 * np.argwhere(np.ones((3, 3)))
    assert not pl.reconstruct(frames_of([disc(5)], places), pl.Ptychography(None, places)).trusted
    with pytest.raises(pl.InputError, match="do not overlap"):
        pl.reconstruct(frames_of([disc(5)]), pl.Ptychography(None, 30 * PLACES))


@pytest.mark.parametrize("probe", [disc(5), None], ids=["stated", "unknown"])
def test_rpie(probe):
    result = pl.reconstruct(frames_of([disc(5)]), pl.Ptychography(probe, PLACES), "rpie")
    assert error(result) < 0.1


@pytest.mark.parametrize("method", ["gs", "gs-f", "wf", "twf", "tv", "rpie"])
def test_the_baselines_take_a_probe_of_two_modes(method):
    modes = np.stack([disc(5), disc(5) * _ACROSS / 5])
    optics, start = pl.Ptychography(modes, PLACES, shape=(SIDE, SIDE)), np.ones((SIDE, SIDE))
    result = pl.reconstruct(frames_of(modes), optics, method, start=start, refine=False)
    assert error(result) < 0.25


def test_dark_frames_of_a_sparse_object_are_kept():
    optics, rng = pl.Ptychography(disc(5), PLACES, centered=False), np.random.default_rng(0)
    specks = (rng.random(optics.field_shape) < 0.01) + 0j
    frames = pl.simulate(specks, optics, pl.Poisson(1e-5))
    light = frames.sum(axis=(1, 2))
    assert light.min() < 0.01 * np.median(light)
    result = pl.reconstruct(frames, optics, pl.GS(iterations=1), refine=False)
    assert not any("empty frame" in note for note in result.notes)


@pytest.mark.parametrize("shape", [(1, 32), (32, 1), (2, 32)])
def test_a_line_detector_is_refused(shape):
    with pytest.raises(pl.InputError, match="line detector"):
        pl.reconstruct(np.ones((len(PLACES), *shape)), pl.Ptychography(None, PLACES))


def test_a_slight_smooth_drift_is_found():
    drift = 0.25 * np.sin(np.outer(np.linspace(-1, 1, len(PLACES)), [4, 5]) + np.array([0, 1]))
    frames = frames_of([disc(5)], PLACES + drift, photons=3000)
    result = pl.reconstruct(frames, pl.Ptychography(None, PLACES))
    assert np.std(result.optics.positions - PLACES - drift, axis=0).max() < 0.8 * drift.std()
    assert error(result) < 0.033


def test_the_bowl_that_goes_with_the_descan_counts_as_error():
    squares = np.sum((np.indices(ATOMS.shape).T - PLACES.mean(axis=0) - WINDOW / 2).T ** 2, axis=0)
    field = ATOMS * np.exp(2j * np.exp(-squares / 300))
    optics = pl.Ptychography(None, PLACES, pixel_size=3e-11, radiation="electrons")
    frames = frames_of([disc(5)], field=field)
    result = pl.reconstruct(frames, optics)
    assert says(result, "descan")
    assert error(result, field) / 3 < result.phase_error < 3 * error(result, field)
