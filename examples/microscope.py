"""
A bright-field z-stack
======================

Five pictures through focus give the phase of clear cells, and from it their dry mass. Neither the
focus nor the condenser's aperture is stated: both are found from the pictures.
"""

from dataclasses import replace

import numpy as np

import phaseless as pl

rows, columns = np.indices((96, 96))
phase = sum(
    2 * np.maximum(1 - ((rows - row) / height) ** 2 - ((columns - column) / width) ** 2, 0) ** 1.5
    for row, column, height, width in [(34, 36, 20, 14), (66, 60, 13, 21), (26, 74, 9, 9)]
)
truth = np.exp(1j * phase)

planes = 5e-6 * np.arange(5)
optics = pl.Microscope(planes, wavelength=550e-9, pixel_size=0.325e-6, numerical_aperture=0.4)
true_optics = replace(optics, distances=planes - 9e-6, condenser_aperture=0.2)
frames = pl.simulate(truth, true_optics, pl.Poisson(gain=1 / 3000))

result = pl.reconstruct(frames, optics)
print(*result.notes, sep="\n")

path = 1e6 * result.optical_path  # in µm
path -= np.median(path[phase == 0])
picograms = path[phase > 0].sum() * (1e6 * result.pixel_size) ** 2 / 0.18
true_picograms = phase.sum() * 0.55 / (2 * np.pi) * 0.325**2 / 0.18
print(f"Dry mass {picograms:.0f} pg, of a true {true_picograms:.0f} pg. Trusted: {result.trusted}")
result.plot(truth).savefig("microscope.png")
