"""A field stop in the view of holograms and of microscopes."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.stacks.field_stop import fixed_stop, seen_light, stop_without_fringes

SIDE = 96
DOWN, ACROSS = np.indices((SIDE, SIDE)) - SIDE / 2 + 0.5
RADII = np.hypot(DOWN, ACROSS)
CELLS = sum(
    (1 - ((DOWN - row) ** 2 + (ACROSS - column) ** 2) / 9**2).clip(min=0)
    for row, column in [(-14, -10), (12, -6), (-2, 16)]
)


def at(*microns):
    return pl.NearField(1e-6 * np.array(microns), wavelength=500e-9, pixel_size=1e-6)


def opening(radius, softness=1.0):
    return ndimage.gaussian_filter(1.0 * (radius > RADII), softness, mode="nearest")


def read(light):
    return np.random.default_rng(0).poisson(3000 * light) + 60


@pytest.mark.parametrize("microns", [(80,), (50, 140), (-15, 0, 15)])
def test_holograms_behind_a_stop_keep_their_phase(microns):
    optics = at(*microns)
    result = pl.reconstruct(read(pl.simulate(np.exp(1j * CELLS), optics) * opening(45)), optics)
    assert result.trusted
    assert any("field stop" in note for note in result.notes)
    assert not result.field[RADII > 45].any()
    assert np.std((result.phase - CELLS)[RADII < 36]) < 0.06


def test_transport_of_intensity_takes_the_stop_as_its_boundary():
    optics = at(-15, 0, 15)
    frames = read(pl.simulate(np.exp(1j * CELLS), optics) * opening(45))
    result = pl.reconstruct(frames, optics, "tie")
    assert not result.field[RADII > 45].any()
    assert np.std((result.phase - CELLS)[RADII < 36]) < 0.1


@pytest.mark.parametrize("lamp", [1, np.exp(-((RADII / 110) ** 2))], ids=["even", "vignetted"])
@pytest.mark.parametrize(("radius", "softness"), [(44, 1), (44, 3), (47, 1), (49, 1), (55, 1)])
@pytest.mark.parametrize(
    "found",
    [
        lambda light: stop_without_fringes(light, may_ring=False),
        lambda light: fixed_stop(np.stack([light, light]), 5),
    ],
)
def test_all_that_a_stop_dims_is_left_out_and_little_more(found, radius, softness, lamp):
    passed = opening(radius, softness)
    stop = found(read(passed * lamp).astype(float))
    assert stop[passed < 0.9].all()
    assert not stop[radius - 3 * softness - 5 > RADII].any()


@pytest.mark.parametrize(
    "field",
    [
        ACROSS < 25,
        np.exp(-2 * np.exp(-((DOWN - 48) ** 2 + ACROSS**2) / 30**2)),
        np.exp(-CELLS),
        np.exp(1j * CELLS) * (1 - 0.7 * ndimage.gaussian_filter(1.0 * (DOWN < 10), 4)),
    ],
    ids=["an edge with fringes", "dense matter", "dark cells", "cells in a dark slab"],
)
def test_a_dark_object_is_no_stop(field):
    assert (
        stop_without_fringes(read(pl.simulate(field + 0j, at(150)))[0].astype(float), may_ring=True)
        is None
    )


@pytest.mark.parametrize("photons", [30, 3000])
def test_a_stop_is_found_in_dim_light_and_across_dead_lines(photons):
    frames = np.random.default_rng(0).poisson(photons * opening(44))[None]
    valid = ((DOWN != -40.5) & (ACROSS != -43.5))[None]
    stop = stop_without_fringes(seen_light(1.0 * frames * valid, valid), may_ring=False)
    assert stop[RADII > 44].all()
    assert not stop[RADII < 37].any()


def test_without_refinement_nothing_is_taken_for_a_stop():
    frames = read(pl.simulate(np.exp(1j * CELLS), at(80)) * opening(45))
    assert pl.reconstruct(frames, at(80), "backpropagation", refine=False).field.all()
