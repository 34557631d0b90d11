"""
Denoising a complex field
=========================

The learned prior also works by itself, on a field that was measured in some other way, such as by
off-axis holography. The noise level is estimated from the image.
"""

import numpy as np

import phaseless as pl
from phaseless import plots

truth = pl.objects.field("octants")
real, imaginary = np.random.default_rng(0).normal(scale=0.4, size=(2, *truth.shape))
noisy = truth + real + 1j * imaginary

fields = {"Noisy": noisy, "Denoised": pl.denoise(noisy)}
for label, field in fields.items():
    print(f"{label}: phase RMSE {pl.metrics.phase_rmse(field, truth):.3f} rad")
plots.save(plots.comparison_figure(fields, truth), "denoising.png", overwrite=True)
