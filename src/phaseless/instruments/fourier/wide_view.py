"""The curvature of the LEDs' waves over a view that is solved in tiles.

Each tile sees the array from its own place, and takes its object's tilt for a part of that shift.
"""

import numpy as np

from phaseless.backend import dct2, phasor, single
from phaseless.stacks.tilt import slow_variance
from phaseless.unwrapping.least_squares import unwrapped_cosines

from .led_array import is_of_leds
from .optics import FourierPtychography


def curvature_between(
    first: FourierPtychography, second: FourierPtychography, way: np.ndarray
) -> float:
    """From the optics that were found at two places, so many pixels of the frames apart; or 0."""
    shift, way = np.mean(second.directions - first.directions, axis=0), way * first.pixel_size
    curvature = float(shift @ way / (way @ way))
    sphere, shifts = np.array([way, -way]), np.array([shift, -shift])
    return curvature if is_of_leds(curvature, sphere, shifts - curvature * sphere) else 0.0


def likely_tilt(field: np.ndarray) -> float:
    """The RMS phase of the tilt that a tile has lost, to judge by the rest of its slow phase."""
    phase = dct2(unwrapped_cosines(field + 0j), inverse=True)
    return float(slow_variance(phase, np.ones(phase.shape, bool)) ** 0.5)


def seen_from_middle(
    optics: FourierPtychography, field: np.ndarray, middle: np.ndarray
) -> np.ndarray:
    """The `field` of a tile with that `middle` in the frames, less the slope of a stated sphere."""
    if not (optics.curvature and field.dtype.kind == "c"):
        return field
    way = (middle - np.array(optics.frames_shape[1:]) / 2) * optics.pixel_size
    slopes = 2 * np.pi * optics.curvature * way * optics.field_pixel / optics.wavelength
    return np.asarray(field * phasor(single(-np.tensordot(slopes, np.indices(field.shape), 1))))


def without_bowl(
    optics: FourierPtychography, field: np.ndarray, middles: np.ndarray, slopes: np.ndarray
) -> tuple[FourierPtychography, np.ndarray]:
    """Less what is left of the sphere in a `field`, whose tiles were joined by those `slopes`."""
    sphere = (
        (middles - middles.mean(axis=0)) * 2 * np.pi * optics.field_pixel**2 / optics.wavelength
    )
    left = float(np.vdot(sphere, slopes) / (np.vdot(sphere, sphere) + 1e-300))
    curvature = (optics.curvature or 0) + left
    if not is_of_leds(curvature, sphere, slopes - left * sphere):
        return optics, field
    field *= phasor(single(-left * optics.spherical_phase))
    return optics.changed(curvature=curvature), field
