"""A small simulated scan for each instrument, and the method that is usual on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from phaseless import objects
from phaseless.instruments import (
    CodedDiffraction,
    FourierPtychography,
    Microscope,
    NearField,
    Ptychography,
    led_directions,
    random_masks,
)
from phaseless.noise import Poisson
from phaseless.records import Scan
from phaseless.simulation import noise_for, simulate


@dataclass(frozen=True)
class Demo:
    """A scan with its truth and photon noise. Its optics holds only what a user would know."""

    description: str
    scan: Scan
    usual_method: str


def coded_diffraction(shape: tuple[int, int] = (100, 100)) -> Demo:
    truth = objects.field("truncated_gaussian", shape)
    optics = CodedDiffraction(random_masks(12, shape), centered=False)
    description = "12 frames behind random masks, which share 1.2 photons per object pixel"
    return Demo(description, _scan(truth, optics, Poisson(12 / 1.2)), "gs-f")


def hologram() -> Demo:
    rows, columns = np.indices((96, 96))
    # A sphere delays the light in proportion to its thickness.
    thickness = sum(
        np.sqrt(np.maximum(radius**2 - (rows - row) ** 2 - (columns - column) ** 2, 0))
        for row, column, radius in [(34, 34, 9), (60, 54, 7), (36, 64, 5), (64, 30, 4)]
    )
    truth = np.exp(1j * thickness / 9)
    optics = NearField(60e-6, wavelength=532e-9, pixel_size=0.5e-6, shape=truth.shape)
    description = "one in-line hologram of clear beads, with 1,000 photons per pixel"
    return Demo(description, _scan(truth, optics, Poisson(1e-3)), "backpropagation")


def microscope() -> Demo:
    rows, columns = np.indices((96, 96))
    cells = [(34, 36, 20, 14), (66, 60, 13, 21), (26, 74, 9, 9)]
    thickness = sum(
        np.maximum(1 - ((rows - row) / height) ** 2 - ((columns - column) / width) ** 2, 0) ** 1.5
        for row, column, height, width in cells
    )
    grain = gaussian_filter(np.random.default_rng(0).normal(size=rows.shape), 1.5)
    truth = np.exp(2j * thickness * (1 + 0.7 * grain))
    optics = Microscope(
        np.array([-12, -4, 0, 4, 12]) * 1e-6,
        wavelength=550e-9,
        pixel_size=0.325e-6,
        numerical_aperture=0.4,
        condenser_aperture=0.2,
        shape=truth.shape,
    )
    description = "clear cells in five planes of a bright-field microscope, with 3,000 photons"
    return Demo(description, _scan(truth, optics, Poisson(1 / 3000)), "wotf")


def ptychography() -> Demo:
    rng = np.random.default_rng(0)
    radius = np.hypot(*np.mgrid[-16:16, -16:16])
    diffuser = np.exp(3j * gaussian_filter(rng.normal(size=radius.shape), 1))
    probe = diffuser * np.exp(-((radius / 13) ** 4))
    # A regular grid would leave a periodic artefact undetermined.
    positions = np.mgrid[:43:6, :43:6].reshape(2, -1).T + rng.integers(4, size=(64, 2))
    optics = Ptychography(probe, positions, pixel_size=20e-9, centered=True)
    truth = np.exp(0.6j * _star(optics.field_shape, spokes=10, radius=23))
    scan = _scan(truth, optics, noise_for(truth, optics, photons=60))
    stated = Ptychography(None, positions, pixel_size=20e-9, centered=True)
    description = "64 far-field frames of a Siemens star, under a probe that is not given"
    return Demo(description, replace(scan, optics=stated), "rpie")


def fourier_ptychography() -> Demo:
    directions = led_directions((7, 7), pitch=4e-3, height=70e-3)
    stated = FourierPtychography(
        directions, wavelength=532e-9, pixel_size=1.6e-6, numerical_aperture=0.1, shape=(48, 48)
    )
    squares = np.fft.fftshift(np.fft.fftfreq(48, stated.pixel_size)) ** 2
    defocus = np.pi * stated.wavelength * 30e-6 * np.add.outer(squares, squares)
    truth = np.exp(0.8j * _star(stated.field_shape, spokes=18, radius=38))
    scan = _scan(truth, replace(stated, pupil=np.exp(-1j * defocus)), Poisson(0.03))
    description = "a Siemens star under 7x7 LEDs, through a lens whose defocus is not given"
    return Demo(description, replace(scan, optics=stated), "rpie")


DEMOS = {
    "coded-diffraction": coded_diffraction,
    "hologram": hologram,
    "microscope": microscope,
    "ptychography": ptychography,
    "fourier-ptychography": fourier_ptychography,
}


def _scan(truth: NDArray[Any], optics: Any, noise: Any) -> Scan:
    return Scan(simulate(truth, optics, noise), optics, noise=noise, truth=truth)


def _star(shape: tuple[int, ...], spokes: int, radius: float) -> NDArray[Any]:
    rows, columns = np.indices(shape) - np.array(shape)[:, None, None] // 2
    star = (np.sin(spokes * np.arctan2(rows, columns)) > 0) & (np.hypot(rows, columns) < radius)
    return np.asarray(gaussian_filter(star.astype(float), 0.7))
