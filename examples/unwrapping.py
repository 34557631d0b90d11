"""
Unwrapping a surface
====================

A reconstructed phase is wrapped into one turn. Unwrapping restores a surface that is many
radians high, and keeps its cliff.
"""

from dataclasses import replace

import numpy as np

import phaseless as pl

surface = pl.objects.surface("truncated_gaussian", (64, 64))
truth = np.exp(1j * surface)
optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=True)
intensities = pl.simulate(truth, optics, pl.noise_for(truth, optics, photons=50))

result = pl.reconstruct(intensities, optics)
unwrapped = pl.unwrap(result.phase)

# A constant offset cannot be measured, so the error is the deviation about it.
print(f"Height {np.ptp(surface):.0f} rad, RMSE {np.std(unwrapped - surface):.3f} rad")
replace(result, unwrapped=unwrapped).plot().savefig("unwrapping.png")
