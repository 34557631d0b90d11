"""
Fourier ptychography
====================

A weak lens, out of focus, takes a picture under each of 7×7 LEDs. Together the pictures give a
sharp phase image, and the pupil of the lens, whose defocus was not stated.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

import phaseless as pl

directions = pl.led_directions((7, 7), pitch=4e-3, height=70e-3)
optics = pl.FourierPtychography(
    directions, wavelength=532e-9, pixel_size=1.6e-6, numerical_aperture=0.1, shape=(64, 64)
)

frequencies = np.fft.fftshift(np.fft.fftfreq(64, optics.pixel_size))
squared = np.add.outer(frequencies**2, frequencies**2)
true_optics = replace(optics, pupil=np.exp(-1j * np.pi * optics.wavelength * 30e-6 * squared))

rows, columns = np.indices(optics.field_shape) - 64
star = (np.sin(24 * np.arctan2(rows, columns)) > 0) & (np.hypot(rows, columns) < 52)
truth = np.exp(0.8j * gaussian_filter(star.astype(float), 0.7))
intensities = pl.simulate(truth, true_optics, pl.Poisson(gain=0.01))

result = pl.reconstruct(intensities, optics)
print(*result.notes, sep="\n")
print(f"Phase RMSE {pl.metrics.phase_rmse(result.field, truth):.3f} rad, trusted: {result.trusted}")
result.plot().savefig("fourier_ptychography.png")
