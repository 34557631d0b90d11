import numpy as np
import pytest

import phaseless as pl
from phaseless.records import Findings

PROBE = np.ones((16, 16), np.complex64)
SCANNED = pl.Ptychography(PROBE, np.mgrid[:12:4, :12:4].reshape(2, -1).T)
LENS = pl.FourierPtychography(
    np.zeros((1, 2)), wavelength=5e-7, pixel_size=2e-6, numerical_aperture=0.1, shape=(16, 16)
)


@pytest.mark.parametrize("command", ["reconstruct scan.h5", "simulate gaussian"])
@pytest.mark.parametrize(
    ("optics", "channels", "cause"),
    [
        (LENS, 0, "Fourier ptychography, which has a pupil and no probe. Leave out --probe"),
        (pl.CodedDiffraction(PROBE[None]), 0, "holds no probe"),
        (SCANNED, 3, "a probe for each channel. Name one, as in old.h5:channels/0/optics/probe"),
    ],
)
def test_a_result_without_one_probe_is_refused_for_that(run, command, optics, channels, cause):
    pl.Scan(np.ones(SCANNED.frames_shape), SCANNED).save("scan.h5")
    colours = (Findings(optics, None),) * channels
    pl.Result(PROBE, "gs", None, None, optics, channels=colours).save("old.h5")
    outcome = run(f"{command} --probe old.h5 -o out.h5")
    assert outcome.status == 2
    assert cause in outcome.err
