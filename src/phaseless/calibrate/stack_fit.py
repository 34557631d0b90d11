"""A quick fit of a field together with the drift, distance and brightness of each plane."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from phaseless.backend import fft2, ifft2, power

_MOMENTUM = 0.9
_STEP = 0.8  # field and planes answer the same error, and whole steps of both would overshoot
_WARM_UP = 5  # steps before the field has detail to place the planes by

FIXED, SIDEWAYS = (False, False, False), (True, True, False)
AXIAL, FREE = (False, False, True), (True, True, True)


class Fit(NamedTuple):
    places: np.ndarray
    """Each plane's drift down, its drift across and its distance, in pixels."""
    brightness: np.ndarray
    misfit: np.ndarray
    """The squared error of the amplitude at each held-out pixel."""
    residual: float
    """Its mean over the pixels that were seen."""


@dataclass(frozen=True)
class Stack:
    """Amplitudes of about 1 behind one object. Lengths are in pixels."""

    amplitudes: np.ndarray
    seen: np.ndarray
    held_out: np.ndarray
    wavelength: float
    radii: np.ndarray
    noise_to_signal: np.ndarray
    """At the spatial frequencies `radii`."""
    start: np.ndarray | None = None
    """The field to descend from, if not the empty beam."""

    @cached_property
    def slopes(self) -> np.ndarray:
        """The transfer function's phase for a unit of each column of `places`, on a padded grid."""
        shape = (next_fast_len(n + ceil(n / 4)) for n in self.amplitudes.shape[1:])
        down, across = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
        squared = down**2 + across**2
        axial = np.sqrt(np.maximum(self.wavelength**-2 - squared, 0))
        slopes = -2 * np.pi * np.stack([down, across, squared / (axial + 1 / self.wavelength)])
        return slopes.astype(np.float32)

    @cached_property
    def penalty(self) -> np.ndarray:
        """The prior's weight on that grid. Evanescent waves are barred."""
        radius = np.hypot(*self.slopes[:2]) / (2 * np.pi)
        penalty = np.interp(radius, self.radii, self.noise_to_signal)
        return np.where(radius * self.wavelength < 1, penalty, np.inf).astype(np.float32)

    @cached_property
    def gain_limits(self) -> np.ndarray:
        """Each plane's gain lies between 1 and what its total light says.

        Free gains would stand in for a slow curve of the phase, which acts as a lens.
        """
        light = np.sqrt(np.mean(self.amplitudes**2, axis=(1, 2), where=self.seen))
        return np.sort([np.ones_like(light), light / np.median(light)], axis=0)

    def fit(self, places: np.ndarray, free: tuple[bool, bool, bool], steps: int = 60) -> Fit:
        """Descend with momentum, moving the `free` columns of `places`.

        The field is larger than the frames, so light may enter and leave them at will.
        """
        count, height, width = self.amplitudes.shape
        slopes, penalty, shape = self.slopes, self.penalty, self.penalty.shape
        flat_slopes = slopes.reshape(3, -1)

        start = np.ones((height, width)) if self.start is None else self.start
        margins = ((0, shape[0] - height), (0, shape[1] - width))
        spectrum = fft2(np.pad(start.astype(np.complex64), margins, "edge"))
        last_spectrum, last_places = spectrum, places
        for step in range(steps):
            momentum = min(step / (step + 3), _MOMENTUM)
            spectrum, last_spectrum = spectrum + momentum * (spectrum - last_spectrum), spectrum
            places, last_places = places + momentum * (places - last_places), places

            if step == 0 or any(free):
                transfer = _phasor(np.tensordot(places.astype(np.float32), slopes, 1))
            waves = ifft2(transfer * spectrum, overwrite=True)[:, :height, :width]
            moduli = abs(waves) + 1e-12
            gains = (self.amplitudes * self.seen).sum(axis=(1, 2))
            gains /= (moduli * self.seen).sum(axis=(1, 2))
            gains = np.clip(gains / np.median(gains), *self.gain_limits)
            errors = self.amplitudes / gains[:, None, None] - moduli
            pulls = fft2(waves * (errors * self.seen / moduli), shape=shape) * transfer.conj()

            if step >= _WARM_UP and any(free):
                # Newton's step for each plane, as if the whole wave were measured.
                gradient = (pulls * spectrum.conj()).imag.reshape(count, -1) @ flat_slopes.T
                curvature = flat_slopes**2 @ power(spectrum).ravel() + 1e-12
                places = places + np.multiply(free, _STEP * gradient / curvature)
            spectrum = (spectrum + _STEP * pulls.mean(axis=0)) / (1 + _STEP * penalty / count)
        residual = float(np.mean(errors[self.seen] ** 2))
        return Fit(places, gains.astype(float) ** 2, errors[self.held_out] ** 2, residual)


def _phasor(phase: np.ndarray) -> np.ndarray:
    """``exp(1j * phase)``, several times faster."""
    phasor = np.empty(phase.shape, np.complex64)
    phasor.real, phasor.imag = np.cos(phase), np.sin(phase)
    return phasor
