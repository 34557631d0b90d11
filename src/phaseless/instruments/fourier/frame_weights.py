"""Weigh the frames of an LED array, whose noise differs if exposures were merged."""

from dataclasses import replace

import numpy as np

from phaseless.backend import like, single
from phaseless.model.likelihood import frame_sums
from phaseless.solvers.smooth_fit import SmoothFit

from .optics import fourier

_UNEVEN = 2.0  # the least ratio to the bright frames' scatter that is taken for a real one


def evenly_noisy(fit: SmoothFit) -> SmoothFit:
    """With each frame scaled so that all scatter alike, as before their exposures were merged."""
    problem, light, optics = fit.problem, fit.state.light, fourier(fit.problem.model)
    used, last = problem.valid | problem.data.validation, optics.exposures
    last = np.ones(len(light)) if last is None else last
    residuals = (problem.intensities - light) * used / problem.deviance.variance(light) ** 0.5
    counts, chequer = frame_sums(used), residuals[:, 1:] - residuals[:, :-1]
    chequer = (chequer[..., 1:] - chequer[..., :-1]) / 2
    total, white = (
        frame_sums(one * one) / counts.clip(min=1) / last for one in (residuals, chequer)
    )
    is_bright = optics.bright_frames & (counts > 0)
    typical = np.median(total[is_bright])
    # Only noise costs a frame its weight. Those with most misfit, at the aperture's edge, also tell
    # most of the slow phase.
    # A frame gains weight only if its noise is unknown, and the bright ones show little misfit.
    may_gain = problem.model.detector.has_offset and not problem.model.noise_is_stated
    may_gain = may_gain and typical < _UNEVEN * np.median(white[is_bright])
    least = total.clip(1e-6 * typical, typical) if may_gain else typical
    exposures = typical / np.maximum(white, least)
    exposures[(abs(np.log(exposures)) < np.log(_UNEVEN)) | (counts == 0)] = 1
    return fit if np.array_equal(exposures, last) else exposed(fit, exposures)


def exposed(fit: SmoothFit, exposures: np.ndarray) -> SmoothFit:
    """With the frames as recorded, times `exposures`."""
    problem, optics = fit.problem, fourier(fit.problem.model)
    factors = exposures / (1 if optics.exposures is None else optics.exposures)
    readings = problem.data.readings * like(single(factors[:, None, None]), problem.valid)
    problem = problem.changed(data=replace(problem.data, readings=readings))
    return SmoothFit.resuming(
        problem.under(optics.changed(exposures=exposures)), fit.polar, fit.laws
    )
