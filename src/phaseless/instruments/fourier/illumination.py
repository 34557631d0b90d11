"""Move the linear and quadratic phase from the object to the illumination."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from phaseless.backend import dct2, to_numpy
from phaseless.solvers.smooth_fit import SmoothFit

from .led_array import could_be_of_leds, is_of_leds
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
    optics, (bowl, rest) = fourier(fit.problem.model), _bowl_of(fit)
    sphere, curvature = optics.spherical_phase, (optics.curvature or 0) + bowl
    if not is_of_leds(curvature, sphere[optics.view], rest):
        return fit
    optics, polar = optics.changed(curvature=curvature), fit.polar.less_phase(bowl * sphere)
    return replace(SmoothFit.resuming(fit.problem.under(optics), polar), measured=fit.measured)


def bowl_error(fit: SmoothFit) -> float:
    """That of a bowl which was left in the phase, but is as likely to be the LEDs'."""
    optics, bowl = fourier(fit.problem.model), _bowl_of(fit)[0]
    is_open = could_be_of_leds((optics.curvature or 0) + bowl)
    return is_open * abs(bowl) * float(optics.spherical_phase[optics.view].std()) / 2**0.5


def _bowl_of(fit: SmoothFit) -> tuple[float, np.ndarray]:
    """The curvature of the phase, and the slow phase that is neither that nor a tilt."""
    optics = fourier(fit.problem.model)
    phase = to_numpy(dct2(fit.polar.phase, inverse=True))[optics.view]
    terms = [optics.spherical_phase[optics.view], *np.indices(phase.shape), np.ones(phase.shape)]
    basis = np.stack(terms, axis=-1)
    sizes = np.linalg.lstsq(basis.reshape(-1, 4), phase.ravel(), rcond=None)[0]
    return float(sizes[0]), ndimage.uniform_filter(phase - basis @ sizes, min(phase.shape) // 4)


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
