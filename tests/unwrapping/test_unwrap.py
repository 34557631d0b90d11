from itertools import product

import numpy as np
import pytest

import phaseless as pl

TURN = 2 * np.pi
CLIFF = pl.objects.surface("truncated_gaussian")
# At its top the cliff is seven whole turns high, so the fringes do not show where its corner is.
CORNER = np.s_[47:51, 48:50]


def wrap(phase):
    return np.angle(np.exp(1j * phase))


def assert_same_surface(estimate, truth):
    gap = (estimate - truth)[~np.isnan(estimate)]
    np.testing.assert_allclose(gap, TURN * np.rint(gap[0] / TURN), atol=1e-4)


def energy(phase, weights, exponent):
    down = np.minimum(weights[1:], weights[:-1]) * abs(np.diff(phase, axis=-2)) ** exponent
    right = np.minimum(weights[:, 1:], weights[:, :-1]) * abs(np.diff(phase)) ** exponent
    return down.sum(axis=(-2, -1)) + right.sum(axis=(-2, -1))


def test_defaults_keep_the_cliff():
    unwrapped = pl.unwrap(wrap(CLIFF))
    unwrapped[CORNER] = np.nan
    assert_same_surface(unwrapped, CLIFF)


def test_a_noisy_hill_has_no_wrong_pixel():
    hill = pl.objects.surface("mountain") + np.random.default_rng(0).normal(0, 0.5, (100, 100))
    assert_same_surface(pl.unwrap(wrap(hill)), hill)


@pytest.mark.parametrize("exponent", [1, 1.5, 2, 4])
@pytest.mark.parametrize("shape", [(2, 3), (3, 3), (4, 2), (1, 4)])
def test_a_convex_cost_matches_brute_force(shape, exponent):
    rng = np.random.default_rng(1)
    others = product(range(-2, 3), repeat=np.prod(shape) - 1)
    turns = np.insert(np.array(list(others)), shape[1] + 1 if shape[0] > 1 else 1, 0, axis=1)
    for _ in range(3):
        phase, weights = rng.uniform(-np.pi, np.pi, shape), rng.uniform(0.1, 1, shape)
        least = energy(phase + TURN * turns.reshape(-1, *shape), weights, exponent).min()
        unwrapped = pl.unwrap(phase, weights=weights, exponent=exponent)
        assert energy(unwrapped, weights, exponent) == pytest.approx(least)


@pytest.mark.parametrize("shape", [(1, 1), (7, 1), (31, 17), (3, 8, 9)])
def test_pure_noise_gains_only_whole_turns(shape):
    phase = np.random.default_rng(2).uniform(-np.pi, np.pi, shape)
    phase.flags.writeable = False
    np.testing.assert_allclose(wrap(pl.unwrap(phase)), phase, atol=1e-12)


def test_a_field_is_unwrapped_in_its_own_precision():
    unwrapped = pl.unwrap((3 * np.exp(1j * CLIFF)).astype(np.complex64))
    assert unwrapped.dtype == np.float32
    unwrapped[CORNER] = np.nan
    assert_same_surface(unwrapped, CLIFF)


def test_invalid_pixels_come_back_as_nan_however_marked():
    bad = np.random.default_rng(3).random(CLIFF.shape) < 0.03
    truth = pl.objects.surface("mountain")
    unwrapped = pl.unwrap(np.where(bad, np.nan, wrap(truth)))
    np.testing.assert_array_equal(np.isnan(unwrapped), bad)
    assert_same_surface(unwrapped, truth)
    junk = np.where(bad, 1e300, wrap(truth))
    weights = np.where(bad, -np.inf, 7.0)
    np.testing.assert_array_equal(pl.unwrap(junk, valid=~bad, weights=weights), unwrapped)
    np.testing.assert_array_equal(pl.unwrap(np.ma.array(junk, mask=bad)), unwrapped)


def test_each_island_is_centred_on_its_own():
    ramp = np.tile(np.arange(41.0), (3, 1))
    ramp[:, 10] = np.nan
    unwrapped = pl.unwrap(ramp)
    for island in (np.s_[:, :10], np.s_[:, 11:]):
        assert_same_surface(unwrapped[island], ramp[island])
        assert abs(np.median(unwrapped[island])) < TURN


