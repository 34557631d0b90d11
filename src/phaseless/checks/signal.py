"""Do the frames show any object at all? No reconstruction is asked, so none can have made it up."""

import numpy as np
from scipy.special import fdtrc

from phaseless.backend import Array, dct2, inner, like, to_numpy
from phaseless.model.problem import Problem
from phaseless.optics import Optics
from phaseless.priors.power_law import rings_of

_CHANCE = 1e-4  # for each of some twenty bands
_OBVIOUS = 3.0  # times the noise's variance


def shows_an_object(problem: Problem) -> bool:
    """Whether the frames' departure from an empty beam, sent back to the object, is above noise.

    With random signs, the same departure gives a draw of that noise. Their powers are compared in
    each octave of the amplitude and of the phase, by Fisher's F.
    """
    beam = problem.unobstructed.field + 0j
    scale = problem.level * float(problem.valid.sum())
    scale /= float((problem.unobstructed.light * problem.valid).sum()) + 1e-30
    if not problem.data.test.any() and _is_far_from(problem, scale * problem.unobstructed.light):
        return True  # or every such run would pay for the test below
    signs = like(
        np.random.default_rng(0).random(problem.optics.frames_shape, np.float32) < 0.5, beam
    )

    def spectra(flipped: Array) -> np.ndarray:
        def work(frames: slice, optics: Optics) -> Array:
            waves = optics.forward(beam)
            light = scale * optics.light(waves)
            departure = (problem.intensities[frames] - light) * problem.valid[frames]
            departure = departure * (1 - 2 * flipped[frames]) / problem.deviance.variance(light)
            return optics.adjoint(optics.weighted(waves, departure))

        score = problem.sum_over_frames(work)
        return np.stack(
            [to_numpy(dct2(part)).ravel()[1:] ** 2 for part in (score.real, score.imag)]
        )

    found, noise = spectra(signs & ~signs), spectra(signs)
    octaves = np.floor(np.log2(rings_of(tuple(beam.shape)).radius.ravel()[1:]))
    for octave in np.unique(octaves):
        band = octaves == octave
        freedom = band.sum() * min(problem.mean_exposure, 1)
        ratios = found[:, band].sum(axis=1) / (noise[:, band].sum(axis=1) + 1e-30)
        if fdtrc(freedom, freedom, ratios.max()) < _CHANCE:
            return True
    return False


def _is_far_from(problem: Problem, light: Array) -> bool:
    departure = (problem.intensities - light) * problem.valid
    noise = float(problem.valid_count) * problem.scatter.variance(problem.level)
    return bool(inner(departure, departure) > _OBVIOUS * noise)
