"""A detector's whole frames, cropped and binned. The answers come from plain transforms."""

import numpy as np
import pytest

import phaseless as pl
from phaseless.io import Geometry
from phaseless.io.setup import Setup
from phaseless.jobs import Job

SIDE, BEAM = 200, (70, 123)
WAVELENGTH, DISTANCE, PITCH = 1e-10, 2.0, 75e-6
PIXEL = WAVELENGTH * DISTANCE / (SIDE * PITCH)
PLACES = 10 * np.argwhere(np.ones((3, 3)))
DETECTOR = Geometry(wavelength=WAVELENGTH, detector_distance=DISTANCE, detector_pixel=PITCH)


def smooth_object(rows, columns):
    """At places in the stored frames' pixels."""
    return np.exp(0.5j * np.sin(rows / 5) * np.cos(columns / 7))


def probe_of(width):
    squares = np.sum((np.indices((SIDE, SIDE)) - SIDE // 2) ** 2, axis=0)
    return np.exp(-squares / (2 * width**2) + 0.01j * squares)


def patterns(probe, field=None):
    field = smooth_object(*np.indices((SIDE + 20,) * 2)) if field is None else field
    waves = [probe * field[r : r + SIDE, c : c + SIDE] for r, c in PLACES]
    return np.roll(abs(np.fft.fft2(waves, norm="ortho")) ** 2, BEAM, (1, 2))


@pytest.fixture
def read(tmp_path):
    def read(frames, places=PLACES, **options):
        for name, value in {"frames": frames, "positions": places, **options}.items():
            if isinstance(value, np.ndarray):
                np.save(tmp_path / f"{name}.npy", value)
                options[name] = tmp_path / f"{name}.npy"
        return Job.read(options.pop("frames"), Setup(**options)).measurement

    return read


def misfit(scan, field):
    return abs(pl.simulate(field, scan.optics) - scan.intensities).sum() / scan.intensities.sum()


@pytest.mark.parametrize(("crop", "factor"), [(50, 1), (75, 1), (100, 2), (99, 3), (None, 2)])
def test_the_optics_of_reduced_patterns_make_them(read, crop, factor):
    probe = probe_of(6)
    scan = read(patterns(probe), probe=probe, crop=crop, bin=factor).scan
    scale, window = SIDE / (crop or SIDE), (crop or SIDE) // factor
    assert scan.intensities.shape == (9, window, window)
    margin = ((crop or SIDE) - window) // 2
    field = smooth_object(*scale * (np.indices(scan.optics.field_shape) + margin))
    assert misfit(scan, field) < 0.03


@pytest.mark.parametrize(("crop", "factor"), [(120, 1), (120, 2)])
def test_the_optics_of_reduced_holograms_make_them(read, crop, factor):
    lengths = 30e-6, WAVELENGTH, 1e-8
    optics = pl.Ptychography(probe_of(10), PLACES, *lengths)
    frames = pl.simulate(smooth_object(*np.indices(optics.field_shape)), optics)
    geometry = Geometry([lengths[0]], *lengths[1:])
    scan = read(frames, probe=optics.probe, geometry=geometry, crop=crop, bin=factor).scan
    assert scan.optics.pixel_size == factor * 1e-8
    places = factor * np.indices(scan.optics.field_shape) + (factor - 1) / 2 + (SIDE - crop) // 2
    assert misfit(scan, smooth_object(*places)) < 0.03


def test_an_oblong_detector_is_cropped_to_its_light_despite_hot_pixels_and_an_offset(read):
    rng = np.random.default_rng(0)
    frames = np.pad(rng.poisson(300 * patterns(probe_of(6))), ((0, 0), (0, 0), (0, 60)))
    dark = rng.uniform(90, 110, frames.shape[1:])
    frames = frames + dark + rng.normal(0, 1, frames.shape)
    frames[:, 180, 20] = 1e6
    known = read(frames, PLACES * PIXEL, unit="m", geometry=DETECTOR, dark=dark)
    optics, (side, _) = known.scan.optics, known.shape
    assert (optics.distance, optics.centered, side <= 96) == (None, True, True)
    assert f"{side}x{side} about the beam, at {BEAM}" in known.notes[0]
    assert optics.pixel_size == pytest.approx(WAVELENGTH * DISTANCE / (side * PITCH))
    np.testing.assert_allclose(optics.positions * optics.pixel_size / PIXEL, PLACES, atol=1e-3)
    assert known.dark[side // 2, side // 2] == dark[BEAM]


def test_faint_speckle_that_fills_the_frames_is_kept(read):
    rng = np.random.default_rng(0)
    field = np.exp(0.1j * rng.standard_normal((SIDE + 20,) * 2))
    known = read(rng.poisson(1e4 * patterns(probe_of(6), field)))
    assert (known.shape, known.notes) == ((SIDE, SIDE), ())


def test_a_crop_past_the_detectors_edge_is_not_valid_there(read):
    valid = read(patterns(probe_of(6)), crop=160).valid
    np.testing.assert_array_equal(np.argwhere(valid)[[0, -1]], [[10, 0], [159, 156]])


def test_an_earlier_probe_crops_the_frames_to_its_size(read):
    probe = probe_of(6)[68:132, 68:132]
    optics = read(patterns(probe_of(6)), probe=probe).scan.optics
    np.testing.assert_allclose(optics.probe, probe, atol=1e-6)
    np.testing.assert_allclose(optics.positions, PLACES * 64 / SIDE)


def test_the_command_crops_and_says_so(run):
    np.savez("raw.npz", intensities=patterns(probe_of(6)), positions=PLACES)
    lengths = "--energy 12.4keV --detector-distance 2m --detector-pixel 75um --defocus -1mm"
    run(f"reconstruct --crop 40 raw.npz {lengths} --method gs --iterations 1 --no-refine -o a.h5")
    result = pl.load("a.h5")
    assert result.pixel_size == pytest.approx(5 * PIXEL, rel=1e-3)
    assert result.optics.defocus == -1e-3
    assert "40x40" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--crop 300", "exceeds"),
        ("--crop 8", "at least"),
        ("--crop wide", "whole pixels"),
        ("--crop 0 0 40 60 --pixel-size 10nm", "oblong"),
        ("--detector-distance 2m --energy 9keV", "together"),
        ("--detector-pixel 75um --pixel-size 1nm", "one pair"),
        ("--probe raw.npz:wide --bin 5", "Bin less"),
        ("--probe raw.npz:small --crop 50", "does not match"),
    ],
)
def test_refusals(run, options, cause):
    arrays = {"wide": probe_of(20), "small": np.ones((32, 32), complex)}
    np.savez("raw.npz", intensities=patterns(probe_of(20)), positions=PLACES, **arrays)
    done = run(f"reconstruct raw.npz {options} -o a.h5")
    assert (done.status, cause in done.err) == (2, True), done.err


def test_a_crop_under_leds_has_the_angles_of_its_place(tmp_path):
    np.save(tmp_path / "frames.npy", frames := np.random.default_rng(0).random((9, 100, 200)))
    array = {"leds": (3, 3), "led_pitch": 4e-3, "led_height": 0.05}
    geometry = Geometry(wavelength=5e-7, pixel_size=2e-6, numerical_aperture=0.1, **array)
    scan = Job.read(tmp_path / "frames.npy", Setup(geometry=geometry, crop=(0, 160, 20, 40))).scan
    ways = np.array([-40, 80]) * 2e-6 - 4e-3 * (np.argwhere(np.ones((3, 3))) - 1)
    np.testing.assert_allclose(
        scan.optics.directions, ways / np.hypot(np.hypot(*ways.T), 0.05)[:, None]
    )
    np.testing.assert_array_equal(scan.intensities, frames[:, :20, 160:])
