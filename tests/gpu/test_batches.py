"""The default method works on tensors in large batches."""

from functools import partial

import numpy as np
from strict_tensors import StrictTensors

import phaseless as pl

METHOD = pl.Adaptive(iterations=12, patches=(4, 7, 12), gaussians=8)


def counted(truth, optics, tensor):
    frames = tensor(pl.simulate(truth, optics, pl.Poisson(0.01)))
    return StrictTensors().by_iteration(
        partial(pl.reconstruct, frames, optics, METHOD, refine=False)
    )


def test_the_calls_of_a_scan_do_not_grow_with_the_positions(tensor):
    radii = np.hypot(*(np.indices((16, 16)) - 8))
    truth = np.exp(0.3j * pl.objects.surface("mountain", (36, 36)))

    def typical(side):
        positions = 20 / (side - 1) * np.argwhere(np.ones((side, side)))
        optics = pl.Ptychography(
            np.exp(0.1j * radii**2 - (radii / 5) ** 4), positions, centered=False
        )
        return np.median(counted(truth, optics, tensor))

    assert typical(22) < 1.1 * typical(7)
