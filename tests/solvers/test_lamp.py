"""Holograms under a beam that is dimmer towards the edges."""

import numpy as np
import pytest
from scipy import ndimage

import phaseless as pl
from phaseless.stacks.lamp import lamp_of

SIDE = 72
OPTICS = pl.NearField(80e-6, wavelength=500e-9, pixel_size=1e-6)
DOWN, ACROSS = np.indices((SIDE, SIDE)) / SIDE
BEAM = np.exp(-0.8 * ((DOWN - 0.45) ** 2 + (ACROSS - 0.6) ** 2))
CELLS = sum(
    (1 - ((DOWN - row) ** 2 + (ACROSS - column) ** 2) / 0.1**2).clip(min=0)
    for row, column in [(0.35, 0.3), (0.6, 0.4), (0.45, 0.65)]
)


def hologram(field, beam=1.0):
    return np.random.default_rng(0).poisson(2000 * beam * pl.simulate(field, OPTICS))


def lamp(frames, valid=True):
    return lamp_of(frames, np.broadcast_to(valid, frames.shape))


@pytest.mark.parametrize("valid", [True, DOWN + ACROSS > 0.4], ids=["all", "but a corner"])
def test_a_gaussian_beam_is_found_beside_dark_cells(valid):
    found = lamp(hologram(np.exp((1j - 0.5) * CELLS), BEAM) * valid, valid)
    assert np.log(found / BEAM).std() < 0.01


@pytest.mark.parametrize("seed", range(5))
def test_the_shading_of_stained_tissue_is_no_beam(seed):
    stain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=BEAM.shape), 6)
    assert lamp(hologram(np.exp(-0.2 * stain / stain.std()))) is None


def test_the_beam_bends_no_phase_and_stays_in_the_amplitude():
    field = np.exp((1j - 0.2) * CELLS)
    result = pl.reconstruct(hologram(field, BEAM), OPTICS)
    assert result.trusted
    assert pl.metrics.phase_rmse(result.field, field) < min(0.05, 3 * result.phase_error)
    assert np.log(abs(result.field / field) / BEAM**0.5).std() < 0.02
    assert result.noise.gain == pytest.approx(1, abs=0.1)


def test_a_stated_absorber_keeps_all_of_its_shading():
    frames = hologram(np.exp(-0.5 * CELLS), BEAM)
    result = pl.reconstruct(frames, OPTICS, pl.Adaptive(iterations=2), material="absorbing")
    assert not any("seems to fall" in note for note in result.notes)


def in_two_planes(field, beam=1.0, **options):
    optics = pl.NearField([30e-6, 80e-6], wavelength=500e-9, pixel_size=1e-6)
    wide = pl.simulate(np.pad(field, 24, "reflect", reflect_type="odd"), optics)
    frames = np.random.default_rng(0).poisson(10_000 * beam * wide[:, 24:-24, 24:-24])
    return pl.reconstruct(frames, optics, **options)


def test_a_dome_of_absorbing_matter_is_no_beam():
    field = np.exp((1j - 0.2) * (CELLS / 2 + 3 * BEAM))
    result = in_two_planes(field)
    assert not any("seems to fall" in note for note in result.notes)
    assert pl.metrics.phase_rmse(result.field, field) < 3 * result.phase_error


@pytest.mark.parametrize("has_flat", [True, False])
def test_a_wedge_of_absorbing_matter_is_kept_but_counts_as_error_without_a_flat(has_flat):
    field = np.exp((1j - 0.2) * (CELLS / 2 + ACROSS))
    result = in_two_planes(field, material=-5, flat=np.ones(BEAM.shape) if has_flat else None)
    assert any("seems to fall" in note for note in result.notes) != has_flat
    assert (result.phase_error < 0.05) == has_flat
    assert pl.metrics.phase_rmse(result.field, field) < 0.05


@pytest.mark.parametrize("fall", [0.2, 1], ids=["faint", "plain"])
def test_a_beam_is_not_silently_taken_for_cells_of_a_stated_material(fall):
    field = np.exp((1j - 0.1) * CELLS)
    result = in_two_planes(field, BEAM**fall, material=-10)
    assert pl.metrics.phase_rmse(result.field, field) < min(0.15, 3 * result.phase_error)
