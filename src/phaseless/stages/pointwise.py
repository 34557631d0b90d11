"""Stages that work on each pixel alone. Their inputs broadcast."""

from collections.abc import Callable
from typing import Any

import numpy as np

from phaseless.backend import Array, is_complex, like, power, single

from .tape import Value, output, plain


def linear(
    value: Value, forward: Callable[[Array], Array], adjoint: Callable[[Array], Array]
) -> Value:
    """Any linear map, given with its conjugate transpose."""
    return output(forward(plain(value)), (value, adjoint))


def add(first: Value, second: Value) -> Value:
    one, other = plain(first), plain(second)
    return output(
        one + other,
        (first, lambda by: unbroadcast(by, one)),
        (second, lambda by: unbroadcast(by, other)),
    )


def scaled(value: Value, factor: Any) -> Value:
    """Times a real constant that leaves the shape as it is."""
    return linear(value, lambda one: one * factor, lambda by: by * factor)


def product(first: Value, second: Value) -> Value:
    one, other = plain(first), plain(second)
    return output(
        one * other,
        (first, lambda by: unbroadcast(by * other.conj(), one)),
        (second, lambda by: unbroadcast(by * one.conj(), other)),
    )


def intensity(waves: Value, *, has_modes: bool = False) -> Value:
    """``|waves|²``. If they have incoherent modes, on the axis before the frames', those add up."""
    values = plain(waves)
    light = power(values).sum(axis=-4) if has_modes else power(values)
    return output(light, (waves, lambda by: values * (2 * by)))


def reshaped(value: Value, shape: tuple[int, ...]) -> Value:
    return linear(value, lambda one: one.reshape(shape), lambda by: by.reshape(plain(value).shape))


def of_frames(value: Value, frames: slice) -> Value:
    """The rows of some frames, from a NumPy array that has one for each."""

    def back(by_rows: np.ndarray) -> np.ndarray:
        by_all = np.zeros(plain(value).shape)
        by_all[frames] = by_rows
        return by_all

    return linear(value, lambda one: one[frames], back)


def on_device(value: Value, reference: Array) -> Value:
    """In single precision, where `reference` lives."""
    own = plain(value)
    moved = like(single(own), reference) if isinstance(own, np.ndarray) else own
    return output(moved, (value, lambda by: like(by, own).reshape(own.shape)))


def unbroadcast(gradient: Array, value: Array) -> Array:
    """The transpose of broadcasting `value` to the shape and the type of `gradient`."""
    if is_complex(gradient) and not is_complex(value):
        gradient = gradient.real
    shape = (1,) * (gradient.ndim - value.ndim) + tuple(value.shape)
    if axes := tuple(axis for axis, n in enumerate(shape) if n != gradient.shape[axis]):
        gradient = gradient.sum(axis=axes)
    return gradient.reshape(value.shape)
