"""Drift, distances and brightness of a near-field stack that sees part of a wider object."""

import numpy as np
import pytest
from scipy import ndimage, signal

import phaseless as pl
from phaseless.stages import Traced, gradients

DISTANCES = 1e-6 * np.array([-70, -25, 0, 40, 100])
MIDDLE = np.s_[..., 32:96, 32:96]
JITTER = np.array(
    [[5.3, -2], [-1.5, 3], [0, 0], [2.4, -4.8], [-4, 1.7]]
)  # 0 between the middle two
TILT = np.outer(DISTANCES / 100e-6, [4, -3])

_texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 2)
FIELD = np.exp(0.5j * _texture / _texture.std())


def optics_at(distances=DISTANCES):
    return pl.NearField(distances, wavelength=500e-9, pixel_size=1e-6)


def stack(drift=0 * JITTER, photons=1000.0):
    planes = zip(abs(optics_at().forward(FIELD)) ** 2, drift, strict=True)
    light = np.stack([ndimage.shift(plane, shift, order=5) for plane, shift in planes])[MIDDLE]
    return np.random.default_rng(1).poisson(light.clip(0) * np.reshape(photons, (-1, 1, 1))) * 1.0


def surveyed(frames, distances=DISTANCES):
    return pl.reconstruct(frames, optics_at(distances), pl.GS(iterations=1))


@pytest.mark.parametrize("photons", [0.5, 20, 1e6])
@pytest.mark.parametrize("planes", [[3, 4], [0, 1, 2, 3, 4]])
def test_a_clean_stack_is_left_as_it_is(photons, planes):
    found = surveyed(stack(photons=photons)[planes], DISTANCES[planes])
    assert found.optics.drift is None
    assert np.array_equal(found.optics.distances, DISTANCES[planes])
    assert found.brightness is None


@pytest.mark.parametrize("drift", [JITTER, TILT])
def test_drift_is_found_relative_to_distance_zero(drift):
    found = surveyed(stack(drift)).optics
    assert found.drift == pytest.approx(drift, abs=0.3)
    assert np.array_equal(found.distances, DISTANCES)


def test_rough_distances_are_refined():
    found = surveyed(stack(), DISTANCES * [1.1, 0.85, 1, 0.85, 1.08]).optics
    assert found.distances == pytest.approx(DISTANCES, abs=1.5e-6)
    assert found.drift is None


def test_reconstruct_makes_all_corrections_and_names_them():
    frames = stack(JITTER, photons=[1300, 700, 1000, 900, 1100])
    frames = np.concatenate([frames, 0 * frames[:1]])
    result = pl.reconstruct(frames, optics_at([*(1.08 * DISTANCES), 60e-6]), "gs-f")
    for words in ("empty frame 5", "brightness", "drifted", "Refined the distances"):
        assert any(words in note for note in result.notes)
    assert result.optics.distances[:5] == pytest.approx(DISTANCES, abs=2e-6)
    clean = pl.reconstruct(stack(), optics_at(), "gs-f")
    # Once the planes have drifted, a tilt of the phase is not measured.
    phases = [
        np.angle(pl.metrics.align(one.field, FIELD[MIDDLE]) / FIELD[MIDDLE])
        for one in (result, clean)
    ]
    errors = [signal.detrend(signal.detrend(phase, 0), 1).std() for phase in phases]
    assert errors[0] < 1.3 * errors[1]


def test_a_thick_object_is_found_and_its_geometry_stays():
    radius = np.hypot(*(np.indices((96, 96)) - 48))
    bead, optics = np.exp(7j * np.exp(-((radius / 16) ** 4))), optics_at(4 * DISTANCES)
    result = pl.reconstruct(pl.simulate(bead, optics, pl.Poisson(1e-3)), optics)
    assert result.optics.drift is None
    assert result.optics.distances == pytest.approx(4 * DISTANCES, abs=1e-6)
    assert pl.metrics.phase_rmse(result.field, bead) < 0.03


def lens(height, width):
    radius = np.hypot(*(np.indices((128, 128)) - 64))
    return np.exp(1j * height * np.exp(-((radius / width) ** 4)))


LENS_OPTICS = pl.NearField([10e-6, 25e-6, 60e-6, 150e-6], wavelength=647e-9, pixel_size=0.3e-6)


def test_an_object_that_acts_as_a_lens_is_not_taken_for_a_changing_lamp():
    frames = pl.simulate(lens(3, 30), LENS_OPTICS, pl.Poisson(0.004))
    assert pl.reconstruct(frames, LENS_OPTICS, pl.GS(iterations=1)).brightness is None


