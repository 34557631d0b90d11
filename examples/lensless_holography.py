"""
Holograms
=========

Transparent cells are recovered from in-line holograms at four distances.
"""

import numpy as np

import phaseless as pl

# A sphere delays the light in proportion to its thickness.
rows, columns = np.mgrid[:96, :96]
phase = sum(
    np.sqrt(np.maximum(radius**2 - (rows - row) ** 2 - (columns - column) ** 2, 0)) / 12
    for row, column, radius in [(36, 36, 13), (60, 54, 10), (36, 64, 7)]
)
truth = np.exp(1j * phase)

optics = pl.NearField([10e-6, 25e-6, 60e-6, 150e-6], wavelength=532e-9, pixel_size=0.5e-6)
holograms = pl.simulate(truth, optics, pl.noise_for(truth, optics, photons=100))

result = pl.reconstruct(holograms, optics)
print(f"Phase RMSE {pl.metrics.phase_rmse(result.field, truth):.3f} rad, trusted: {result.trusted}")
result.plot(truth).savefig("lensless_holography.png")
