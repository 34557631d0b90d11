"""Each optics under the default method, with each part that the frames may correct."""

import numpy as np
import pytest
from scipy import ndimage
from strict_tensors import StrictTensors

import phaseless as pl

QUICK = pl.Adaptive(iterations=6, patches=(4,), gaussians=4)
LIGHT = {"wavelength": 5e-7, "pixel_size": 1e-6}
RADII = np.hypot(*(np.indices((16, 16)) - 8))
PROBE = np.exp(0.1j * RADII**2 - (RADII / 5) ** 4)
POSITIONS = 4.2 * np.argwhere(np.ones((5, 6))) * [0.95, 1]
DISTANCES = 1e-6 * np.array([-30, 0, 20, 50])
DRIFT = np.array([[0.6, -0.4], [0, 0], [-0.5, 0.3], [0.3, 0.7]])


def texture(shape, width):
    phase = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), width)
    return np.exp((0.4j - 0.05) * phase / phase.std())


def measured(field, optics):
    return pl.simulate(field, optics, pl.Poisson(1e-3))


@pytest.fixture
def solved(tensor, tmp_path):
    def solve(frames, optics, **options):
        with StrictTensors():
            result = pl.reconstruct(tensor(frames), optics, QUICK, **options)
            result.save(tmp_path / "result.h5")
        return pl.load(tmp_path / "result.h5")

    return solve


def test_brightness_and_background_behind_masks(solved):
    optics, brightness = pl.CodedDiffraction(pl.random_masks(9, (24, 24))), np.linspace(0.6, 1.4, 9)
    result = solved(
        measured(texture((24, 24), 2), optics) * brightness[:, None, None] + 0.5, optics
    )
    assert result.brightness == pytest.approx(brightness, abs=0.05)
    assert result.offset + result.stray_light == pytest.approx(0.5, abs=0.1)


def test_a_modulator_a_camera_and_a_blur_behind_masks(solved):
    masks = pl.random_masks(6, (24, 24))
    faults = {"modulator": pl.Modulator(depth=0.9, fill=0.9), "camera": pl.Camera(rotation=0.02)}
    light = pl.simulate(texture((24, 24), 2), pl.CodedDiffraction(masks, True, (48, 48), **faults))
    frames = np.random.default_rng(0).poisson(300 * ndimage.gaussian_filter(light, (0, 0.6, 0.6)))
    result = solved(frames, pl.CodedDiffraction(masks, True, (48, 48)))
    assert result.optics.modulator.depth == pytest.approx(0.9, abs=0.02)
    assert result.optics.camera.rotation == pytest.approx(0.02, abs=0.002)
    assert result.detector["blur"] == pytest.approx(0.6, abs=0.1)


def test_a_beads_place_and_focus(solved):
    lens = {**LIGHT, "numerical_aperture": 0.15, "shape": (48, 48)}
    true = pl.BeadStack(DISTANCES, **lens, centre=(20.4, 27))
    frames = measured(np.ones(true.field_shape, complex), true)
    found = solved(frames, pl.BeadStack(DISTANCES - DISTANCES[0], **lens)).optics
    assert found.centre == pytest.approx(true.centre, abs=0.2)
    assert found.distances == pytest.approx(DISTANCES, abs=1e-6)


def test_denoising_alone(tensor):
    field = texture((32, 32), 3)
    noisy = field + np.random.default_rng(1).normal(0, 0.2, (32, 32, 2)) @ [1, 1j]
    with StrictTensors():
        clean = pl.denoise(tensor(noisy))
    assert pl.metrics.phase_rmse(clean.cpu().numpy(), field) < 0.08


def test_drift_and_distances_under_a_level_border(solved):
    field = np.pad(texture((16, 16), 1.5), 8, constant_values=1)
    frames = measured(field, pl.NearField(DISTANCES, drift=DRIFT, **LIGHT))
    found = solved(frames, pl.NearField(DISTANCES * [1.1, 1, 0.9, 1.05], **LIGHT)).optics
    assert found.drift == pytest.approx(DRIFT, abs=0.15)
    assert found.distances == pytest.approx(DISTANCES, abs=1.5e-6)


