"""A sharp aperture's rings reach far, so a small view shows much of what lies beyond it."""

from phaseless.backend import dct2
from phaseless.solvers.border import cut_out, framed, padded_to
from phaseless.solvers.smooth_fit import SmoothFit

from .optics import fourier


def with_double_margin(fit: SmoothFit) -> SmoothFit:
    """For the last rounds. From the start, so much freedom would lead to false minima."""
    narrow = fourier(fit.problem.model)
    wide = narrow.with_margin(2 * narrow.margin)
    corner = (old.start - new.start for old, new in zip(narrow.view, wide.view, strict=True))
    images = cut_out(dct2(fit.polar.coefficients, inverse=True), corner, wide.field_shape)
    polar = fit.polar.with_coefficients(dct2(images))
    return SmoothFit.resuming(padded_to(framed(fit.problem), wide), polar, fit.laws)
