"""The likelihood's gradient by every parameter of every instrument, against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

import phaseless as pl
from phaseless.instruments.fourier import parameters as leds
from phaseless.instruments.fourier.led_width import LED_WIDTH
from phaseless.instruments.ptychography.haze import HAZE
from phaseless.instruments.ptychography.pointing import POINTING
from phaseless.instruments.ptychography.positions import GEOMETRY, jitter
from phaseless.instruments.ptychography.probe import PROBE
from phaseless.model import Data, Model
from phaseless.model.background import BACKGROUND
from phaseless.model.blur import blur_of
from phaseless.model.brightness import BRIGHTNESS
from phaseless.model.detector import Detector
from phaseless.model.likelihood import Information, likelihood
from phaseless.model.parameters import Coordinates
from phaseless.model.problem import Problem
from phaseless.stacks.planes import DISTANCES, DRIFT

RNG = np.random.default_rng(0)
LENGTHS = {"wavelength": 5e-7, "pixel_size": 1e-6}
PLACES = 3 * np.argwhere(np.ones((3, 3))) + RNG.random((9, 2))
MODES = np.outer(np.hanning(12), np.hanning(12)) * np.exp(1j * RNG.random((2, 12, 12)))
STACK = pl.NearField([2e-5, 5e-5, 9e-5], shape=(16, 18), **LENGTHS)
SCAN = [PROBE, GEOMETRY, jitter(PLACES), HAZE]
ARRAY = pl.led_directions((5, 5), 0.06, 1.0)
INSTRUMENTS = {
    "masks": (pl.CodedDiffraction(pl.random_masks(4, (10, 12))), [BACKGROUND, BRIGHTNESS]),
    "stack": (STACK, [DRIFT, DISTANCES, BRIGHTNESS]),
    "free border": (STACK.widened(), [DRIFT, DISTANCES]),
    "far field": (pl.Ptychography(MODES[0], PLACES), [*SCAN, POINTING, BACKGROUND]),
    "near field, two modes": (pl.Ptychography(MODES, PLACES, 2e-5, **LENGTHS), SCAN),
    "leds": (
        pl.FourierPtychography(ARRAY, numerical_aperture=0.1, shape=(16, 16), **LENGTHS),
        [
            leds.PUPIL,
            leds.APERTURE,
            leds.LED_ARRAY,
            leds.STRAY_LIGHT,
            leds.BRIGHT_LEDS,
            leds.DARK_LEDS,
        ],
    ),
    "wide leds, coarse pixels": (
        pl.FourierPtychography(
            2 * ARRAY, numerical_aperture=0.3, shape=(8, 8), led_width=0.02, **LENGTHS
        ),
        [leds.PUPIL, leds.APERTURE, LED_WIDTH],
    ),
}
BLUR = blur_of(are_pictures=True).parameter
INSTRUMENTS = {name: (optics, [*free, BLUR]) for name, (optics, free) in INSTRUMENTS.items()}
CASES = [(name, n) for name, (_, free) in INSTRUMENTS.items() for n in range(len(free))]


def posed(optics):
    """A field, and the problem of frames that another one made."""
    rng = np.random.default_rng(1)
    field, other = np.exp(0.4j * rng.normal(size=(2, *optics.field_shape))).astype(np.complex64)
    frames = optics.light(optics.forward(1.1 * field * other**0.5))
    noise, none = pl.PoissonGaussian(1e-3, 3e-3), np.zeros(frames.shape, bool)
    blur = replace(blur_of(are_pictures=optics.is_bright_field), value=0.6)
    detector = Detector(brightness=rng.uniform(0.9, 1.1, len(frames)), effects=(blur,))
    data = Data(frames, ~none, none, none, none, none)
    return field, Problem(Model(optics, detector, noise, noise), data, rng)


@pytest.mark.parametrize(("name", "number"), CASES)
def test_the_gradient_by_the_moves(name, number):
    optics, free = INSTRUMENTS[name]
    field, problem = posed(optics)
    coordinates = Coordinates(problem, problem.state(field), [free[number]])

    def objective(moves):
        values, prior_and_gradient = coordinates.at(moves)
        value, _, by_values = likelihood(problem, field, values)
        energy, gradient = prior_and_gradient(by_values)
        return value + energy, gradient

    moves = np.full(coordinates.count, 0.3)
    gradient = objective(moves)[1]
    step = 0.2 * gradient / np.linalg.norm(gradient)
    slope = (objective(moves + step)[0] - objective(moves - step)[0]) / 2
    assert gradient @ step == pytest.approx(slope, rel=0.03)


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_the_gradient_by_the_field(name):
    field, problem = posed(INSTRUMENTS[name][0])
    gradient = likelihood(problem, field).by_field
    step = 0.02 * gradient / np.linalg.norm(gradient)
    slope = (likelihood(problem, field + step).value - likelihood(problem, field - step).value) / 2
    assert np.vdot(gradient, step).real == pytest.approx(slope, rel=0.01)


@pytest.mark.parametrize(("name", "number"), CASES)
def test_a_value_in_the_stages_is_that_value_in_the_model(name, number):
    optics, free = INSTRUMENTS[name]
    field, problem = posed(optics)
    parameter, present = free[number], problem.model.detector
    coordinates = Coordinates(problem, problem.state(field), [parameter])
    values = coordinates.at(3 * problem.rng.random(coordinates.count)).values
    model = problem.model.with_value(parameter.name, values[parameter.name])
    frames = np.arange(optics.frames_shape[0])[:, None, None]
    expected = model.detector.readings(problem.changed(model=model).state(field).light, frames)
    found = present.readings(problem.light(field, values), frames)
    # The band limit of propagation moves with the distance only in the model.
    assert found == pytest.approx(expected, rel=3e-3, abs=1e-4 * expected.mean())


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_the_information_is_that_of_the_light_after_the_detector(name):
    field, problem = posed(INSTRUMENTS[name][0])
    change = (problem.rng.normal(size=(*field.shape, 2)) @ [1, 1j]).astype(np.complex64)
    more, light, less = (problem.state(field + step * change).light for step in (0.01, 0, -0.01))
    precision = problem.weights(slice(None)) / problem.deviance.variance(light)
    expected, information = (
        np.sum(precision * (50 * (more - less)) ** 2),
        Information(problem, field),
    )
    assert information.along(change)[0] == pytest.approx(expected, rel=0.01)
    assert np.vdot(change, information(change)).real == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("lengths", [{}, {"distance": 2e-5, **LENGTHS}])
def test_a_smooth_change_of_a_probes_phase_is_a_turn_and_keeps_its_pattern(lengths):
    beam, phase = np.ones((1, 24, 24), np.complex64), np.cos(2 * np.pi * np.arange(24) / 24)
    optics = pl.Ptychography(beam, PLACES, **lengths)
    optics = optics.with_probe(optics.propagated(beam, backward=True))
    field, problem = posed(optics)
    applied = PROBE.basis(problem, problem.state(field)).applied
    modes, _ = applied(optics.probe_modes, optics.propagated(1j * phase * beam, backward=True))
    assert optics.propagated(modes) == pytest.approx(np.exp(1j * phase) * beam, abs=0.01)