def test_a_bright_focus_does_not_outgrow_the_step_under_read_noise():
    frames = pl.simulate(lens(4, 20), LENS_OPTICS, pl.Gaussian(0.2))
    result = pl.reconstruct(frames, LENS_OPTICS, start=np.ones((128, 128), complex))
    assert pl.metrics.phase_rmse(result.field, lens(4, 20)) < 0.15


@pytest.mark.parametrize("free_border", [False, True])
def test_moved_planes_and_their_gradient(free_border):
    optics = optics_at().sized((40, 48))
    optics, rng = optics.widened() if free_border else optics, np.random.default_rng(2)
    field = FIELD[: optics.field_shape[0], : optics.field_shape[1]].astype(np.complex64)
    shifts, step = rng.normal(size=(2, 5, 3))
    planes = np.column_stack([optics.value("drift"), optics.value("distances")]) + shifts

    def named(planes):
        return {"drift": planes[:, :2], "distances": planes[:, 2]}

    moved = optics.with_value("drift", planes[:, :2]).with_value("distances", planes[:, 2])
    inputs = {name: Traced(one) for name, one in ({"field": field} | named(planes)).items()}
    traced = optics.waves(inputs["field"], inputs)
    np.testing.assert_allclose(waves := traced.value, moved.forward(field), atol=0.01)

    pull = (rng.normal(size=waves.shape) * np.exp(2j)).astype(np.complex64)
    on_field, *by_planes = gradients(traced, pull, inputs).values()
    on_shifts = np.column_stack(by_planes)
    assert np.vdot(on_field, field) == pytest.approx(np.vdot(pull, waves), rel=1e-3)
    ahead, behind = (optics.waves(field, named(planes + s * step)) for s in (0.01, -0.01))
    expected = np.vdot(pull, ahead - behind).real / 0.02
    assert np.sum(on_shifts * step) == pytest.approx(expected, rel=0.01)


def test_a_free_border_lets_a_tilted_wave_pass_although_its_edges_differ():
    optics = optics_at([250e-6]).sized((128, 128)).widened()
    columns = np.arange(optics.field_shape[1])
    wave = np.ones(optics.field_shape) * np.exp(1j * np.pi * columns / len(columns))
    assert abs(optics.forward(wave.astype(np.complex64))) ** 2 == pytest.approx(1, abs=0.005)


def test_distances_are_refined_at_a_wavelength_far_below_the_pixel():
    lengths, field = {"wavelength": 5e-11, "pixel_size": 6.5e-6}, FIELD[:40, :40]
    true = np.array([4, 9, 15, 24]) * lengths["pixel_size"] ** 2 / lengths["wavelength"]
    field = np.exp(0.5j * np.angle(field) * np.outer(np.hanning(40), np.hanning(40)))
    frames = pl.simulate(field, pl.NearField(true, **lengths), pl.Poisson(1e-4))
    stated = pl.NearField(true * [1, 1.15, 1, 0.92], **lengths)
    found = pl.reconstruct(frames, stated, pl.GS(iterations=1)).optics
    np.testing.assert_allclose(found.distances, true, rtol=0.03)


def test_a_large_stack_of_which_every_second_row_is_read():
    squares = np.sum((np.indices((131, 140)) - 66) ** 2, axis=0)
    truth = np.exp(2j * np.sqrt(np.clip(1 - squares / 900, 0, None)))
    optics = pl.NearField([4e-5, 7e-5, 12e-5], wavelength=5e-7, pixel_size=5e-7)
    valid = np.indices(truth.shape)[0] % 2 == 0
    result = pl.reconstruct(pl.simulate(truth, optics, pl.Poisson(1e-3)), optics, valid=valid)
    assert result.trusted
    assert pl.metrics.phase_rmse(result.field, truth) < 0.03


def test_an_object_that_scatters_beyond_the_large_pixels_is_searched_in_small_ones():
    inside = np.hypot(*(np.indices((128, 128)) - 64)) < 36
    field = np.exp(3j * inside * _texture / _texture.std())
    optics = pl.NearField(1e-6 * np.array([-25, 8, 20, 40]), wavelength=5e-7, pixel_size=5e-7)
    frames = pl.simulate(field, optics, pl.Poisson(1e-3))
    result = pl.reconstruct(frames, optics, pl.Adaptive(iterations=2))
    assert result.trusted
    assert pl.metrics.phase_rmse(result.field, field) < 0.02
