"""
A lens's pupil from a bead
==========================

Pictures of one small bead through focus measure the lens that took them. The result is the pupil,
with its Zernike terms and the Strehl ratio.
"""

import numpy as np

import phaseless as pl

lens = {"wavelength": 520e-9, "pixel_size": 130e-9, "numerical_aperture": 0.85}
optics = pl.BeadStack(0.5e-6 * np.arange(-3, 4), **lens, shape=(64, 64))

# The field just holds the aperture, so these coordinates are 1 at its rim.
down, across = 2 * (np.indices(optics.field_shape) + 0.5) / optics.field_shape[0] - 1
astigmatism = 0.4 * 6**0.5 * (across**2 - down**2)  # 0.4 rad RMS
pupil = np.exp(1j * astigmatism)
frames = pl.simulate(pupil, optics, pl.noise_for(pupil, optics, photons=100))

result = pl.reconstruct(frames, optics)
print(*result.notes, f"Trusted: {result.trusted}", sep="\n")
result.plot().savefig("bead_pupil.png")
