"""Settle which noise the frames carry."""

import numpy as np

from phaseless.errors import InputError
from phaseless.noise import Noise, Poisson


def checked_noise(frames: np.ndarray, noise: Noise | None) -> Noise:
    """The given noise model if the frames can follow it; for None, counts if they are whole."""
    if noise is None:
        if not np.array_equal(frames, np.rint(frames)):
            raise InputError(
                "The intensities are not whole numbers, so they are not photon counts. State the "
                "noise: Poisson(gain) or Gaussian(sigma); on the command line, --gain or --sigma."
            )
        noise = Poisson()
    if not isinstance(noise, Noise):
        raise InputError(f"The noise must be a model such as Poisson(), not {noise!r}.")
    if isinstance(noise, Poisson) and (negative := np.count_nonzero(frames < 0)):
        raise InputError(
            f"{negative} photon counts are negative. Mark those pixels as not valid or, if a "
            "background was subtracted, use Gaussian noise."
        )
    return noise
