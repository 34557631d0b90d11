import numpy as np
import pytest

import phaseless as pl

SHAPE = (77, 92)
ROWS, COLUMNS = np.indices(SHAPE)


def verdict(phase, centered, photons, masks=None):
    masks = pl.random_masks(12, SHAPE) if masks is None else masks
    field, optics = np.exp(1j * phase), pl.CodedDiffraction(masks, centered)
    frames = pl.simulate(field, optics, pl.noise_for(field, optics, photons))
    return pl.CodedDiffraction(masks).find_centered(frames, np.ones(frames.shape, bool))


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("name", ["truncated_gaussian", "shear_plane", "octants"])
def test_found_in_low_light(name, centered):
    assert verdict(pl.objects.surface(name, SHAPE), centered, 1.2) is centered


@pytest.mark.parametrize("centered", [False, True])
def test_found_without_a_flat_background_and_behind_binary_masks(centered):
    masks = np.random.default_rng(0).random((12, *SHAPE)) < 0.5
    assert verdict(pl.objects.surface("quadratic", SHAPE), centered, 12, masks) is centered


@pytest.mark.parametrize(
    "phase", [np.random.default_rng(0).uniform(-np.pi, np.pi, SHAPE), 1.7 * (ROWS + COLUMNS)]
)
def test_never_guessed(phase):
    assert verdict(phase, False, 1000) is None
