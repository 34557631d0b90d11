"""From a user's arrays to a method's problem, and from its iterates back to the user's units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phaseless.backend import Array, angle, like, namespace, phasor, power, to_numpy
from phaseless.checks import knowledge
from phaseless.checks.held_out import contrast
from phaseless.checks.inputs import check_noise, checked_frames
from phaseless.checks.misfit import with_detector_noise
from phaseless.checks.verdict import doubts
from phaseless.errors import FramesError
from phaseless.instruments import instrument_of
from phaseless.methods import Method
from phaseless.model.problem import Iterate, Problem
from phaseless.noise import PoissonGaussian
from phaseless.optics.zero_frequency import centered_from_field
from phaseless.priors.material import HOLDING
from phaseless.solvers.border import framed, padded
from phaseless.solvers.first_guess import first_guess
from phaseless.stacks.lamp import is_vignetted
from phaseless.survey.calibration import Calibration
from phaseless.survey.instrument import Instrument, surveyed

from .corrections import Frames
from .posing import normalized, posed
from .precedent import Precedent
from .request import Request

FOUND_AGAIN = "The calibration of the earlier items did not fit, and was found again."


@dataclass(frozen=True)
class Prepared:
    """A surveyed problem, with what was found out on the way to it."""

    request: Request
    """Its optics has the zero frequency that was found."""
    instrument: Instrument[Any]
    problem: Problem
    unit: float
    """The user's intensity that the problem calls 1."""
    precedent: Precedent
    """For the next item of a series."""
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    def in_user_units(self, iterate: Iterate) -> Iterate:
        """The iterate at the scale of the intensities, with its global phase fixed."""
        field = iterate.field[self.problem.optics.view]
        stated = knowledge.checked_material(self.request.material, self.request.bounds)
        lamp = self.instrument.lamp if stated is None else None
        beam = 1 if lamp is None else like(lamp**0.5, field)
        if stated is not None and self.problem.material is None:  # it was set aside for the fit
            field = stated.nearest(field)
        if (unlit := self.instrument.unlit) is not None:
            field = field * like(~unlit, self.problem.valid)
        factor = self.unit**0.5 * (1 if self.problem.bounds else _upright(field))
        patch_image = None if iterate.patch_image is None else factor * beam * iterate.patch_image
        # Adding 0 clears the signs of zeros, which would give them a phase of ±π.
        field, slices = factor * beam * field + 0, iterate.slices
        if slices is not None:
            slices = _sharing(slices[:, *self.problem.optics.view], field)
        return replace(iterate, field=field, patch_image=patch_image, slices=slices)


def prepare(request: Request, method: Method) -> Prepared:
    """Check and correct the frames, find their zero frequency, and survey them."""
    raw, dark, optics = request.intensities, request.dark, request.optics
    values, valid = checked_frames(raw, optics, request.valid, dark)
    check_noise(values, request.noise, dark_subtracted=dark is not None)
    frames = (
        Frames(values, valid)
        .without_saturated(raw, request.saturation)
        .over_flat(request.flat, dark, request.flat_level)
    )
    if all(last.has_mosaic for last in request.precedents):  # the camera stays the same
        frames = frames.without_bayer_filters(optics)
    frames = frames.without_empty(optics, request.numbers)
    if request.precedents:
        (last,) = request.precedents
        scan = _surveyed(replace(request, optics=last.stated), method, frames, last)
        if method.is_preview or scan.instrument.known is None or last.fits(scan.problem, scan.unit):
            return scan
        request = replace(request, precedents=())
        frames = replace(frames, notes=(*frames.notes, FOUND_AGAIN))
    if optics.is_centered is not None:
        return _surveyed(request, method, frames)

    # The frames themselves tell quickly. A first reconstruction is surer in low light.
    if (centered := optics.find_centered(frames.values, frames.valid)) is None:
        trial = _surveyed(request, method, frames)
        if found := doubts(trial.problem, trial.problem.state(trial.problem.start)):
            return replace(
                trial, doubts=(*found, "Where the frames have their zero frequency is unknown.")
            )
        if (centered := centered_from_field(to_numpy(trial.problem.start))) is None:
            raise FramesError(
                "The data do not show where the frames have their zero frequency: the object is "
                "random or very steep, or the masks are not those of the frames. Give "
                "`centered=True` for the centre, or `centered=False` for the corner."
            )
    note = f"The frames have their zero frequency at the {'centre' if centered else 'corner'}."
    frames = replace(frames, notes=(*frames.notes, note))
    return _surveyed(replace(request, optics=optics.with_centered(centered)), method, frames)


