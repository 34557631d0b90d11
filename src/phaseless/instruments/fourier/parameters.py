"""What the frames may correct: the lens, the array's place, and each LED's light."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from phaseless.backend import like, power, single, to_numpy
from phaseless.model import Model, State
from phaseless.model.basis import Basis, added_to_logarithm, by_frame, measured, responses_to
from phaseless.model.brightness import BRIGHTNESS, brightness_basis
from phaseless.model.likelihood import frame_means, frame_sums
from phaseless.model.parameters import Parameter, rms_distance
from phaseless.model.problem import Problem
from phaseless.optics.pupils import ZERNIKES, aperture, zernikes

from .led_array import displaced
from .optics import fourier

_FALLING = [index for index, (_, turns) in enumerate(ZERNIKES.values()) if not turns][:2]
_LONGEST_STEP = 0.3  # radians
_STEP = 0.05  # pixels of the spectrum, for the derivatives
_PARTLY_BRIGHT = 0.1  # of the brightest frame's light


def _pupil_basis(problem: Problem, state: State) -> Basis:
    """Zernike's terms of its phase, and the first two round ones of its amplitude."""
    optics, field = fourier(problem.model), state.field
    terms = zernikes(optics.grid, optics.radius)
    terms = np.concatenate([1j * terms, terms[_FALLING]])
    # Only the light that the object scatters shows a phase. The direct beam shows an amplitude.
    scattered, whole = (
        to_numpy(optics.windows_power(one)) for one in (field - field.mean(), field)
    )
    light = power(terms.imag) * scattered + power(terms.real) * whole
    information = 2 * light.sum(axis=(1, 2)) / problem.deviance.gain + _LONGEST_STEP**-2
    basis = Basis.scaled(single(terms).reshape(len(terms), -1).T, (1, *optics.grid), information)
    return replace(basis, applied=added_to_logarithm)


def _pupil_distance(stated: Model, found: Model) -> float:
    difference = (found.value("probe") - stated.value("probe"))[0]
    return float(power(difference)[aperture(difference.shape, fourier(found).radius)].mean()) ** 0.5


PUPIL = Parameter(
    "probe",
    _pupil_basis,
    least=0.02,  # radians RMS
    distance=_pupil_distance,
    comes_to_rest=False,
    follows_the_prior=True,
)


def _aperture_basis(problem: Problem, state: State) -> Basis:
    optics = fourier(problem.model)
    pixel = 1 / min(optics.grid)
    wider = problem.light(state.field + 0j, {"radius": np.array(optics.radius + _STEP * pixel)})
    information, scores = measured(problem, state, [(wider - state.light) / _STEP]).sum(axis=1)
    return Basis.scaled(np.array([[pixel]]), (), information, scores, reach=pixel)


WIDEST_RADIUS = 0.4999  # the subpixels hold no more
APERTURE = Parameter(
    "radius",
    _aperture_basis,
    least=0.005,
    confined=lambda _, radius: radius.clip(max=WIDEST_RADIUS),
    distance=lambda stated, found: abs(float(found.value("radius") / stated.value("radius")) - 1),
)


def _array_basis(problem: Problem, state: State) -> Basis:
    """The array's shift, rotation and height."""
    optics = fourier(problem.model)
    nearby = (
        optics.changed(directions=displaced(optics.directions, one)) for one in 1e-6 * np.eye(4)
    )
    directions = np.stack([(one.places - optics.places).ravel() / 1e-6 for one in nearby], axis=1)
    responses = responses_to(problem, state, "places", _STEP)
    return by_frame(problem, state, responses, directions, reach=len(optics.places) ** 0.5)


LED_ARRAY = Parameter("places", _array_basis, least=0.1, distance=rms_distance("places"))


def _stray_basis(problem: Problem, state: State) -> Basis:
    optics = fourier(problem.model)
    directions = sparse.diags_array(1.0 * ~optics.bright_frames, format="csr")
    exposures = single(
        np.ones(len(optics.places)) if optics.exposures is None else optics.exposures
    )
    return by_frame(problem, state, [like(exposures[:, None, None], state.light)], directions)


STRAY_LIGHT = Parameter("stray_light", _stray_basis, least=0.0, comes_to_rest=False)
"""What each LED outside the aperture adds to all pixels of its frame."""


def _leds_basis(problem: Problem, state: State, *, is_dark: bool) -> Basis:
    frames = _dark_and_telling(problem, state) if is_dark else _has_direct_beam(problem)
    return brightness_basis(problem, state, frames)


BRIGHT_LEDS = replace(BRIGHTNESS, basis=partial(_leds_basis, is_dark=False))
DARK_LEDS = replace(BRIGHTNESS, basis=partial(_leds_basis, is_dark=True))
"""The brightness of the dark-field frames, which trades with the contrast of fine detail."""


def _has_direct_beam(problem: Problem) -> np.ndarray:
    """The frames that it lights, at least in part."""
    light, exposures = frame_means(problem, problem.data.readings), fourier(problem.model).exposures
    light = light if exposures is None else light / exposures
    return np.asarray(light > _PARTLY_BRIGHT * light[problem.optics.bright_frames].max())


def _dark_and_telling(problem: Problem, state: State) -> np.ndarray:
    optics = fourier(problem.model)
    stray = optics.value("stray_light") * (1 if optics.exposures is None else optics.exposures)
    light = frame_sums(state.light) / np.prod(optics.frames_shape[1:]) - stray
    return np.asarray((light > stray + problem.deviance.gain) & ~_has_direct_beam(problem))
