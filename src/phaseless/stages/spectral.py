"""Stages that transform waves, or work on their spectra. Zero frequency is at the corner."""

from functools import lru_cache, partial

import numpy as np

from phaseless.backend import (
    Array,
    cropped_ifft2,
    fft2,
    ifft2,
    is_numpy,
    kernel,
    like,
    phasor,
    single,
    to_numpy,
)

from .pointwise import linear, product, unbroadcast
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
    return _turned(spectra, shifts, _rates(tuple(plain(spectra).shape[-2:])))


def tilted(waves: Value, shifts: Value) -> Value:
    """The waves, tilted about their middle, whose spectra have moved by ``(S, 2)`` pixels."""
    places = [(np.arange(n) - n // 2) / n for n in plain(waves).shape[-2:]]
    return _turned(waves, shifts, single(2 * np.pi * np.concatenate(places)))


def _turned(images: Value, shifts: Value, rates: np.ndarray) -> Value:
    """Times ramps of phase, whose `rates` are those of the rows and then those of the columns."""
    values = plain(images)
    height = values.shape[-2]
    down, across = _ramps(rates, height, plain(shifts), values)
    moved = _times_ramps(values, down, across)

    def by_images(by_moved: Array) -> Array:
        return unbroadcast(_times_ramps(by_moved, down.conj(), across.conj()), values)

    def by_shifts(by_moved: Array) -> np.ndarray:
        by_phase = _by_phase(by_moved, moved)
        pairs = (by_phase.sum(axis=-1), rates[:height]), (by_phase.sum(axis=-2), rates[height:])
        return np.column_stack([to_numpy(profile) @ rate for profile, rate in pairs])

    return output(moved, (images, by_images), (shifts, by_shifts))


def defocused(spectra: Value, distances: Value, rate: Array) -> Value:
    """Spectra after ``(S,)`` `distances`, in each unit of which a frequency lags by its `rate`."""
    moved = product(spectra, phasor(like(single(-plain(distances)[:, None, None]), rate) * rate))

    def by_distances(by_moved: Array) -> np.ndarray:
        return -to_numpy((_by_phase(by_moved, plain(moved)) * rate).sum(axis=(1, 2)))

    return output(plain(moved), (moved, lambda by: by), (distances, by_distances))


def shift_ramps(shape: tuple[int, ...], shifts: np.ndarray, reference: Array) -> Array:
    """What each of the ``(S, 2)`` shifts multiplies the spectrum by."""
    down, across = _ramps(_rates(shape), shape[0], shifts, reference)
    return down[:, :, None] * across[:, None, :]


def _ramps(rates: np.ndarray, height: int, shifts: np.ndarray, reference: Array) -> list[Array]:
    """The factors of `shift_ramps`, down and across."""
    ramps = phasor(np.repeat(single(shifts), (height, len(rates) - height), axis=1) * rates)
    return [like(single(one), reference) for one in (ramps[:, :height], ramps[:, height:])]


@lru_cache(maxsize=8)
def _rates(shape: tuple[int, ...]) -> np.ndarray:
    """The phase of each frequency for a shift by one pixel: those down, and then those across."""
    return single(np.concatenate([-2 * np.pi * np.fft.fftfreq(n) for n in shape]))


def _times_ramps(spectra: Array, down: Array, across: Array) -> Array:
    """For one spectrum or one for each frame, after any modes."""
    if not is_numpy(spectra):
        return spectra * (down[:, :, None] * across[:, None, :])
    shape = np.broadcast_shapes(spectra.shape, (len(down), 1, 1))
    return _ramped(_by_mode(spectra), down, across).reshape(shape)


def _by_phase(gradient: Array, values: Array) -> Array:
    """The gradient by the phase of each frame's `values`, summed over any modes."""
    if is_numpy(values):
        return _imaginary_products(_by_mode(gradient), _by_mode(values))
    return (gradient * values.conj()).imag.reshape(-1, *values.shape[-3:]).sum(axis=0)


def _by_mode(spectra: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(spectra).reshape(-1, *(1, *spectra.shape)[-3:])


@kernel
def _ramped(spectra: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    modes, count, height, width = spectra.shape
    moved = np.empty((modes, len(down), height, width), spectra.dtype)
    for mode, frame, row in np.ndindex(moved.shape[:3]):
        source, target = spectra[mode, frame % count, row], moved[mode, frame, row]
        factor, factors = down[frame, row], across[frame]
        for n in range(width):
            target[n] = source[n] * (factor * factors[n])
    return moved


@kernel
def _imaginary_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """``Σ Im(left·conj(right))`` over the first axis."""
    total = np.zeros(left.shape[1:], left.real.dtype)
    sums = total.ravel()
    for mode in range(len(left)):
        one, other = left[mode].ravel(), right[mode].ravel()
        for n in range(len(sums)):
            sums[n] += one[n].imag * other[n].real - one[n].real * other[n].imag
    return total