def _surveyed(
    request: Request, method: Method, frames: Frames, last: Precedent | None = None
) -> Prepared:
    has_material = request.material is not None
    instrument = instrument_of(request.optics, refine=request.refine, has_material=has_material)
    is_followed = last and instrument.can_follow(last.completed, frames.values, frames.valid)
    followed = last if is_followed else None
    if followed is not None:
        instrument = followed.instrument.for_next_item(followed.calibration)
    if unusable := instrument.unusable(frames.values, frames.valid):
        pixels, note = unusable
        frames = frames.without(pixels & (not method.reads_behind_stop), note)
    optics = followed.completed if followed else instrument.completed(frames.values, frames.valid)
    values, valid = map(instrument.reframed, (frames.values, frames.valid))
    frames = replace(frames, values=values, valid=valid)
    problem, unit = posed(replace(request, optics=optics), frames)
    method.check(problem)
    instrument.has_flat = request.flat is not None
    if not (method.is_preview or instrument.has_flat) and _may_have_lamp(problem):
        instrument.lamp = instrument.found_lamp(frames.values, frames.valid)
        problem = _over_lamp(problem, instrument.lamp)
    problem = _with_first_model(problem, has_effects=request.refine and method.models_detector)
    left_open: list[str] = []
    if method.is_preview and not instrument.is_rough:
        problem = instrument.started(problem)
        calibration = Calibration(problem.model)
    else:
        if followed is not None:
            problem, scale = normalized(followed.applied(problem, unit))
            # Its haze, like stray light, is a share of the object's power.
            problem, unit = problem.under(followed.calibration.model.optics), unit * scale
        start, variance = first_guess(problem, either=request.optics.is_centered is None)
        problem, left_open, calibration, light = surveyed(
            instrument, problem.changed(start=start, start_variance=variance)
        )
        problem, scale = normalized(with_detector_noise(problem, light))
        calibration, unit = replace(calibration, model=problem.model), unit * scale
    scatter = problem.scatter.scaled(unit) if followed is None else followed.scatter
    precedent = Precedent(
        request.optics,
        optics,
        instrument,
        calibration,
        unit,
        problem.level,
        scatter,
        frames.had_mosaic,
    )
    problem = problem.changed(lessons=None if last is None else last.lessons)
    if not method.validates(problem):
        data = problem.data
        data = replace(
            data, fitted=data.fitted | data.validation, validation=data.test & ~data.test
        )
        problem = problem.changed(data=data)
    if not method.has_free_border:
        problem = framed(problem if request.empty is not None else problem.changed(empty=None))
    if request.start is not None:
        start = knowledge.checked_start(request.start, problem.exposure[problem.optics.view], unit)
        problem = problem.changed(start=padded(start, problem.optics))
    if callable(request.prior):
        problem = problem.changed(prior=knowledge.InUserUnits(request.prior, unit**0.5))
    found = (*instrument.doubts, *left_open)
    return Prepared(request, instrument, problem, unit, precedent, frames.notes, found)


def _may_have_lamp(problem: Problem) -> bool:
    """Not for X-rays' materials, in which all of a smooth shading is the object's thickness."""
    absorption = problem.material.absorption if problem.material else 0.0
    return not (problem.is_real or problem.start_is_given or 0 < absorption <= HOLDING)


def _over_lamp(problem: Problem, lamp: np.ndarray | None) -> Problem:
    """After the noise is known, since divided counts are not whole.

    Under a stated δ/β, a plain slope is as likely a wedge of that matter, and stays.
    """
    absorbs = problem.material is not None and problem.material.absorption
    if lamp is None or (absorbs and not is_vignetted(lamp)):
        return problem
    readings = problem.data.readings
    return problem.changed(data=replace(problem.data, readings=readings / like(lamp, readings)))


def _with_first_model(problem: Problem, *, has_effects: bool) -> Problem:
    """Until a field can tell, all contrast beyond speckle's is taken for photon noise."""
    model = problem.model
    scatter = PoissonGaussian(problem.level * max(contrast(problem) - 2, 0.01), 0.0)
    scatter = model.noise_floor if model.noise_is_stated else scatter
    detector = model.detector if has_effects else replace(model.detector, effects=())
    return problem.changed(model=replace(model, scatter=scatter, detector=detector))


def _sharing(slices: Array, field: Array) -> Array:
    """Slices whose product is a multiple of `field`, with equal shares of its scale and phase."""
    slices = namespace(field).stack(
        [one * _upright(one) / power(one).mean() ** 0.5 for one in slices]
    )
    product = slices.prod(axis=0)
    return slices * complex((product.conj() * field).sum() / power(product).sum()) ** (
        1 / len(slices)
    )


def _upright(field: Array) -> Array:
    """The rotation that makes the field's sum real and positive or, failing that, its centre."""
    mean, centre = field.mean(), field[tuple(length // 2 for length in field.shape)]
    is_faint = abs(mean) < 1e-3 * power(field).mean() ** 0.5
    return phasor(-angle(namespace(field).where(is_faint, centre, mean)))
