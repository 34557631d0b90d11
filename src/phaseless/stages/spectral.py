"""Stages that transform waves, or work on their spectra. Zero frequency is at the corner."""

from functools import partial

import numpy as np

from phaseless.backend import Array, cropped_ifft2, fft2, ifft2, like, phasor, single, to_numpy

from .pointwise import linear, product
from .tape import Value, output, plain


def spectrum(waves: Value, padded: tuple[int, ...] | None = None) -> Value:
    """The unitary Fourier transform, after any padding with zeros."""
    if padded is None:
        return linear(waves, fft2, ifft2)
    shape = tuple(plain(waves).shape[-2:])
    return linear(waves, partial(fft2, shape=padded), partial(cropped_ifft2, shape=shape))


def waves_of(spectra: Value, cropped: tuple[int, ...] | None = None) -> Value:
    """The inverse of `spectrum`."""
    if cropped is None:
        return linear(spectra, ifft2, fft2)
    shape = tuple(plain(spectra).shape[-2:])
    return linear(spectra, partial(cropped_ifft2, shape=cropped), partial(fft2, shape=shape))


def shifted(spectra: Value, shifts: Value) -> Value:
    """The spectra of waves that have moved by ``(S, 2)`` pixels, down and across."""
    shape = tuple(plain(spectra).shape[-2:])
    moved = product(spectra, shift_ramps(shape, plain(shifts), plain(spectra)))

    def by_shifts(by_moved: Array) -> np.ndarray:
        by_phase = _by_phase(by_moved, plain(moved))
        profiles = (to_numpy(by_phase.sum(axis=axis)) for axis in (-1, -2))
        return -2 * np.pi * np.column_stack([p @ np.fft.fftfreq(p.shape[1]) for p in profiles])

    return output(plain(moved), (moved, lambda by: by), (shifts, by_shifts))


def defocused(spectra: Value, distances: Value, rate: Array) -> Value:
    """Spectra after ``(S,)`` `distances`, in each unit of which a frequency lags by its `rate`."""
    moved = product(spectra, phasor(like(single(-plain(distances)[:, None, None]), rate) * rate))

    def by_distances(by_moved: Array) -> np.ndarray:
        return -to_numpy((_by_phase(by_moved, plain(moved)) * rate).sum(axis=(1, 2)))

    return output(plain(moved), (moved, lambda by: by), (distances, by_distances))


def shift_ramps(shape: tuple[int, ...], shifts: np.ndarray, reference: Array) -> Array:
    """What each of the ``(S, 2)`` shifts multiplies the spectrum by."""
    down, across = (
        like(single(np.exp(-2j * np.pi * np.outer(shift, np.fft.fftfreq(length)))), reference)
        for shift, length in zip(shifts.T, shape, strict=True)
    )
    return down[:, :, None] * across[:, None, :]


def _by_phase(gradient: Array, values: Array) -> Array:
    """The gradient by the phase of each frame's `values`, summed over any modes."""
    by_phase = (gradient * values.conj()).imag
    return by_phase.sum(axis=0) if by_phase.ndim > 3 else by_phase
