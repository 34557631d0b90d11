"""From a user's arrays to a method's problem, and from its iterates back to the user's units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phaseless.backend import Array, like, power, to_numpy
from phaseless.calibrate import knowledge, symmetry
from phaseless.calibrate.ascent_survey import survey_by_ascent
from phaseless.calibrate.brightness import brightness_against
from phaseless.calibrate.convention import (
    ASK_FOR_CENTERED,
    centered_from_field,
    centered_like_probe,
    find_centered,
)
from phaseless.calibrate.corrections import Frames
from phaseless.calibrate.first_guess import first_guess
from phaseless.calibrate.frames import checked_frames, in_own_units
from phaseless.calibrate.held_out import HoldOut
from phaseless.calibrate.noise import check_noise, speckle_noise
from phaseless.calibrate.outliers import beam_peaks, suspects
from phaseless.calibrate.residuals import darkest
from phaseless.calibrate.survey import survey_by_messages
from phaseless.calibrate.verdict import doubts
from phaseless.errors import InputError
from phaseless.methods import Iterate, Method, Problem
from phaseless.noise import Noise, Poisson
from phaseless.optics import CodedDiffraction, MatrixOptics, Optics, Ptychography, moved

_BRIGHTNESS_ROUNDS = 3


@dataclass(frozen=True)
class Request:
    """The arguments of `reconstruct` that define the problem."""

    intensities: Array
    optics: Optics
    noise: Noise | None
    valid: Array | None
    dark: Array | None
    flat: Array | None
    saturation: float | None
    bounds: tuple[float, float] | None
    support: Array | None
    prior: Any
    start: Array | None
    seed: int
    workplace: Array
    """An array of the kind to compute with."""

    def channels(self) -> list["Request"]:
        """One request for each colour channel; none if the frames have no axis for them."""
        shape, axes = np.shape(self.intensities), len(getattr(self.optics, "frames_shape", ()))
        if len(shape) != axes + 1 or tuple(shape[1:]) != tuple(self.optics.frames_shape):
            return []

        def pick(array: Array, channel: int, axes: int) -> Array:
            return array[channel] if np.ndim(array) > axes and len(array) == shape[0] else array

        return [
            replace(
                self,
                intensities=self.intensities[channel],
                valid=pick(self.valid, channel, axes),
                dark=pick(self.dark, channel, axes),
                flat=pick(self.flat, channel, axes),
                start=pick(self.start, channel, 2),
            )
            for channel in range(shape[0])
        ]


@dataclass(frozen=True)
class Prepared:
    """A problem, with what was found out on the way to it, in the user's units."""

    problem: Problem
    held_out: HoldOut
    unit: float
    """The user's intensity that the problem calls 1."""
    optics: Optics
    noise: Noise
    offset: float
    outliers: int
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    def in_user_units(self, iterate: Iterate) -> Iterate:
        """The iterate at the scale of the intensities, with its global phase fixed."""
        factor = self.unit**0.5 * (1 if self.problem.bounds else _upright(iterate.field))
        patch_image = None if iterate.patch_image is None else factor * iterate.patch_image
        return replace(iterate, field=factor * iterate.field, patch_image=patch_image)


def prepare(request: Request, method: Method) -> Prepared:
    """Check and correct the frames, survey them, and scale to unit amplitude."""
    raw, dark = request.intensities, request.dark
    values, valid = checked_frames(raw, request.optics, request.valid, dark)
    check_noise(values, request.noise, dark_subtracted=dark is not None)
    frames = (
        Frames(values, valid, request.optics)
        .without_saturated(raw, request.saturation)
        .over_flat(request.flat, dark)
        .without_empty()
        .aligned(request.seed)
    )
    request = replace(request, optics=frames.optics)
    if request.start is None and request.bounds is None:
        request = replace(request, start=frames.start)
    prepared, evened = _settle(request, method, frames), frames

    # Only a field can tell a frame's brightness from what the object does to its light. The field
    # takes up part of any error, so the two are found in turn.
    brightness = np.ones(len(values))
    for _ in range(_BRIGHTNESS_ROUNDS if values.ndim == 3 and len(values) > 1 else 0):
        if ((change := brightness_against(prepared.problem, prepared.problem.start)) == 1).all():
            break
        brightness *= change
        evened = frames.evened(brightness, prepared.offset)
        prepared = _settle(request, method, evened)
    return replace(prepared, notes=(*evened.notes, *prepared.notes))


