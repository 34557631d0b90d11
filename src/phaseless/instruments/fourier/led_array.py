"""The directions of light from a flat array of LEDs."""

from typing import Literal

import numpy as np

from phaseless.errors import InputError

Order = Literal["rows", "spiral"]

_LOWEST = 0.03  # metres from an LED array to the object
# Times the rest of the slow phase. A measured smear's bowl had 2 to 4, by the noise's draw.
_STANDS_OUT = 2


def led_directions(
    size: tuple[int, int], pitch: float, height: float, order: Order = "rows"
) -> np.ndarray:
    """The `directions` of `FourierPtychography` for an array that is centred under the object.

    Parameters
    ----------
    size : (rows, columns)
    pitch, height : float
        From one LED to the next, and from the array to the object, in one unit.
    order : "rows" or "spiral"
        Row by row from the top left; or outward from the middle, first to the right and then down.
        Of four middle LEDs, the top left one is first.
    """
    if min(size) < 1 or not (pitch > 0 and height > 0) or order not in ("rows", "spiral"):
        raise InputError("An LED array has a positive size, pitch and height, in rows or a spiral.")
    places = np.argwhere(np.ones(size)) - (np.array(size) - 1) / 2
    if order == "spiral":
        if size[0] != size[1]:
            raise InputError(f"A spiral needs a square array, not {size}.")
        places = _spiral(size[0]) + (size[0] - 1) // 2 - (size[0] - 1) / 2
    return sines(
        -places * float(pitch) / float(height)
    )  # light from the top left travels down and right


def _spiral(side: int) -> np.ndarray:
    """Rows and columns from the first LED: one step right, one down, two left, two up, and on."""
    legs = np.arange(2 * side)
    steps = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])[np.repeat(legs % 4, legs // 2 + 1)]
    return np.cumsum([[0, 0], *steps[: side**2 - 1]], axis=0)


def sines(tangents: np.ndarray) -> np.ndarray:
    return np.asarray(tangents / np.sqrt(1 + np.sum(tangents**2, axis=-1, keepdims=True)))


def tangents(directions: np.ndarray) -> np.ndarray:
    """Where each LED lies in the array, in units of its height."""
    return np.asarray(directions / np.sqrt(1 - np.sum(directions**2, axis=-1, keepdims=True)))


def displaced(directions: np.ndarray, change: np.ndarray) -> np.ndarray:
    """After the array is shifted down and across, turned, and enlarged, by these four numbers."""
    places, factor = tangents(directions) @ [1j, 1], np.exp(change[3] + 1j * change[2])
    places = factor * places + 1j * change[0] + change[1]
    return sines(np.column_stack([places.imag, places.real]))


def change_between(stated: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The inverse of `displaced`."""
    before, after = (tangents(one) @ [1j, 1] for one in (stated, found))
    factor, shift = np.linalg.lstsq(np.vander(before, 2), after - before, rcond=None)[0] + [1, 0]
    return np.array([shift.imag, shift.real, np.angle(factor), np.log(abs(factor))])


def could_be_of_leds(curvature: float) -> bool:
    return 0 < curvature < 1 / _LOWEST


def is_of_leds(curvature: float, sphere: np.ndarray, rest: np.ndarray) -> bool:
    """Whether so many times the `sphere` could be the LEDs' wave, and stand out of the `rest`."""
    return could_be_of_leds(curvature) and curvature * sphere.std() > _STANDS_OUT * rest.std()
