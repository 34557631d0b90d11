"""Move the linear and quadratic phase from the object to the illumination."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from phaseless.backend import dct2, to_numpy
from phaseless.solvers.smooth_fit import SmoothFit

from .led_array import is_of_leds
from .optics import fourier
from .parameters import LED_ARRAY

_SLIGHT_TILT = 0.5  # turns of the phase across the field


def without_tilt(fit: SmoothFit) -> SmoothFit:
    """With the tilt of the phase turned into a shift of the array, which is far likelier."""
    optics = fourier(fit.problem.model)
    slopes, polar = fit.polar.levelled(optics.view)
    shift = slopes / (2 * np.pi) * optics.wavelength / optics.field_pixel
    optics = optics.changed(directions=optics.directions + shift)
    return replace(fit, problem=fit.problem.under(optics), polar=polar)


def without_curvature(fit: SmoothFit) -> SmoothFit:
    """With a bowl of phase given to the LEDs' waves, if it could be theirs and stands out."""
    optics, view = fourier(fit.problem.model), fit.problem.optics.view
    phase, sphere = to_numpy(dct2(fit.polar.phase, inverse=True))[view], optics.spherical_phase
    basis = np.stack([sphere[view], *np.indices(phase.shape), np.ones(phase.shape)], axis=-1)
    sizes = np.linalg.lstsq(basis.reshape(-1, 4), phase.ravel(), rcond=None)[0]
    slow = ndimage.uniform_filter(phase - basis @ sizes, min(phase.shape) // 4)
    curvature = (optics.curvature or 0) + float(sizes[0])
    if not is_of_leds(curvature, sphere[view], slow):
        return fit
    optics, polar = optics.changed(curvature=curvature), fit.polar.less_phase(sizes[0] * sphere)
    return replace(SmoothFit.resuming(fit.problem.under(optics), polar), measured=fit.measured)


def with_stated_array(
    fit: SmoothFit, stated: np.ndarray, most: float = LED_ARRAY.least
) -> SmoothFit:
    """With the `stated` directions, if those found differ by a slight tilt and `most` pixels."""
    optics = fourier(fit.problem.model)
    as_stated = optics.changed(directions=stated)
    ways = optics.places - as_stated.places
    shift = ways.mean(axis=0)
    if np.std(ways - shift) > most or np.hypot(*shift) > _SLIGHT_TILT:
        return fit
    turns = np.tensordot(shift / optics.field_shape, np.indices(optics.field_shape), 1)
    polar = fit.polar.less_phase(2 * np.pi * turns)
    return replace(fit, problem=fit.problem.under(as_stated), polar=polar)
