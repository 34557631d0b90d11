"""Find where the beam passes untouched."""

import numpy as np
from scipy import ndimage

from phaseless.backend import Array, dct2, like, to_numpy
from phaseless.solvers.smooth_fit import SmoothFit

_BLUR, _MARGIN = 2.0, 4  # pixels; a texture's curvature passes through zero in narrower lanes
_FLAT = 0.1  # of the object's own curvature or absorption
_LEAST_SHARE = 0.25  # of the frame


def find_empty_beam(fit: SmoothFit) -> Array | None:
    """Wide places where the phase does not curve and the amplitude is even; None if few.

    Frames measure the phase's curvature well, even where they miss its slow changes.
    """
    view = fit.problem.optics.view
    phase, amplitude = to_numpy(dct2(fit.polar.phase, inverse=True)), to_numpy(abs(fit.polar.field))
    amplitude = ndimage.gaussian_filter(amplitude, _BLUR)[view]
    curvature = abs(ndimage.gaussian_laplace(phase - phase.mean(), _BLUR, truncate=6))[view]
    is_flat = curvature < _FLAT * np.quantile(curvature, 0.95)
    is_flat &= abs(amplitude / np.median(amplitude) - 1) < _FLAT
    empty = np.zeros(phase.shape, bool)
    empty[view] = ndimage.binary_erosion(is_flat, iterations=_MARGIN, border_value=1)
    # Places apart may lie on different steps of the object.
    labels, count = ndimage.label(empty)
    empty &= labels == 1 + np.argmax(np.bincount(labels.ravel(), minlength=count + 2)[1:])
    return like(empty, fit.polar.phase) if empty[view].mean() > _LEAST_SHARE else None