def test_weights_tell_a_convex_cost_where_the_cliff_is():
    weights = np.full(CLIFF.shape, 1e-20)
    weights[49, 20:50] = weights[10:50, 49] = 1e-25  # the foot, where it is taller than π
    assert np.ptp(pl.unwrap(wrap(CLIFF), exponent=1) - CLIFF) > 6
    unwrapped = pl.unwrap(wrap(CLIFF), weights=weights, exponent=1)
    assert_same_surface(np.where(weights == weights.max(), unwrapped, np.nan), CLIFF)


@pytest.mark.parametrize("offset", [0, np.pi, 20])
def test_a_rough_start_leads_to_the_surface_beside_it(offset):
    start = CLIFF + offset + np.random.default_rng(4).normal(0, 1, CLIFF.shape)
    unwrapped = pl.unwrap(wrap(CLIFF), start=start)
    assert_same_surface(unwrapped, CLIFF)
    assert abs(np.mean(unwrapped - start)) < 3.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"phase": np.full((4, 4), np.nan)}, "no valid pixel"),
        ({"valid": np.zeros((4, 4), bool)}, "no valid pixel"),
        ({"phase": np.zeros(4)}, "must be an image"),
        ({"phase": np.zeros((0, 4))}, "must be an image"),
        ({"valid": np.ones((4, 5))}, "valid must be"),
        ({"start": np.ones((4, 4), complex)}, "start must be"),
        ({"weights": -np.ones((4, 4))}, "not negative"),
        ({"weights": np.zeros((4, 4))}, "zero at every"),
        ({"exponent": 0}, "exponent"),
        ({"exponent": np.nan}, "exponent"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(pl.InputError, match=message):
        pl.unwrap(**{"phase": np.zeros((4, 4))} | arguments)


def test_the_halves_of_the_shear_plane_end_on_the_same_turn():
    surface = pl.objects.surface("shear_plane")
    assert_same_surface(pl.unwrap(wrap(surface)), surface)


def test_clean_fringes_beside_an_aliased_ridge_are_not_cut():
    down, across = np.mgrid[-80:80, :80]
    wall = 1 + np.exp(20 - across + (down / 14) ** 2)
    surface = 0.6 * across + 28 * np.exp(-((down / 38) ** 2)) / wall
    is_steep = np.hypot(*np.gradient(surface)) > 2.5
    noisy = surface + np.random.default_rng(0).normal(0, np.where(is_steep, 2, 0.25))
    turns = np.rint((pl.unwrap(wrap(noisy)) - noisy) / TURN)
    assert np.count_nonzero(turns != np.median(turns)) < 1.5 * is_steep.sum()


@pytest.mark.parametrize("height", [24, 30, 36])
def test_a_cut_follows_an_aliased_flank_and_spares_the_slope_beside_it(height):
    down, across = np.mgrid[-140:140, :48]
    surface = 1.4 * across + height * np.exp(-((down / 70) ** 2)) / (
        1 + np.exp((24 - across) / 1.5)
    )
    surface += np.random.default_rng(0).normal(0, 0.3, surface.shape)
    turns = np.rint((pl.unwrap(wrap(surface)) - surface) / TURN)
    assert np.ptp(turns[abs(across - 24) > 6]) == 0


@pytest.mark.parametrize(
    "steps",
    [[1.3] * 20 + [-2.4] * 20, ([1.5] * 10 + [-2] * 2) * 4, 2.8 * np.cos(np.arange(40) / 2)],
    ids=["crest", "sawtooth", "grating"],
)
def test_steps_under_half_a_turn_are_never_cut(steps):
    surface = np.add.outer(0.3 * np.arange(12), np.cumsum(steps))
    assert_same_surface(pl.unwrap(wrap(surface)), surface)


def test_a_complex_zero_has_no_phase():
    assert np.isnan(pl.unwrap(np.array([[1, 0], [1j, 1]]))).tolist() == [[False, True], [False] * 2]
