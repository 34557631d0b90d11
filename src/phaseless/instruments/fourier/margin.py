"""A sharp aperture's rings reach far, so a small view shows much of what lies beyond it."""

import numpy as np

from phaseless.backend import dct2, like, to_numpy
from phaseless.solvers.border import framed, padded_to
from phaseless.solvers.smooth_fit import SmoothFit

from .optics import fourier


def with_double_margin(fit: SmoothFit) -> SmoothFit:
    """For the last rounds. From the start, so much freedom would lead to false minima."""
    narrow = fourier(fit.problem.model)
    wide = narrow.with_margin(2 * narrow.margin)
    before = wide.view[0].start - narrow.view[0].start
    after = np.subtract(wide.field_shape, narrow.field_shape) - before
    images = to_numpy(dct2(fit.polar.coefficients, inverse=True))
    images = np.pad(images, [(0, 0), *((before, one) for one in after)], "edge")
    polar = fit.polar.with_coefficients(dct2(like(images, fit.polar.coefficients)))
    return SmoothFit.resuming(padded_to(framed(fit.problem), wide), polar, fit.laws)
