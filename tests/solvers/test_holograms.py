"""The default method on holograms of objects that go on past the frame."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

import phaseless as pl
from phaseless.instruments.near_field import part
from phaseless.survey import instrument

LIGHT = {"wavelength": 500e-9, "pixel_size": 0.5e-6}
FRAME = np.s_[..., 48:96, 48:96]
RADII = np.hypot(*(np.indices((144, 144)) - 72))
_hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(144, 144)), 2)
HILLS = _hills / _hills.std()
CELL = np.clip(1 - (RADII / 12) ** 2, 0, None) * (1 + 0.1 * HILLS)
_dots = np.zeros((144, 144))
_dots[tuple(np.random.default_rng(1).integers(58, 86, (2, 10)))] = 1
DOTS = 5 * ndimage.gaussian_filter(_dots, 0.9)
BAR = ndimage.gaussian_filter(1.0 * np.pad(np.ones((20, 8)), ((62, 62), (68, 68))), 0.6)


def holograms(field, micrometres, photons=500):
    """By a plain angular spectrum, on a field three times as wide as the frame."""
    squared = np.add.outer(*[np.fft.fftfreq(144, 0.5) ** 2] * 2)
    transfer = np.exp(2j * np.pi * np.multiply.outer(micrometres, np.sqrt(4 - squared) - 2))
    return np.random.default_rng(2).poisson(
        photons * abs(np.fft.ifft2(np.fft.fft2(field) * transfer))[FRAME] ** 2
    )


def solve(frames, micrometres, **options):
    distances = None if micrometres is None else 1e-6 * np.array(micrometres)
    return pl.reconstruct(frames, pl.NearField(distances, **LIGHT), **options)


def solve_x_rays(frames, micrometres, **options):
    """With fringes as wide as those of `solve`."""
    optics = pl.NearField(5e-3 * np.array(micrometres), wavelength=1e-10, pixel_size=0.5e-6)
    return pl.reconstruct(frames, optics, **options)


def error(result, field):
    return pl.metrics.phase_rmse(result.field, field[FRAME], abs(field[FRAME]) > 0.3)


def test_tissue_that_fills_the_frame():
    tissue, planes = np.exp(0.6j * HILLS), [8, 20, 45]
    result = solve(holograms(tissue, planes), planes)
    assert result.field.shape == (48, 48)
    assert error(result, tissue) < min(0.1, 3 * result.phase_error)
    assert result.trusted
    assert result.optics.drift is None


@pytest.mark.parametrize(
    "field", [np.exp(1j * DOTS), 1 - 0.9 * BAR + 0j], ids=["delays", "absorbs"]
)
def test_one_frame_loses_its_twin_whatever_the_object_does(field):
    result = solve(holograms(field, [25], 2000), [25])
    found = pl.metrics.align(result.field / 2000**0.5, field[FRAME])
    assert np.linalg.norm(found - field[FRAME]) < 0.2 * np.linalg.norm(field[FRAME] - 1)
    assert result.trusted


def test_one_frame_of_an_object_that_does_both_is_no_worse_than_total_variation():
    field = np.exp((1.5j - 0.7) * BAR)
    ours, plain = (
        solve(holograms(field, [25], 2000), [25], method=name) for name in ("adaptive", "tv")
    )
    assert error(ours, field) < min(1.1 * error(plain, field), 3 * ours.phase_error)


@pytest.mark.parametrize("absorption", [0, 0.15])
def test_one_frame_of_a_thick_bead_keeps_its_slow_phase(absorption):
    bead = np.exp((1j - absorption) * 3 * np.clip(1 - (RADII / 13) ** 2, 0, None) ** 0.5)
    result = solve(holograms(bead, [15], 2000), [15])
    assert error(result, bead) < 0.08
    assert result.trusted


@pytest.mark.parametrize(("delay", "radius", "planes"), [(5, 9, [20, 70]), (6, 10, [15, 50])])
def test_two_frames_of_a_thick_sphere_do_not_take_a_wrong_edge_for_noise(delay, radius, planes):
    sphere = np.exp(1j * delay * np.clip(1 - (RADII / radius) ** 2, 0, None) ** 0.5)
    assert error(solve(holograms(sphere, planes, 1000), planes), sphere) < 0.05


def wide_cell(delay, absorption, beside=0):
    """One frame of 128×128, in which the cell is fifteen fringes wide, and the cell."""
    rows, columns = np.indices((256, 256)) - 128
    body = np.clip(1 - (rows / 40) ** 2 - (columns / 30) ** 2, 0, 1) ** 0.8
    cell = np.exp((1j - absorption) * delay * body * (1 + 0.06 * np.pad(HILLS, 56)))
    cell *= np.exp(1j * beside * np.exp(-((rows - 36) ** 2 + (columns - 40) ** 2) / 160))
    lag = np.pi * 22 * np.add.outer(*[np.fft.fftfreq(256) ** 2] * 2)
    light = abs(np.fft.ifft2(np.fft.fft2(cell) * np.exp(-1j * lag)))[None, 64:192, 64:192] ** 2
    return np.random.default_rng(0).poisson(1500 * light), cell[64:192, 64:192]


def test_one_frame_of_a_wide_cell_keeps_its_body():
    frame, cell = wide_cell(1.5, 0)
    result = solve_x_rays(frame, [11])
    assert result.trusted
    assert pl.metrics.phase_rmse(result.field, cell) < 0.05


def test_a_soft_cell_beside_a_wide_one_is_not_taken_for_empty_beam():
    frame, cell = wide_cell(1.5, 0, beside=1.2)
    result = solve_x_rays(frame, [11])
    assert result.phase[100, 104] - result.phase[20, 104] > 1.2 / 2  # its faint skirt is lost
    assert pl.metrics.phase_rmse(result.field, cell) < min(0.1, 3 * result.phase_error)


def test_a_wide_body_that_has_sunk_is_in_the_expected_error():
    frame, cell = wide_cell(0.9, 0.03)
    result = solve_x_rays(frame, [11])
    assert pl.metrics.phase_rmse(result.field, cell) < 3 * result.phase_error


def test_one_frame_under_a_wrong_material_admits_its_error():
    field = np.exp(2j * CELL)
    result = solve(holograms(field, [25], 2000), [25], material="absorbing")
    assert 0.2 < error(result, field) < 3 * result.phase_error


@pytest.mark.parametrize(("plane", "ratio"), [(25, 20), (5, 100)])
def test_tissue_whose_phase_a_stated_material_leaves_open_is_refused(plane, ratio):
    tissue = np.exp(0.3j * HILLS)
    result = solve(holograms(tissue, [plane], 2000), [plane], material=ratio)
    assert "crosses the frame's edge" in result.doubts[0]
    assert error(result, tissue) < 2 * result.phase_error


def test_the_expected_error_has_the_waves_whose_absorption_cancels_their_focusing():
    rod = np.exp((1j - 0.2) * np.tile(np.clip(1 - (np.arange(-72, 72) / 6) ** 2, 0, 1), (144, 1)))
    result = solve(holograms(rod, [6], 5000), [6], material=-5)
    assert 0.5 < error(result, rod) / result.phase_error < 2


def test_weak_tissue_that_is_said_to_absorb_is_refused():
    result = solve(holograms(np.exp(0.3j * HILLS), [25], 2000), [25], material="absorbing")
    assert "delays light" in result.doubts[0]


@pytest.mark.parametrize("material", ["absorbing", 2, None])
def test_narrow_fringes_of_a_delay_do_not_pass_for_absorption(material):
    result = solve(holograms(np.exp(0.3j * HILLS), [2], 2000), [2], material=material)
    assert "too little slow contrast" in result.doubts[0]


LATTICE = np.add.outer(*[np.cos(0.7 * np.arange(144))] * 2)


@pytest.mark.parametrize("depth", [HILLS, LATTICE], ids=["texture", "lattice"])
def test_an_object_that_only_absorbs_is_trusted_under_narrow_fringes(depth):
    assert solve(holograms(np.exp(0.1 * depth), [2], 2000), [2], material="absorbing").trusted


def test_the_walls_of_a_foam_are_not_taken_for_noise():
    rng = np.random.default_rng(0)
    seeds = 8 * np.argwhere(np.ones((18, 18))) + rng.uniform(0, 5, (324, 2))
    near, far = KDTree(seeds).query(np.argwhere(np.ones((144, 144))), 2)[0].T
    foam = np.exp((-0.3j - 0.01) * np.exp(-(((far - near) / 1.5) ** 2)).reshape(144, 144))
    frame = holograms(foam, [3], 2e4)
    ours, formula = (
        solve_x_rays(frame, [3], material=30, method=m) for m in ("adaptive", "paganin")
    )
    assert ours.trusted
    assert error(ours, foam) < error(formula, foam)


def test_x_rays_with_a_ratio_of_the_wrong_sign_are_refused():
    optics = pl.NearField([6e-2], wavelength=1e-10, pixel_size=1e-6)
    frame = pl.simulate(np.exp((-1j - 0.01) * CELL[FRAME]), optics, pl.Poisson(1e-4))
    assert "opposite signs" in pl.reconstruct(frame, optics, material=-100).doubts[0]
    assert pl.reconstruct(frame, optics, material=100).trusted


def test_no_expected_error_is_so_large_that_it_escapes_the_verdict(monkeypatch):
    monkeypatch.setattr(instrument, "hidden_error", lambda *_: 3.0)
    result = solve(holograms(np.exp(1j * CELL), [8, 20]), [8, 20])
    assert "expected to be 3.0 rad off" in result.doubts[0]


def test_a_strong_texture_shows_its_slow_phase_by_the_shifts_between_planes():
    slow = ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(144, 144)), 6)
    tissue, planes = np.exp(1j * (slow / slow.std() + 0.4 * HILLS)), [8, 20, 45, 70]
    result = solve(holograms(tissue, planes, 2000), planes)
    assert error(result, tissue) / 2 < result.phase_error < 3 * error(result, tissue)


def test_a_thick_bead_at_a_false_focus_is_not_trusted():
    bead = np.exp((5j - 1) * np.clip(1 - (RADII / 13) ** 2, 0, None) ** 0.5)
    result = solve(holograms(bead, [40], 2000), None)
    assert not result.trusted or error(result, bead) < 0.2


def test_a_misfit_of_thousands_of_times_the_stated_noise_is_not_trusted():
    planes = [8, 20, 45]
    result = solve(holograms(np.exp(0.6j * HILLS), planes), planes, noise=pl.Gaussian(0.3))
    assert "times the noise" in result.doubts[0]


def test_the_distance_is_found_under_a_point_source():
    """From 50 µm away it magnifies twice, and 50 µm behind the object then act as 25."""
    optics = pl.NearField(None, wavelength=500e-9, pixel_size=1e-6, focus_distance=50e-6)
    found = pl.reconstruct(holograms(np.exp(1j * DOTS), [25], 2000), optics).optics
    assert found.distances == pytest.approx([25e-6], rel=0.08)
    assert found.pixel_size == pytest.approx(0.5e-6, rel=0.08)


def test_the_distance_is_found_and_the_field_refocuses():
    frame = holograms(np.exp(1j * DOTS), [25], 2000)
    result = solve(frame, None)
    assert result.optics.distances == pytest.approx([25e-6], rel=0.02)
    assert any("Found a distance" in note for note in result.notes)
    assert np.corrcoef(abs(result.refocused(25e-6)).ravel() ** 2, frame.ravel())[0, 1] > 0.9


def test_planes_in_reverse_order_are_found_and_named():
    cell = np.exp(2j * CELL)
    result = solve(holograms(cell, [40, 12]), [12, 40])
    assert result.optics.distances == pytest.approx([40e-6, 12e-6])
    assert any("another order" in note for note in result.notes)
    assert error(result, cell) < 0.05


def test_a_cameras_offset_is_found():
    cell = np.exp(2j * CELL)
    frames = 2 * holograms(cell, [12, 40], 100) + np.random.default_rng(3).normal(
        300, 3, (2, 48, 48)
    )
    result = solve(np.rint(frames), [12, 40])
    assert result.offset == pytest.approx(300, abs=40)
    assert error(result, cell) < 0.08


def test_a_marked_empty_beam_pins_the_slow_phase():
    cell, planes = np.exp(1j * CELL), [-3, 3]
    frames = holograms(cell, planes, 300)
    marked = solve(frames, planes, empty=RADII[FRAME] > 13)
    assert np.std(marked.phase[RADII[FRAME] > 13]) < 0.02
    assert error(marked, cell) < 0.7 * error(solve(frames, planes), cell)


def test_a_smooth_x_ray_object_needs_its_material():
    field = np.exp(-(1j + 0.01) * 3 * np.exp(-(RADII**2) / 70))
    frame = holograms(field, [2], 1e4)  # a fringe is two pixels wide
    known, unknown = solve_x_rays(frame, [2], material=100), solve_x_rays(frame, [2])
    assert known.trusted
    assert error(known, field) < 0.05
    assert "material" in unknown.doubts[0]
    assert unknown.phase_error > error(unknown, field)


@pytest.mark.parametrize(("material", "part"), [("phase", "amplitude"), ("absorbing", "phase")])
def test_a_pure_material_keeps_the_other_part_even(material, part):
    field = np.exp(1j * DOTS) if material == "phase" else 1 - 0.9 * BAR + 0j
    result = solve(holograms(field, [25]), [25], material=material)
    assert np.ptp(getattr(result, part)) < 1e-3
    assert pl.metrics.align(result.field / 500**0.5, field[FRAME]) == pytest.approx(
        field[FRAME], abs=0.3
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"material": "glass"}, "δ/β"),
        ({"material": 100, "bounds": (0, 30)}, "real"),
        ({"empty": np.ones((48, 48))}, "no object"),
        ({"empty": np.ones((4, 4))}, "shape"),
    ],
)
def test_bad_knowledge_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        solve(holograms(np.exp(1j * DOTS), [25]), [25], **options)


def test_empty_beam_is_found_beside_an_object_that_crosses_the_edge():
    cell, planes = np.roll(np.exp(2j * CELL), 21, axis=1), [8, 20, 45]
    result = solve(holograms(cell, planes), planes)
    assert error(result, cell) < min(0.05, 3 * result.phase_error)


def test_the_distance_stays_in_its_range():
    optics = pl.NearField(None, **LIGHT, distance_range=(27e-6, 33e-6))
    result = pl.reconstruct(holograms(np.exp(1j * DOTS), [25], 2000), optics, "backpropagation")
    assert 26.99e-6 < result.optics.distances[0] < 33.01e-6
    assert not result.trusted


def test_a_false_focus_whose_misfit_could_be_a_cameras_gain_is_not_trusted():
    bead = np.exp((3j - 1.2) * np.clip(1 - (RADII / 13) ** 2, 0, None) ** 0.5)
    result = solve(holograms(bead, [15], 2000), None)
    assert not result.trusted or error(result, bead) < 0.2


def test_an_uneven_beam_does_not_pass_for_slow_phase_in_one_frame():
    cell = np.exp(1j * CELL)
    beam = 1 + 0.03 * np.cos(2 * np.pi * (np.arange(144) - 60) / 110)
    result = solve(holograms(cell * beam, [25], 2000), [25])
    assert error(result, cell) < min(0.04, 3 * result.phase_error)


@pytest.mark.parametrize(("planes", "most"), [([10, 4], 0.08), ([10, 6, 3.5], 0.03)])
def test_a_stained_cell_in_dim_light_keeps_its_delay(planes, most):
    """Without any, its error would be 0.12."""
    cell = np.exp((0.5j - 0.5) * CELL)
    result = solve(holograms(cell, planes, 200), planes)
    assert error(result, cell) < min(most, 3 * result.phase_error)
    assert result.optics.distances == pytest.approx(1e-6 * np.array(planes))


def test_two_planes_under_a_wide_source_keep_their_order():
    tissue = np.exp(0.35j * HILLS)
    far, near = holograms(tissue, [25, 6], 1e6) / 200
    blurred = ndimage.gaussian_filter(far, 1.3), ndimage.gaussian_filter(near, 0.3)
    result = solve(np.random.default_rng(3).poisson(blurred), [25, 6])
    assert result.optics.distances == pytest.approx([25e-6, 6e-6])


def cells(radius):
    cell = np.clip(1 - (RADII / radius) ** 2, 0, None)
    return np.stack([np.roll(cell, move, (0, 1)) for move in [(-8, -6), (7, -5), (0, 9), (-2, -1)]])


def blurred_light(field, planes, width):
    light = holograms(field, planes, 1e7) / 1e7
    return ndimage.gaussian_filter(light, width, axes=(1, 2), mode="nearest")


def test_a_faint_absorption_in_low_light_does_not_hide_a_blur():
    field, planes = np.exp((1.2j - 0.1) * np.sqrt(cells(6)).sum(axis=0)), [45, 32, 20, 12]
    result = solve(
        np.random.default_rng(3).poisson(100 * blurred_light(field, planes, 0.9)), planes
    )
    assert result.detector["blur"] == pytest.approx(0.9, abs=0.2)
    assert error(result, field) < 0.06


def test_two_planes_show_a_blur_beside_stray_light():
    field = np.exp((1.3j - 0.5) * np.sqrt(cells(7)).sum(axis=0))
    light = blurred_light(field, [35, 8], 0.8) + 0.2
    result = solve(np.random.default_rng(3).poisson(2000 * light), [35, 8])
    assert result.detector["blur"] == pytest.approx(0.8, abs=0.2)
    assert error(result, field) < min(0.07, 2 * result.phase_error)


def test_sharp_edges_do_not_pass_for_a_wide_source():
    field, planes = np.exp(1j * np.sqrt(cells(7)).sum(axis=0)), [5, 12, 30, 75]
    result = solve(holograms(field, planes, 25), planes)
    assert result.trusted
    assert result.detector is None


def test_a_false_drift_does_not_stand_in_for_a_blur():
    field = np.exp(3.3j * cells(4).sum(axis=0))
    light = blurred_light(field, [25, 6], 0.85)
    light[0] = ndimage.shift(light[0], (1.6, -2.7), mode="nearest")
    result = solve(np.random.default_rng(3).poisson(6000 * light), [25, 6])
    assert result.optics.drift[0] == pytest.approx((1.6, -2.7), abs=0.1)
    assert error(result, field) < 0.05


@pytest.mark.parametrize("planes", [[25], [8, 20, 45]])
def test_a_bubble_beside_a_cell_is_not_taken_for_a_halo(planes):
    cell, bubble = (
        np.roll(np.clip(1 - (RADII / 7) ** 2, 0, None), step, (0, 1)) for step in (-7, 7)
    )
    field = np.exp(1.2j * cell - 0.6j * bubble)
    result = solve(holograms(field, planes, 2000), planes)
    assert result.phase[31, 31] - np.median(result.phase) == pytest.approx(-0.6, abs=0.1)


def test_a_frame_of_one_value_is_not_trusted():
    assert not solve(np.full((1, 96, 96), 1000), [25]).trusted


def test_a_wide_view_shows_its_material_and_its_detector_in_a_part(monkeypatch):
    monkeypatch.setattr(part, "_FOR_MATERIAL", part._Size(56, 1, 1.4))
    monkeypatch.setattr(part, "_FOR_DETECTOR", part._Size(56, 1, 2.0))
    cells = sum(np.roll(CELL, (20 * n, 35 * m), (0, 1)) for n, m in [(-1, -1), (2, 1), (-2, 1)])
    field, optics = np.exp((1.2j - 0.2) * cells), pl.NearField([12e-6], **LIGHT)
    cuts, cut = [], part._cut
    monkeypatch.setattr(part, "_cut", lambda *both: cuts.append(both) or cut(*both))
    frame = np.random.default_rng(0).poisson(2000 * pl.simulate(field, optics))
    result = pl.reconstruct(frame, optics)
    assert len(cuts) == 3  # for its kind too
    assert result.trusted
    assert pl.metrics.phase_rmse(result.field, field) < min(0.05, 3 * result.phase_error)


@pytest.mark.parametrize("planes", [[24, 12, 6], [24, 15, 6]], ids=["uneven", "even"])
def test_three_planes_in_reverse_that_drift_do_not_give_the_twin(planes):
    cell = np.exp(1.5j * CELL)
    light = ndimage.gaussian_filter(holograms(cell, planes, 1e6) / 1e3, 0.6, axes=(1, 2))
    light[0] = ndimage.shift(light[0], (1.2, -1), mode="nearest")
    result = solve(np.random.default_rng(0).poisson(light[::-1]), planes)
    assert result.optics.distances == pytest.approx(1e-6 * np.array(planes[::-1]), rel=0.1)
    assert error(result, cell) < 0.05


@pytest.mark.parametrize("order", [[1, 0, 2, 3], [3, 2, 0, 1]])
def test_tissue_whose_neighbouring_planes_were_swapped(order):
    tissue, planes = np.exp(0.4j * HILLS), np.array([8, 16, 24, 32])
    result = solve(holograms(tissue, planes[order], 3000), planes)
    assert result.optics.distances == pytest.approx(1e-6 * planes[order], rel=0.05)
    assert error(result, tissue) < 0.1


def blurred_beads_that_drift(depth, blur):
    beads = sum(
        np.roll(np.clip(1 - (RADII / radius) ** 2, 0, None) ** 0.5, place, (0, 1))
        for radius, place in [(5, (-8, -7)), (4, (9, 8))]
    )
    field, planes = np.exp(1j * depth * beads), [3, 12]
    light = holograms(field, planes, 1e6) / 1e3
    light[1] = ndimage.shift(light[1], (1.2, 1), mode="nearest")
    frames = np.random.default_rng(0).poisson(ndimage.gaussian_filter(light, (0, blur, blur)))
    return solve(frames, planes), field


def test_a_drift_between_two_planes_does_not_pass_for_a_tilt_about_each_bead():
    result, field = blurred_beads_that_drift(2.5, 1.0)
    assert result.optics.drift[1] == pytest.approx([1.2, 1], abs=0.3)
    assert error(result, field) < min(0.1, 3 * result.phase_error)


@pytest.mark.parametrize("blur", [0.7, 1.0])
def test_a_field_of_two_planes_that_amplifies_admits_its_error(blur):
    result, field = blurred_beads_that_drift(3.2, blur)
    assert result.amplitude.max() > 1.2 * np.median(result.amplitude)
    assert error(result, field) / 3 < result.phase_error < error(result, field)


def test_a_pixel_of_drift_between_two_close_planes_does_not_pass_for_slow_phase():
    tissue, planes = np.exp(0.3j * HILLS), [5, 10]
    light = holograms(tissue, planes, 1e6) / 250
    light[1] = ndimage.shift(light[1], (0.8, -0.6), mode="nearest")
    frames = np.random.default_rng(0).poisson(ndimage.gaussian_filter(light, (0, 0.7, 0.7)))
    result = solve(2 * frames + 101, planes)
    assert result.trusted
    assert result.optics.drift[1] == pytest.approx([0.8, -0.6], abs=0.15)
    assert error(result, tissue) < error(solve(2 * frames + 101, planes, method="tie"), tissue)


def many_cells(side, count):
    rng, depth = np.random.default_rng(5), np.zeros((side, side))
    squares = np.sum(np.square(np.mgrid[-14:15, -14:15]), axis=0)
    for top, left in rng.integers(0, side - 29, (count, 2)):
        depth[top : top + 29, left : left + 29] += (1 - squares / rng.uniform(5, 14) ** 2).clip(0)
    return depth


def test_one_frame_of_many_cells_finds_their_material_in_larger_pixels():
    rng = np.random.default_rng(5)
    field, inner = np.exp((0.8j - 0.05) * many_cells(428, 122)), np.s_[..., 64:-64, 64:-64]
    optics = pl.NearField([450e-6], wavelength=530e-9, pixel_size=1.5e-6)
    result = pl.reconstruct(rng.poisson(1000 * pl.simulate(field, optics))[inner], optics)
    assert pl.metrics.phase_rmse(result.field, field[inner]) < min(0.04, 3 * result.phase_error)


def test_absorption_holds_the_slow_phase_of_cells_that_leave_no_empty_beam():
    field, inner = np.exp((0.7j - 0.35) * many_cells(228, 110)), np.s_[..., 64:-64, 64:-64]
    optics = pl.NearField([250e-6], wavelength=530e-9, pixel_size=1.5e-6)
    frame = np.random.default_rng(0).poisson(2000 * pl.simulate(field, optics))[inner]
    ours, direct = (pl.reconstruct(frame, optics, one) for one in ("adaptive", "backpropagation"))
    found, simple = (pl.metrics.phase_rmse(one.field, field[inner]) for one in (ours, direct))
    assert ours.trusted
    assert found < min(simple / 4, 2 * ours.phase_error)


def test_a_delay_that_two_dim_planes_hide_behind_absorption_counts_as_error():
    cell = np.exp((0.9j - 0.6) * ndimage.gaussian_filter((1 - (RADII / 7) ** 2).clip(0), 1))
    result = solve(holograms(cell, [3, 10], 300), [3, 10])
    assert error(result, cell) < 3 * result.phase_error
    assert "source" not in " ".join(result.notes)


@pytest.mark.parametrize("planes", [[0, 0.6], [0.6, 1.2]], ids=str)
def test_close_planes_that_barely_show_a_cell_do_not_call_its_phase_flat(planes):
    cell = np.exp(1.2j * (1 - (RADII / 13) ** 2).clip(0) ** 1.2)
    result = solve(holograms(cell, planes, 3000), planes)
    assert error(result, cell) < 3 * result.phase_error or not result.trusted


def test_a_positive_ratio_in_visible_light_is_refused_where_it_would_invert_a_cell():
    cell = np.exp((1j - 0.1) * CELL)
    wrong, right = (solve(holograms(cell, [2], 2000), [2], material=one) for one in (10, -10))
    assert "need a negative δ/β" in wrong.doubts[0]
    assert right.trusted


@pytest.mark.parametrize("plane", [2, 5])
def test_weak_tissue_under_a_wrong_ratio_and_narrow_fringes_is_refused(plane):
    assert not solve(holograms(np.exp(0.3j * HILLS), [plane], 2000), [plane], material=20).trusted
