"""Measure a known object."""

import numpy as np

from phaseless.backend import Array, like, single, to_numpy
from phaseless.errors import InputError
from phaseless.noise import Gaussian, Noise, Poisson
from phaseless.optics import Optics, wrapped


def simulate(field: Array, optics: Optics, noise: Noise | None = None, seed: int = 0) -> Array:
    """The intensities that a detector would record of `field`.

    Parameters
    ----------
    field : array of ``optics.field_shape``
        The object, real or complex.
    optics : Optics
    noise : Poisson or Gaussian, optional
        Left out, the intensities are ``abs(optics.forward(field))**2`` exactly.
    seed : int

    Returns
    -------
    array of ``optics.frames_shape``
        In the units of ``abs(field)**2``; under Poisson noise, the gain times the counts.
    """
    clean = _clean_intensities(field, optics)
    # A stream of its own, or the noise would repeat the draws of masks made from the same seed.
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))
    measured = single(clean if noise is None else noise.sample(clean.astype(np.float64), rng))
    return like(measured, field) if hasattr(field, "device") else measured


def noise_for(
    field: Array, optics: Optics, photons: float | None = None, snr: float | None = None
) -> Noise:
    """The noise at which a scan of `field` has the given `photons` or `snr`.

    Parameters
    ----------
    photons : float, optional
        Detected photons per object pixel, over all frames. Gives Poisson noise.
    snr : float, optional
        ``10·log10(mean(intensities²)/σ²)``, in decibels. Gives Gaussian noise.
    """
    clean = _clean_intensities(field, optics).astype(np.float64)
    if not clean.any():
        raise InputError("The object is all zero, so no light reaches the detector.")
    if photons is None and snr is not None:
        return Gaussian(np.sqrt(np.mean(clean**2)) * 10 ** (-snr / 20))
    if photons is None or snr is not None:
        raise InputError("Give either the photons or the SNR.")
    if not 0 < photons < 1e15:
        raise InputError(f"The photons per pixel must be between 0 and 1e15, not {photons}.")
    return Poisson(clean.sum() / (photons * to_numpy(field).size))


def _clean_intensities(field: Array, optics: Optics) -> np.ndarray:
    values = single(to_numpy(field), 1j)
    if not np.isfinite(values).all():
        raise InputError("The object holds NaN or infinite values. Put 0 where it is opaque.")
    optics = wrapped(optics)
    if optics.is_transparent:  # the frames have the field's shape
        optics = optics.sized(values.shape)
    return optics.light(optics.forward(values))
