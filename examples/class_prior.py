"""
A prior from similar objects
============================

When clean images of similar objects are at hand, a prior can be learned from them once and used
for every later scan. Here it is compared with the prior that is learned from the frames alone.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

import phaseless as pl
from phaseless import plots


def beads(seed: int) -> np.ndarray:
    """Beads of one size, strewn at random."""
    centres = np.random.default_rng(seed).random((64, 64)) < 0.008
    return np.exp(35j * gaussian_filter(centres.astype(float), 2))


prior = pl.learn([beads(seed) for seed in range(1, 9)])  # prior.save("beads.h5") keeps it

truth = beads(0)
optics = pl.CodedDiffraction(pl.random_masks(12, truth.shape), centered=True)
intensities = pl.simulate(truth, optics, pl.noise_for(truth, optics, photons=2))

fields = {
    "Frames alone": pl.reconstruct(intensities, optics).field,
    "Class prior": pl.reconstruct(intensities, optics, prior=prior).field,
}
for label, field in fields.items():
    print(f"{label}: phase RMSE {pl.metrics.phase_rmse(field, truth):.3f} rad")
plots.save(plots.comparison_figure(fields, truth), "class_prior.png", overwrite=True)