def test_order_and_drift_under_a_free_border(solved):
    frames = measured(texture((64, 64), 1.5), pl.NearField(DISTANCES, drift=DRIFT, **LIGHT))
    result = solved(frames[:, 16:48, 16:48], pl.NearField(DISTANCES[::-1], **LIGHT))
    assert result.optics.distances == pytest.approx(DISTANCES, abs=1.5e-6)
    # Here a drift that grows with the distance cannot be told from a tilt of the phase.
    assert np.polyfit(DISTANCES, result.optics.drift - DRIFT, 1, full=True)[1].max() < 0.02
    assert result.misfit < 1  # a level border leaves far more


def test_positions_in_the_far_field(solved):
    stated = pl.Ptychography(PROBE, POSITIONS, centered=False)
    true = POSITIONS + np.random.default_rng(0).normal(0, 0.4, POSITIONS.shape)
    result = solved(measured(texture(stated.field_shape, 0.5), stated.with_places(true)), stated)
    assert np.std(result.optics.positions - true) < 0.15


@pytest.mark.parametrize("geometry", [{}, {"distance": 2e-5, **LIGHT}], ids=["far", "near"])
def test_a_probe_of_two_modes(geometry, solved):
    modes = np.stack([PROBE, 0.1 * PROBE * (np.arange(16) - 8)])
    true = pl.Ptychography(modes, POSITIONS, **geometry)
    field = texture(true.field_shape, 0.5)
    frames = measured(field, true)
    result = solved(frames, pl.Ptychography(None, POSITIONS, modes=2, **geometry))
    assert result.optics.probe.shape == modes.shape
    noise = np.std(frames - pl.simulate(field, true))
    assert np.std(frames - pl.simulate(result.field, result.optics)) < 1.2 * noise


def test_the_pupil_the_array_and_stray_light(solved):
    def microscope(height, **parts):
        directions = pl.led_directions((5, 5), 0.06, height)
        return pl.FourierPtychography(
            directions, **LIGHT, numerical_aperture=0.15, upsampling=2, **parts
        )

    stray = 0.02 * ~microscope(1.0).bright_frames
    # A part of a wider view. On 16 pixels the aperture's rim is so soft that the corner LEDs pass.
    radii = np.hypot(*(np.indices((64, 64)) - 32)) / 4
    true = microscope(1.05, pupil=np.exp(0.04j * radii**2), stray_light=stray)
    result = solved(measured(texture((128, 128), 1.5), true)[:, :16, :16], microscope(1.0))
    assert result.aberrations["defocus"] == pytest.approx(0.04 * 4.8**2 / 12**0.5, abs=0.02)
    assert result.led_array["height"] == pytest.approx(1.05, abs=0.02)
    assert result.optics.stray_light == pytest.approx(stray, abs=0.01)


def test_a_blur_behind_masks(solved):
    optics = pl.CodedDiffraction(pl.random_masks(9, (24, 24)), centered=False)
    light = pl.simulate(texture((24, 24), 2), optics)
    light = ndimage.gaussian_filter(light, 0.7, mode="wrap", axes=(1, 2))
    result = solved(np.random.default_rng(0).poisson(300 * light).astype(np.float32), optics)
    assert result.detector["blur"] == pytest.approx(0.7, rel=0.2)


def test_the_focus_and_the_condenser_of_a_microscope(solved):
    lens = {"wavelength": 5e-7, "pixel_size": 3e-7, "numerical_aperture": 0.4}
    true = pl.Microscope(DISTANCES / 5, **lens, condenser_aperture=0.2)
    frames = measured(texture((64, 64), 1.5), true)[:, 12:52, 12:52]
    found = solved(frames, pl.Microscope(true.distances + 6e-6, **lens)).optics
    assert found.distances == pytest.approx(true.distances, abs=5e-7)
    assert found.condenser_aperture == pytest.approx(0.2, abs=0.03)
