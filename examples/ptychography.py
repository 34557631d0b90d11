"""
Ptychography
============

A speckled beam scans a Siemens star in the far field. Only the positions are given, and the
probe is found from the frames.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

import phaseless as pl

rng = np.random.default_rng(0)

rows, columns = np.mgrid[-16:16, -16:16]
diffuser = np.exp(3j * gaussian_filter(rng.normal(size=rows.shape), 1))
probe = diffuser * np.exp(-((np.hypot(rows, columns) / 13) ** 4))
# A regular grid would leave a periodic artefact undetermined.
positions = np.mgrid[:49:6, :49:6].reshape(2, -1).T + rng.integers(4, size=(81, 2))
optics = pl.Ptychography(probe, positions, pixel_size=20e-9, centered=True)

rows, columns = np.indices(optics.field_shape) - 41
star = (np.sin(10 * np.arctan2(rows, columns)) > 0) & (np.hypot(rows, columns) < 26)
truth = np.exp(0.3j * gaussian_filter(star.astype(float), 0.7))
intensities = pl.simulate(truth, optics, pl.noise_for(truth, optics, photons=300))

result = pl.reconstruct(intensities, pl.Ptychography(None, positions, pixel_size=20e-9))
print(f"Expected phase error {result.phase_error:.3f} rad, trusted: {result.trusted}")
result.plot().savefig("ptychography.png")
