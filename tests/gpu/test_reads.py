"""How often the host reads from the device in an iteration of the default method."""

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


def test_message_passing_reads_five_times_at_most(tensor):
    truth = np.exp(0.3j * pl.objects.surface("mountain", (32, 32)))
    counts = counted(truth, pl.CodedDiffraction(pl.random_masks(8, truth.shape), False), tensor)
    assert max(one.reads for one in counts) <= 5


def test_a_scan_reads_as_little_and_its_calls_do_not_grow_with_the_positions(tensor):
    radii = np.hypot(*(np.indices((16, 16)) - 8))
    truth = np.exp(0.3j * pl.objects.surface("mountain", (36, 36)))

    def typical(side):
        positions = 20 / (side - 1) * np.argwhere(np.ones((side, side)))
        optics = pl.Ptychography(
            np.exp(0.1j * radii**2 - (radii / 5) ** 4), positions, centered=False
        )
        return np.median([(one.calls, one.reads) for one in counted(truth, optics, tensor)], axis=0)

    (calls, _), (more_calls, reads) = typical(7), typical(22)
    assert more_calls < 1.1 * calls
    assert reads <= 5
