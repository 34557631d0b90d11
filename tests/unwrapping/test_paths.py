import numpy as np

from phaseless.unwrapping.paths import along_paths
from phaseless.unwrapping.puma import TURN, across_edges


def test_paths_lead_round_a_wall_without_any_cut():
    rng = np.random.default_rng(0)
    surface = np.add.outer(rng.uniform(-1, 3, 15).cumsum(), rng.uniform(-3, 1, 22).cumsum())
    weights = rng.uniform(0.1, 1, surface.shape)
    weights[3:, 9] = 0
    phase = np.where(weights > 0, np.angle(np.exp(1j * surface)), 0)
    turns = along_paths(phase, across_edges(np.minimum, weights), 0.0)
    assert np.ptp((phase + TURN * turns - surface)[weights > 0]) < 1e-9
