"""From corrected frames in the user's units to a problem with held-out pixels, at unit power."""

from dataclasses import replace
from math import prod

import numpy as np

from phaseless.backend import like, single
from phaseless.checks import knowledge
from phaseless.checks.held_out import held_out, mirror
from phaseless.errors import FramesError
from phaseless.model import UNKNOWN_NOISE, Data, Model
from phaseless.model.background import darkest
from phaseless.model.blur import blur_of
from phaseless.model.detector import Detector
from phaseless.model.problem import Problem
from phaseless.noise import Noise, PoissonGaussian
from phaseless.noise.estimation import common_step, is_photon_count
from phaseless.survey.outliers import beam_peaks, suspects

from .corrections import Frames
from .request import Request

_SAMPLE = 100_000


def posed(request: Request, frames: Frames) -> tuple[Problem, float]:
    """The problem with zero frequency at the corner, and the user's intensity that it calls 1."""
    optics, valid = request.optics, frames.valid
    values, unit, are_whole = _in_own_units(frames.values)
    noise: Noise = PoissonGaussian(1.0, 0.0) if are_whole and values.min() >= 0 else UNKNOWN_NOISE
    are_counts = are_whole and is_photon_count(_sample(values)[_sample(valid)])
    if request.noise is not None:
        noise = request.noise.scaled(1 / unit)
        are_counts = are_counts and not noise.sigma
    if optics.is_centered:
        values, valid = (np.fft.ifftshift(array, axes=(-2, -1)) for array in (values, valid))
    if mirrored := request.bounds is not None and optics.has_real_masks:
        values, valid = _folded(values, valid)

    readings, fitted = (like(array, request.workplace) for array in (values, valid))
    effects = (blur_of(are_pictures=optics.is_bright_field),) * (values.ndim > 1)
    detector = Detector(has_offset=not are_counts, repeats=1 + mirrored, effects=effects)
    none = fitted & ~fitted
    optics = optics.in_unit(unit).with_centered(False).on_device_of(request.workplace)
    problem = Problem(
        Model(optics, detector, noise, UNKNOWN_NOISE, noise_is_stated=request.noise is not None),
        Data(readings, fitted, none, none, none, none, mirrored),
        # A stream of its own, or it would repeat the draws of masks made from the same seed.
        np.random.default_rng(np.random.SeedSequence(request.seed, spawn_key=(2,))),
        start_is_given=request.start is not None,
        support_is_given=request.support is not None,
        prior=request.prior,
        bounds=knowledge.checked_bounds(request.bounds, unit),
    )
    coverage = problem.normal.coverage
    problem = problem.changed(
        start=knowledge.checked_start(request.start, coverage, unit),
        support=knowledge.checked_support(request.support, coverage),
        empty=knowledge.checked_empty(request.empty, request.support, coverage),
        material=knowledge.checked_material(request.material, request.bounds),
    )
    problem = _without_suspects(problem)
    # What even a pattern's darkest pixels read is probably an offset, and not the object's light.
    share = 1 - darkest(problem) / problem.level if problem.level > 0 else 1.0
    problem, scale = normalized(problem, 1.0 if optics.is_bright_field else share)
    knowledge.check_brightness(problem.bounds, (share * problem.power) ** 0.5, unit * scale)
    validation, test = held_out(problem)
    data = replace(
        problem.data, fitted=problem.valid & ~validation & ~test, validation=validation, test=test
    )
    return problem.changed(data=data), unit * scale


def normalized(problem: Problem, share: float = 1.0) -> tuple[Problem, float]:
    """The problem in the unit of that `share` of the object's power, and that unit."""
    if not problem.level > 0:
        raise FramesError("The frames' mean is not positive. Was too much background subtracted?")
    unit, model, bounds = share * problem.power, problem.model, problem.bounds
    detector = replace(model.detector, background=model.detector.background / unit)
    optics, noise = model.optics.in_unit(unit), model.noise.scaled(1 / unit)
    scaled = replace(model, optics=optics, detector=detector, noise=noise)
    scatter = model.scatter.scaled(1 / unit) if problem.has_misfit else scaled.noise_floor
    return problem.changed(
        model=replace(scaled, scatter=scatter),
        data=replace(problem.data, readings=problem.data.readings / unit),
        start=None
        if problem.start is None
        else problem.start / unit ** (0.5 / prod(problem.start.shape[:-2])),
        bounds=None if bounds is None else (bounds[0] / unit**0.5, bounds[1] / unit**0.5),
    ), unit


def _without_suspects(problem: Problem) -> Problem:
    peaks = beam_peaks(problem)
    outliers = suspects(problem.intensities, problem.valid) & problem.valid & ~peaks
    data = replace(problem.data, fitted=problem.valid & ~outliers, outliers=outliers, peaks=peaks)
    return problem.changed(data=data)


def _in_own_units(frames: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """The frames in single precision in a unit that scales with them, and whether they are whole.

    Counts come back as whole numbers, so that any gain gives the same result to the last bit.
    """
    if step := common_step(_sample(frames)):
        whole = single(np.rint(frames / step))
        pairs = zip(frames, whole, strict=True)
        if all((abs(one - step * steps) <= 1e-6 * abs(one)).all() for one, steps in pairs):
            return whole, step, True
    unit = float(abs(frames).mean(dtype=np.float64))
    return single(frames / unit), unit, False


def _sample(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1)[:: values.size // _SAMPLE | 1]


def _folded(frames: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A real object behind real masks has each frequency again at its negative: take the mean."""
    count = valid.astype(frames.dtype) + mirror(valid)
    return (frames + mirror(frames)) / np.maximum(count, 1), count > 0
