"""The patch prior for a thick object: `PatchFit`'s turns, with a denoiser a strong profile."""

from collections.abc import Callable, Iterator
from math import hypot, prod

import numpy as np

from phaseless.backend import Array, like, single, to_numpy
from phaseless.model.problem import Iterate, Problem
from phaseless.priors import Denoiser

from .descent import GaussianPrior, descend
from .gradient import NAME
from .mixing import Mix
from .patch_fit import denoised_where_lit, kept_of_laws
from .polar import Polar
from .resolution import finest_period
from .slice_fit import SliceFit
from .slices import Slices
from .uncertainty import detail_shares

_ROUNDS, _STEPS = 6, 4  # the last round has all pixels
_STRONG = 0.05  # of the first profile's detail
_COUPLED = 1.5  # times the error of frequencies and profiles that are each measured alone


def fit_slices(
    problem: Problem, new_denoiser: Callable[[], Denoiser], iterations: int
) -> Iterator[Iterate]:
    """From the survey's stack of slices. An iteration is one round."""
    smooth = SliceFit.resuming(problem, Slices.of(problem, problem.start)).with_priors_learned()
    slices, curvatures, rounds = smooth.polar, smooth.curvatures, min(_ROUNDS, iterations)
    radius = curvatures[0].rings.radius
    strengths = np.sum((to_numpy(slices.coefficients) * radius) ** 2, axis=(0, 2, 3))
    denoisers = [new_denoiser() for one in strengths if one >= _STRONG * strengths[0]]

    coupling, precision = 0 * slices.coefficients, smooth.laws_precision()
    for number in range(len(denoisers)):
        coupling[:, number] = curvatures[number].mean
        precision[::2, number] *= like(single(kept_of_laws(radius)), precision)
    pulled = coupling > 0
    evidence = slices.coefficients - pulled * slices.gradient(smooth.by_field) / (
        coupling + ~pulled
    )
    fitted, mix = slices, Mix(1.0)
    for number in range(1, rounds + 1):
        clean = evidence + 0
        for index, denoiser in enumerate(denoisers):
            clean[:, index] = _denoised(
                smooth, index, evidence, denoiser, final=number >= rounds - 1
            )
        sharp = slices.with_coefficients(clean).field
        if number == max(rounds - 1, 1):
            mix = Mix.judged(problem, slices.field, sharp, 0.0)
        stack = problem.confine(mix.of(slices.field, sharp))
        field, is_judged = stack.prod(axis=0), number >= rounds - 1
        figures = _figures(smooth, field)
        yield Iterate(field, denoisers[0].prior, None, figures, is_judged, NAME, slices=stack)
        if number < rounds:
            whole = precision + coupling
            prior = GaussianPrior(whole, coupling * (2 * clean - evidence) / whole.clip(min=1e-30))
            stage, start = (
                problem.with_all_pixels if is_judged else problem,
                fitted.with_coefficients(clean),
            )
            fitted = descend(stage, start, prior, curvatures, _STEPS, is_near=True)[0]
            evidence = evidence + fitted.coefficients - clean


def _denoised(
    fit: SliceFit, index: int, evidence: Array, denoiser: Denoiser, *, final: bool
) -> Array:
    """The coefficients of one profile. The denoiser sees the slice that has most of it."""
    share, curvature = float(fit.polar.profiles[:, index].max()), fit.curvatures[index]
    own = share * evidence[:, index]
    own[:, 0, 0] = 0
    own[0, 0, 0] = prod(own.shape[1:]) ** 0.5
    noisy, noise = Polar(own), 2 * share**2 * curvature.typical / curvature.mean**2
    clean, _ = denoised_where_lit(fit.problem, denoiser, noisy.field, noise, final=final)
    found = noisy.with_phase_of(clean).at(clean)
    return evidence[:, index] + (found.coefficients - own) / share


def _figures(fit: SliceFit, field: Array) -> dict[str, float]:
    first, problem = fit.curvatures[0], fit.problem
    total, detail = (
        _COUPLED * fit.variances_of_product(passed)[1] ** 0.5
        for passed in (1.0, detail_shares(first.rings))
    )
    profile = fit.polar.profiles[:, 0]
    noise = profile.max() ** 2 / np.maximum(first.amplitude, first.phase)
    strongest = fit.polar.field[int(profile.argmax())]
    return {
        "resolution": finest_period(strongest, noise, problem.exposure.clip(max=1)),
        "phase_error": hypot(total, problem.ambiguity),
        "detail_error": detail,
        "freedom": fit.freedom,
    }
