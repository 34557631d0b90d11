"""
Coded diffraction
=================

Twelve patterns behind random masks share two photons for each pixel of the object. GS-F, which
has no prior, returns mostly noise. The default method learns a prior from the same frames.
"""

import phaseless as pl
from phaseless import plots

truth = pl.objects.signal(1, (64, 64))
optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=True)
intensities = pl.simulate(truth, optics, pl.noise_for(truth, optics, photons=2))

fields = {}
for method in ("gs-f", "adaptive"):
    fields[method] = pl.reconstruct(intensities, optics, method).field
    print(f"{method}: phase RMSE {pl.metrics.phase_rmse(fields[method], truth):.3f} rad")

plots.save(plots.comparison_figure(fields, truth), "coded_diffraction.png", overwrite=True)
