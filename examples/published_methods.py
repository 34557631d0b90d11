"""
Published methods side by side
==============================

Any method runs on the same frames by its name. Here are Gerchberg–Saxton with a noise filter,
SPAR, DLPR and the default, on a surface with cliffs at four photons a pixel.
"""

import phaseless as pl
from phaseless import plots

truth = pl.objects.field("octants", (64, 64))
optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=True)
noise = pl.noise_for(truth, optics, photons=4)
intensities = pl.simulate(truth, optics, noise)

fields = {}
for method in ("gs-f", "spar", "dlpr", "adaptive"):
    fields[method] = pl.reconstruct(intensities, optics, method, noise=noise).field
    print(f"{method}: phase RMSE {pl.metrics.phase_rmse(fields[method], truth):.3f} rad")

plots.save(plots.comparison_figure(fields, truth), "published_methods.png", overwrite=True)
