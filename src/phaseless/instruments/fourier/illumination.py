"""Move the linear and quadratic phase from the object to the illumination."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from phaseless.backend import dct2, to_numpy
from phaseless.solvers.smooth_fit import SmoothFit

from .optics import fourier

_LOWEST = 0.03  # metres from an LED array to the object
_STANDS_OUT = 3  # times the rest of the slow phase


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
    if not (
        0 < curvature < 1 / _LOWEST and curvature * sphere[view].std() > _STANDS_OUT * slow.std()
    ):
        return fit
    optics, polar = optics.changed(curvature=curvature), fit.polar.less_phase(sizes[0] * sphere)
    return SmoothFit.resuming(fit.problem.under(optics), polar)
