"""The near field, ptychography and an oversampled detector, with the right geometry or not."""

from dataclasses import replace

import numpy as np
import pytest

import phaseless as pl
from phaseless.catalogue import METHODS

SHAPE = (48, 52)
ROWS, COLUMNS = np.indices(SHAPE)
TRUTH = np.exp(1j * np.exp(-((ROWS - 20) ** 2) / 30 - (COLUMNS - 30) ** 2 / 50))
PLANES = pl.NearField([10e-6, 25e-6, 60e-6, 150e-6], wavelength=532e-9, pixel_size=0.5e-6)
RADII = np.hypot(*(np.indices((24, 24)) - 11.5))
PROBE = np.exp(-(RADII**2) / 40 + 0.1j * RADII**2)
CORNERS = 4.0 * np.argwhere(np.ones((7, 8)))
OPTICS = {
    "planes": PLANES,
    "masked planes": replace(PLANES, masks=pl.random_masks(4, SHAPE)),
    "far ptychography": pl.Ptychography(PROBE, CORNERS, centered=True),
    "near ptychography": pl.Ptychography(PROBE, CORNERS, 10e-6, 532e-9, 0.5e-6),
    "oversampled": pl.CodedDiffraction(pl.random_masks(3, SHAPE), True, (80, 75)),
}
ITERATIVE = {name for name, method in METHODS.items() if not method.is_preview}


def run(optics, told=None, method="adaptive", truth=TRUTH, **options):
    frames = pl.simulate(truth, optics, pl.noise_for(truth, optics, 800))
    return pl.reconstruct(frames, told or optics, method, **options)


def error(field):
    return pl.metrics.phase_rmse(field[10:-10, 10:-10], TRUTH[10:-10, 10:-10])


@pytest.mark.parametrize("optics", OPTICS.values(), ids=OPTICS)
def test_the_default_method_finds_the_phase(optics):
    result = run(optics)
    assert error(result.field) < error(np.ones_like(TRUTH)) / 5
    assert result.trusted


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for name in sorted(ITERATIVE - {"adaptive"})
        for kind in OPTICS
        if name != "rpie" or "ptychography" in kind
    ],
)
def test_other_methods_improve_on_a_poor_start(name, kind):
    optics = OPTICS[kind]
    truth, bounds = (TRUTH.real, (0, 1.1)) if name in ("dolphin", "hio") else (TRUTH, None)
    start = truth + 0.2 * np.random.default_rng(0).normal(size=SHAPE)
    method = METHODS[name](iterations={"wf": 100, "tv": 2}.get(name, 10))
    field = run(optics, method=method, truth=truth, bounds=bounds, start=start).field

    def miss(field):
        return np.linalg.norm((pl.metrics.align(field + 0j, truth + 0j) - truth)[10:-10, 10:-10])

    assert miss(field) < 0.7 * miss(start)


def test_an_empty_beam_is_too_little_light():
    assert "Too little light" in run(PLANES, truth=np.ones(SHAPE)).doubts[0]


ONE_PLANE = replace(PLANES, distances=60e-6)
SCAN = OPTICS["far ptychography"]


@pytest.mark.parametrize(
    ("optics", "told"),
    [
        (PLANES, replace(PLANES, distances=PLANES.distances / 1000)),
        (PLANES, replace(PLANES, wavelength=532e-12)),
        (ONE_PLANE, replace(PLANES, distances=60e-9)),
        (SCAN, replace(SCAN, positions=np.random.default_rng(0).permutation(CORNERS))),
    ],
    ids=["distance", "wavelength", "one plane", "positions"],
)
def test_a_wrong_geometry_is_not_trusted(optics, told):
    assert not run(optics, told).trusted
