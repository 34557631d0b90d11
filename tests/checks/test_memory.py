"""The estimate of a job's memory, against what the job then allocates."""

import tracemalloc

import numpy as np
import pytest

import phaseless as pl
from phaseless.pipeline import memory

LIGHT = {"wavelength": 5e-7, "pixel_size": 1e-6}
DIRECTIONS = pl.led_directions((5, 5), 4e-3, 70e-3)


@pytest.mark.parametrize(
    "optics",
    [
        pl.NearField([2e-5, 5e-5, 9e-5], shape=(32, 32), **LIGHT),
        pl.FourierPtychography(DIRECTIONS, numerical_aperture=0.12, shape=(16, 16), **LIGHT),
    ],
    ids=["holograms", "leds"],
)
def test_a_job_is_refused_only_if_it_would_not_fit_with_ease(optics, monkeypatch):
    def is_refused(free):
        monkeypatch.setattr(memory, "free_memory", lambda _: free)
        try:
            memory.check_memory(optics, method, 1, frames)
        except pl.InputError:
            return True
        return False

    method = pl.GSF(iterations=2)
    truth = np.exp(0.04j * pl.objects.surface("mountain", optics.field_shape))
    frames = pl.simulate(truth, optics, pl.Poisson(0.01))
    pl.reconstruct(frames, optics, method, refine=False)  # loads the kernels
    tracemalloc.start()
    try:
        pl.reconstruct(frames, optics, method, refine=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert is_refused(0.7 * peak)
    assert not is_refused(3 * peak)


def test_a_hologram_that_is_to_be_focused_is_allowed_the_widest_border():
    def needed(distances, **options):
        optics = pl.NearField(distances, shape=(512, 512), **LIGHT, **options)
        return memory.needed_memory(optics, pl.Adaptive(), np.empty(0))

    assert needed(None, distance_range=(1e-5, 1e-3)) == needed(1e-3) > 2 * needed(1e-5)
