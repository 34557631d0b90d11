"""The transport of intensity equation (Teague 1983): ``∇·(I ∇phase) = −(2π/λ) ∂I/∂z``."""

import numpy as np
from scipy.fft import dstn, idstn

from phaseless.backend import dct2, positive
from phaseless.solvers.minimisers import conjugate_gradients

from .stack import Stack

CLOSE = 3.0
"""In pixels. With narrower fringes between the planes, the intensity changes about linearly."""
_DARK = 1e-3  # of the mean intensity; it keeps the equation solvable behind a field stop
_STEPS = 30


def transported(stack: Stack, longest_period: float | None = None) -> np.ndarray:
    """The object's field, with a phase that is level along the frame's edges.

    A line through each pixel's readings gives I and ∂I/∂z at the mean distance. The field that is
    found there is propagated back to the object.
    """
    middle = float(stack.distances.mean())
    offsets = stack.distances - middle
    intensity = positive(stack.frames.mean(axis=0))
    slope = np.tensordot(offsets, stack.frames, 1) / (offsets @ offsets)

    sines = dstn(_potential(intensity, 2 * np.pi / stack.wavelength * slope), norm="ortho")
    squares = _squared_frequencies(slope.shape)
    # Differences between pixels understate the curvature of the finest detail.
    sines *= _second_differences(slope.shape) / (4 * np.pi**2 * squares)
    sines *= _passed(squares, longest_period)
    field = intensity**0.5 * np.exp(1j * idstn(sines, norm="ortho"))
    return np.asarray(dct2(dct2(field) * stack.transfer(-middle), inverse=True))


def clouds(stack: Stack, variance: float, longest_period: float | None) -> float:
    """The RMS phase that noise leaves, if it has that `variance` relative to the light."""
    squares = _squared_frequencies(stack.frames.shape[1:])
    gains = _passed(squares, longest_period) / (2 * np.pi * stack.wavelength * squares)
    return float(variance * np.mean(gains**2) / (len(stack.frames) * stack.distances.var())) ** 0.5


def _squared_frequencies(shape: tuple[int, ...]) -> np.ndarray:
    """Of each sine."""
    return np.asarray(np.add.outer(*((np.arange(1, n + 1) / (2 * n)) ** 2 for n in shape)))


def _passed(squares: np.ndarray, longest_period: float | None) -> np.ndarray | float:
    """Tikhonov's filter."""
    return 1.0 if longest_period is None else 1 / (1 + (longest_period**2 * squares) ** -2)


def _potential(intensity: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The solution of ``−∇·(intensity ∇phase) = sources``, less any change of the total."""
    weights = np.pad(intensity + _DARK * intensity.mean(), 1, "edge")
    down = (weights[1:, 1:-1] + weights[:-1, 1:-1]) / 2
    across = (weights[1:-1, 1:] + weights[1:-1, :-1]) / 2
    down[[0, -1]] *= 2  # the edge is half a pixel away
    across[:, [0, -1]] *= 2
    inverse = 1 / _second_differences(intensity.shape)

    def outflow(phase: np.ndarray) -> np.ndarray:
        steps = (np.diff(phase, axis=axis, prepend=0, append=0) for axis in (0, 1))
        return np.asarray(-np.diff(next(steps) * down, axis=0) - np.diff(next(steps) * across))

    sources = sources - intensity * (sources.sum() / intensity.sum())
    return np.asarray(
        conjugate_gradients(outflow, sources, lambda one: idstn(dstn(one) * inverse), _STEPS)
    )


def _second_differences(shape: tuple[int, ...]) -> np.ndarray:
    """What minus the discrete Laplacian multiplies each sine by."""
    turns = (np.pi * np.arange(1, n + 1) / n for n in shape)
    return np.asarray(np.add.outer(*(2 - 2 * np.cos(one) for one in turns)))
