"""The baselines of in-line holography, against formulas and objects that are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import phaseless as pl
from phaseless.model import UNKNOWN_NOISE, Data, Model
from phaseless.model.detector import Detector
from phaseless.model.problem import Problem
from phaseless.solvers.total_variation import fit_total_variation

SHAPE = (48, 53)
ROWS, COLUMNS = np.indices(SHAPE)
BUMP = np.exp(-((ROWS - 22) ** 2 + (COLUMNS - 29) ** 2) / 40)
SQUARE = (abs(ROWS - 22) < 7) & (abs(COLUMNS - 29) < 5)
HOLOGRAM = pl.NearField(30e-6, wavelength=532e-9, pixel_size=0.5e-6, shape=SHAPE)
CLOSE = replace(HOLOGRAM, distances=[3e-6, 4e-6, 5e-6])
PLANES = replace(HOLOGRAM, distances=[8e-6, 19e-6, 40e-6])
X_RAYS = pl.NearField(0.3, wavelength=0.0954e-9, pixel_size=2.667e-6, shape=SHAPE)
DIRECT = ["backpropagation", "tie", "paganin", "ctf"]


def posed(frames, optics, valid=None, **knowledge):
    """A problem as it is stated, with no survey to correct it."""
    none = np.zeros(frames.shape, bool)
    data = Data(frames, ~none if valid is None else valid, none, none, none, none)
    model = Model(optics, Detector(), UNKNOWN_NOISE, UNKNOWN_NOISE)
    return Problem(model, data, np.random.default_rng(0), **knowledge)


def solved(method, truth, optics):
    return list(method.run(posed(pl.simulate(truth, optics), optics)))[-1].field


def test_backpropagation_is_the_textbook_formula():
    frames = pl.simulate(1 - 0.6 * BUMP**4 + 0j, HOLOGRAM)
    amplitude = np.sqrt(frames[0])
    f = np.fft.fftfreq(256, 0.5e-6)
    axial = np.sqrt(532e-9**-2 - f[:, None] ** 2 - f**2) - 1 / 532e-9
    spectrum = np.fft.fft2(amplitude - amplitude.mean(), (256, 256))
    expected = amplitude.mean() + np.fft.ifft2(spectrum * np.exp(-2j * np.pi * 30e-6 * axial))
    *_, last = pl.Backpropagation().run(posed(frames, HOLOGRAM))
    np.testing.assert_allclose(last.field, expected[:48, :53], atol=1e-3)


@pytest.mark.parametrize("drift", [None, [[0, 0], [0.6, -1], [1.5, 0.4]]])
def test_tie_finds_a_thick_object_that_also_absorbs(drift):
    truth = np.exp(2j * BUMP - 0.4 * np.roll(BUMP, 4, axis=1))
    field = solved(pl.TIE(), truth, replace(CLOSE, drift=drift))
    assert pl.metrics.phase_rmse(field, truth) < 0.02
    np.testing.assert_allclose(abs(field), abs(truth), atol=0.02)


def test_tie_halves_a_wave_of_the_longest_period():
    down, across = 2 / np.array(ROWS.shape)  # a wave that is level along the edges
    phase = (
        0.1 * np.sin(2 * np.pi * down * (ROWS + 0.5)) * np.sin(2 * np.pi * across * (COLUMNS + 0.5))
    )
    own = 1 / np.hypot(down, across)
    slope = 2 * np.pi * (532e-9 / 0.5e-6) / own**2 * phase  # −(λ/2π) ∇²phase
    problem = posed(1 + np.multiply.outer([-2, 2], slope), replace(CLOSE, distances=[-1e-6, 1e-6]))
    for period, share in ((None, 1), (own, 0.5)):
        *_, last = pl.TIE(longest_period=period).run(problem)
        np.testing.assert_allclose(np.angle(last.field), share * phase, atol=1e-3)


def test_ctf_tells_a_weak_phase_from_absorption_by_several_distances():
    truth = np.exp(0.05j * BUMP - 0.03 * np.roll(BUMP, -8, axis=1))
    field = solved(pl.CTF(fine_regularisation=1e-3), truth, PLANES)
    assert abs(pl.metrics.align(field, truth) - truth).max() < 0.003


@pytest.mark.parametrize(
    ("material", "exponent"),
    [(None, 0.1j), ("phase", 0.1j), ("absorbing", -0.1), (2, -0.05 - 0.1j)],
)
def test_ctf_takes_the_material_from_one_frame(material, exponent):
    truth = np.exp(exponent * BUMP + 0j)
    field = pl.reconstruct(pl.simulate(truth, HOLOGRAM), HOLOGRAM, "ctf", material=material).field
    assert abs(pl.metrics.align(field, truth) - truth).max() < 0.015


@pytest.mark.parametrize("distances", [[0.3], [0.1, 0.3]])
def test_paganin_finds_a_thick_object_whatever_the_bad_pixels_hold(distances):
    optics, truth = replace(X_RAYS, distances=distances), np.exp(-(0.01 + 1j) * 3 * BUMP**0.6)
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, 1e5))
    valid = np.random.default_rng(0).random(SHAPE) > 0.03
    frames = np.where(valid, frames, np.nan)
    result = pl.reconstruct(frames, optics, "paganin", material=100, valid=valid)
    assert pl.metrics.phase_rmse(result.field, truth) < 0.04


@pytest.mark.parametrize("method", [pl.Backpropagation(), pl.TIE(), pl.CTF()], ids=str)
def test_the_judged_iterate_has_not_seen_the_test_pixels(method):
    problem = posed(pl.simulate(np.exp(1j * BUMP), PLANES), PLANES)
    test = np.random.default_rng(0).random(problem.valid.shape) < 0.04
    data = replace(problem.data, fitted=~test, test=test)
    spoiled = replace(data, readings=data.readings + test)
    (first, last), (judged, final) = (method.run(problem.changed(data=d)) for d in (data, spoiled))
    assert judged.settled
    np.testing.assert_array_equal(judged.field, first.field)
    assert abs(final.field - last.field).max() > 0.01


def test_a_frame_without_valid_pixels_is_left_out():
    frames, valid = pl.simulate(np.exp(1j * BUMP), CLOSE), np.ones((3, *SHAPE), bool)
    valid[1] = False
    *_, last = pl.TIE().run(posed(frames * valid, CLOSE, valid))
    assert pl.metrics.phase_rmse(last.field, np.exp(1j * BUMP)) < 0.01


def test_the_steps_reach_the_minimum_that_a_general_minimiser_finds():
    optics = pl.CodedDiffraction(pl.random_masks(6, (4, 5)), centered=False)
    truth = np.exp(1j * np.random.default_rng(0).random((4, 5)))
    frames = pl.simulate(truth, optics)

    def objective(parts):
        field = parts.view(complex).reshape(4, 5)
        down = np.diff(field, axis=0, append=field[-1:])
        across = np.diff(field, axis=1, append=field[:, -1:])
        misfit = np.sum((abs(optics.forward(field)) - frames**0.5) ** 2) / 12
        return misfit + 0.01 * np.sqrt(abs(down) ** 2 + abs(across) ** 2).sum()

    field = fit_total_variation(posed(frames, optics), truth, 0.01, 200)
    value = objective(field.astype(complex).ravel().view(float))
    assert value == pytest.approx(minimize(objective, truth.ravel().view(float)).fun, rel=1e-3)


def test_tv_removes_the_twin_image_and_saves_its_settings(tmp_path):
    truth = np.exp((0.8j - 0.3) * SQUARE)
    frames = pl.simulate(truth, HOLOGRAM, pl.noise_for(truth, HOLOGRAM, 1e4))
    free, fixed, plain = (
        pl.reconstruct(frames, HOLOGRAM, method)
        for method in ("tv", pl.TV(weight=0.005), "backpropagation")
    )
    assert pl.metrics.phase_rmse(plain.field, truth) > 0.1
    assert max(pl.metrics.phase_rmse(one.field, truth) for one in (free, fixed)) < 0.02
    assert set(fixed.history["weight"]) == {0.005}
    assert 0.0003 < free.history["weight"][-1] < 0.03
    fixed.save(tmp_path / "result.h5")
    assert pl.load(tmp_path / "result.h5").settings == pl.TV(weight=0.005)


@pytest.mark.parametrize(
    ("method", "optics", "options", "cause"),
    [
        *((name, replace(PLANES, masks=pl.random_masks(3, SHAPE)), {}, "masks") for name in DIRECT),
        *((name, PLANES, {"bounds": (0, 2)}, "bounds") for name in DIRECT[1:]),
        ("tie", HOLOGRAM, {}, "two distances"),
        ("tie", replace(HOLOGRAM, distances=[3e-5, 3e-5]), {}, "two distances"),
        *(("paganin", HOLOGRAM, {"material": m}, "δ/β") for m in (None, "phase", "absorbing")),
        ("paganin", replace(HOLOGRAM, distances=[-3e-5, 3e-5]), {"material": 9}, "sign"),
    ],
)
def test_each_refuses_what_it_cannot_do(method, optics, options, cause):
    with pytest.raises(pl.InputError, match=f"{method}.*{cause}"):
        pl.reconstruct(pl.simulate(np.exp(1j * BUMP), optics), optics, method, **options)