def _settle(request: Request, method: Method, corrected: Frames) -> Prepared:
    """Survey the frames, having found where their zero frequency is."""
    optics, valid = request.optics, corrected.valid
    frames, unit = in_own_units(corrected.values)
    if not isinstance(optics, CodedDiffraction | Ptychography) or optics.centered is not None:
        prepared = _survey(request, method, frames, valid, unit)
        if isinstance(optics, MatrixOptics) and optics.right is None and request.bounds is None:
            return replace(prepared, doubts=("Each column has an unknown phase. Give bounds.",))
        return prepared

    # The correlation with the masks is quick. The first reconstruction is surer in low light.
    if isinstance(optics, Ptychography):
        centered = centered_like_probe(frames, valid, to_numpy(optics.probe))
    else:
        centered = find_centered(frames, valid, optics)
    if centered is None:
        trial = _survey(request, method, frames, valid, unit)
        if doubts(trial.problem, trial.held_out, trial.problem.start):
            return replace(
                trial, doubts=("Where the frames have their zero frequency is unknown.",)
            )
        if (centered := centered_from_field(to_numpy(trial.problem.start))) is None:
            raise InputError(ASK_FOR_CENTERED)
    request = replace(request, optics=replace(optics, centered=centered))
    prepared = _survey(request, method, frames, valid, unit)
    note = f"The frames have their zero frequency at the {'centre' if centered else 'corner'}."
    return replace(prepared, notes=(note, *prepared.notes))


def _survey(request: Request, method: Method, frames: Array, valid: Array, unit: float) -> Prepared:
    problem = _pose(request, frames, valid, unit)
    method.check(problem)
    usable, exempt = problem.valid, beam_peaks(problem)
    problem.use(usable & (exempt | ~suspects(problem.intensities, usable)))
    if problem.level <= 0:
        raise InputError("The frames' mean is not positive. Was too much background subtracted?")
    unit *= problem.normalize()
    light = 1 - darkest(problem) / problem.level
    knowledge.check_brightness(problem.bounds, light**0.5, unit)
    held_out = HoldOut(problem, problem.valid & ~exempt)
    problem.use(problem.valid & ~held_out.pixels)

    if find_noise := request.noise is None:
        problem.noise = speckle_noise(problem.level, held_out.contrast)
    either = getattr(request.optics, "centered", False) is None
    problem.start, problem.start_variance = first_guess(problem, held_out, either=either)
    survey = survey_by_messages if problem.scrambles else survey_by_ascent
    found = survey(problem, held_out.pixels, usable, exempt, find_noise=find_noise)
    held_out.pixels &= ~found.outliers
    offset = unit * found.offset
    unit *= problem.normalize()

    if request.start is not None:
        problem.start = knowledge.checked_start(request.start, problem.normal.coverage, unit)
    if callable(request.prior):
        problem.prior = knowledge.InUserUnits(request.prior, unit**0.5)
    readings = 2 if problem.mirrored else 1
    noise = request.noise or symmetry.averaged(problem.noise, 1 / readings).scaled(unit)
    outliers = -(-int(found.outliers.sum()) // readings)
    notes = [
        f"Estimated a gain of {noise.gain:.3g} and a read noise of {noise.sigma:.3g}." * find_noise,
        f"Estimated an offset of {offset:.4g} and subtracted it." * bool(offset),
        f"Left out {outliers} pixels that are too bright or too dark to be explained."
        * bool(outliers),
    ]
    return Prepared(
        problem, held_out, unit, request.optics, noise, offset, outliers, tuple(filter(None, notes))
    )


def _pose(request: Request, frames: Array, valid: Array, unit: float) -> Problem:
    """The problem as it was stated, with zero frequency at the corner."""
    optics, noise = request.optics, (request.noise or Poisson()).scaled(1 / unit)
    if isinstance(optics, CodedDiffraction | Ptychography):
        if optics.centered:
            frames, valid = (np.fft.ifftshift(array, axes=(-2, -1)) for array in (frames, valid))
        optics = replace(optics, centered=False)
    if mirrored := request.bounds is not None and symmetry.has_real_masks(optics):
        (frames, valid), noise = symmetry.folded(frames, valid), symmetry.averaged(noise, 2)
    problem = Problem(
        moved(optics, request.workplace),
        like(frames, request.workplace),
        like(valid, request.workplace),
        noise,
        # A stream of its own, or it would repeat the draws of masks made from the same seed.
        np.random.default_rng(np.random.SeedSequence(request.seed, spawn_key=(2,))),
        start_is_given=request.start is not None,
        prior=request.prior,
        bounds=knowledge.checked_bounds(request.bounds, unit),
        mirrored=mirrored,
    )
    problem.start = knowledge.checked_start(request.start, problem.normal.coverage, unit)
    problem.support = knowledge.checked_support(request.support, problem.normal.coverage)
    return problem


def _upright(field: Array) -> complex:
    """The rotation that makes the field's sum real and positive or, failing that, its centre."""
    reference = complex(field.mean())
    if abs(reference) < 1e-3 * float(power(field).mean()) ** 0.5:
        reference = complex(field[tuple(length // 2 for length in field.shape)])
    return reference.conjugate() / abs(reference) if reference else 1.0
