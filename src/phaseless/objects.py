"""The test objects of Krishnan, Bioucas-Dias and Katkovnik (2018)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError

__all__ = ["SURFACES", "field", "gaussian_family", "signal", "surface"]

_Real = NDArray[np.float64]

# The formulas take the row r and the column c on the paper's grid of this many pixels a side.
_SIDE = 100


def _gaussian(r: _Real, c: _Real) -> _Real:
    return 14 * np.pi * np.exp(-((c - 49) ** 2) / 200 - (r - 49) ** 2 / 450)


def _truncated_gaussian(r: _Real, c: _Real) -> _Real:
    return np.where((r < 50) & (c < 50), 0, _gaussian(r, c))


def _octants(r: _Real, c: _Real) -> _Real:
    kept = np.select(_quadrants(r, c), [c <= r, r + c <= 99, r + c >= 99, c >= r])
    return np.where(kept, _gaussian(r, c), 0)


def _shear_plane(r: _Real, c: _Real) -> _Real:
    return np.where(c >= 50, np.maximum(r - 20, 0), 0)


def _quadratic(r: _Real, c: _Real) -> _Real:
    return 13 * (2 - ((c - 50) / 50) ** 2 - ((r - 50) / 50) ** 2) + 0.1


def _mountain(r: _Real, c: _Real) -> _Real:
    peaks = [(14, 32, 36, 13), (10, 66, 68, 12), (7, 72, 28, 10), (-5, 28, 74, 11)]
    hills = [
        height * np.exp(-((r - row) ** 2 + (c - column) ** 2) / (2 * width**2))
        for height, row, column, width in peaks
    ]
    return np.sum(hills, axis=0)


_FORMULAS: dict[str, Callable[[_Real, _Real], _Real]] = {
    "gaussian": _gaussian,
    "truncated_gaussian": _truncated_gaussian,
    "octants": _octants,
    "shear_plane": _shear_plane,
    "quadratic": _quadratic,
    "mountain": _mountain,
}

SURFACES = tuple(_FORMULAS)
"""The names that `surface` takes."""

# Table 1 of the paper: amplitude and phase.
_SIGNALS = {
    1: ("constant", "truncated_gaussian"),
    2: ("constant", "shear_plane"),
    3: ("mountain", "shear_plane"),
    4: ("quadratic", "truncated_gaussian"),
    5: ("gaussian", "shear_plane"),
    6: ("truncated_gaussian", "truncated_gaussian"),
    7: ("shear_plane", "shear_plane"),
    8: ("fringes", "truncated_gaussian"),
    9: ("fringes", "shear_plane"),
}


def surface(name: str, shape: tuple[int, int] = (100, 100)) -> NDArray[np.float64]:
    """One of the paper's phase surfaces, unwrapped, in radians.

    Parameters
    ----------
    name
        One of `SURFACES`. The paper's mountain is not published; ours is three peaks and a hollow.
    shape
        The paper's is 100×100. At other shapes the surface is stretched to fit, and its height
        scaled to keep the slope per pixel along the shorter side.
    """
    if name not in _FORMULAS:
        raise InputError(f"There is no surface {name!r}. Choose from {', '.join(SURFACES)}.")
    return _FORMULAS[name](*_grid(shape)) * (min(shape) / _SIDE)


def signal(number: int, shape: tuple[int, int] = (100, 100)) -> NDArray[np.complex64]:
    """One of the nine complex fields of the paper's Table 1.

    Parameters
    ----------
    number
        1 and 2 have unit amplitude. The others' lies between 1 and 2: in 3 to 5 it is unrelated to
        the phase ψ, in 6 and 7 it follows ψ, and in 8 and 9 it is ``1 + |cos(15ψ)|``.
    shape
        As for `surface`.
    """
    if number not in _SIGNALS:
        raise InputError(f"There is no signal {number!r}. Choose a number from 1 to 9.")
    amplitude_name, phase_name = _SIGNALS[number]
    phase = surface(phase_name, shape)
    if amplitude_name == "constant":
        relief = np.zeros(shape)
    elif amplitude_name == "fringes":
        relief = np.abs(np.cos(15 * phase))
    else:
        relief = surface(amplitude_name, shape)
        relief -= min(relief.min(), 0)  # Only the mountain dips below zero.
        relief /= relief.max()
    return ((1 + relief) * np.exp(1j * phase)).astype(np.complex64)


def field(name: str, shape: tuple[int, int] = (100, 100)) -> NDArray[np.complex64]:
    """A complex field by name: "signal1" to "signal9", or one of `SURFACES` at unit amplitude.

    Letter case does not matter, and a hyphen may stand for an underscore.
    """
    key = name.lower().replace("-", "_")
    if key in SURFACES:
        return np.exp(1j * surface(key, shape)).astype(np.complex64)
    signals = {f"signal{number}": number for number in _SIGNALS}
    if key not in signals:
        raise InputError(
            f"There is no built-in object {name!r}. Choose from signal1 to signal9, "
            f"{', '.join(SURFACES)}."
        )
    return signal(signals[key], shape)


def gaussian_family(shape: tuple[int, int] = (100, 100)) -> list[NDArray[np.complex64]]:
    """The five fields that train the paper's class-specific prior.

    They have unit amplitude. Their phases are the Gaussian, then each of its quadrants alone.
    """
    whole = surface("gaussian", shape)
    phases = [whole, *(whole * quadrant for quadrant in _quadrants(*_grid(shape)))]
    return [np.exp(1j * phase).astype(np.complex64) for phase in phases]


def _grid(shape: tuple[int, int]) -> tuple[_Real, ...]:
    """Each pixel's row and column on the paper's grid."""
    if len(shape) != 2 or min(shape) < 2:
        raise InputError(f"The shape must be (height, width), each at least 2, not {shape}.")
    return tuple(np.meshgrid(*(np.arange(n) * _SIDE / n for n in shape), indexing="ij"))


def _quadrants(r: _Real, c: _Real) -> list[NDArray[np.bool_]]:
    """Top left, top right, bottom left, bottom right."""
    return [rows & columns for rows in (r < 50, r >= 50) for columns in (c < 50, c >= 50)]
