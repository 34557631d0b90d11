"""Judge a field by test pixels, which it has not seen and which have chosen nothing.

A good fit to the pixels that were used says nothing: with the wrong masks it can beat the truth's.
"""

from dataclasses import replace

from phaseless.backend import Array, inner, like, namespace
from phaseless.model import State
from phaseless.model.prediction import CLEARLY, Prediction, advantage
from phaseless.model.problem import RANDOM_PHASE, Problem
from phaseless.model.residuals import information_weights, shared_residual, shared_residuals
from phaseless.optics import Optics

from .error_estimate import Errors
from .held_out import contrast
from .misfit import misfit_of
from .signal import shows_an_object

_SIGNIFICANCE, _FRAME_SIGNIFICANCE = 3.5, 4.0  # deviations; more where every frame is a trial
# Of what the frames show beyond an empty beam. Measured scans leave up to a fifth.
_MOST_UNEXPLAINED = 0.3
# The same where a scan leaves hardly more than noise. Neighbouring pixels of an electron detector
# share some of that, and beside a weak object it made 0.6.
_MOST_UNEXPLAINED_IF_FAINT = 0.75
# Of speckle's variance, shared by neighbouring pixels. Masks a fifth too shallow leave 0.01.
_MOST_SMOOTH = 0.05
_MOST_MISFIT = 0.7  # the same for any misfit, of which those masks leave 0.15
# A phase with a larger error than this wraps often, and its linearised error means little.
LARGEST_ERROR = 0.75
_MOST_OVER_STATED = 500.0  # times a stated noise's variance; then that or the optics is wrong
_SAME = 0.05  # deviations of the noise; a thousand pixels can hardly tell frames that near

TOO_LITTLE_LIGHT = (
    "Too little light for this method: the field is no better than an empty beam. Expose for "
    "longer, or check that the object is in the beam."
)


def doubts(problem: Problem, state: State) -> list[str]:
    """Why the field of `state` does not explain the frames; nothing if it does."""
    if (bright := problem.optics.bright_frames) is not None:
        # A dark field can be mostly stray light and misfit, and then only limits the resolution.
        data, is_bright = problem.data, like(bright[:, None, None], problem.valid)
        data = replace(data, fitted=data.fitted & is_bright, test=data.test & is_bright)
        problem = problem.changed(data=data)
    prediction = Prediction.of(problem, state, problem.data.test)
    # The paper's own DLPR dims a sound field, the more so the fewer photons there are.
    if not 0.3 * min(problem.photons / 4, 1) < prediction.brightness < 2:
        return [
            f"The field makes {prediction.brightness:.2g} times the measured light. Check the "
            f"bounds, the support and any denoiser. {_causes(problem)}"
        ]
    if problem.model.noise_is_stated and (misfit := misfit_of(problem)) > _MOST_OVER_STATED:
        return [f"The misfit is {misfit:.0f} times the noise's variance. {_causes(problem)}"]
    found = [] if problem.optics.is_bright_field else _pattern_doubts(problem, prediction)
    light = state.light / prediction.brightness
    if problem.optics.scrambles:
        return found or _speckle_doubts(problem, light)
    beam = _featureless(problem)
    return (
        found
        or _misfit_doubts(problem, prediction, light, beam)
        or _twin_doubts(problem, state, beam)
    )


def information_doubts(problem: Problem, state: State, errors: Errors | None) -> list[str]:
    """Why a field that explains the frames still says too little of the object."""
    if errors is not None and errors.phase > LARGEST_ERROR and problem.ambiguity != RANDOM_PHASE:
        return [f"The phase is expected to be {errors.phase:.1f} rad off. {_causes(problem)}"]
    lead = advantage(problem, state, problem.unobstructed, problem.data.test)
    # The few test pixels can miss a faint object that all the pixels show.
    is_empty = lead < -CLEARLY or (lead < CLEARLY and not shows_an_object(problem))
    return [TOO_LITTLE_LIGHT] if is_empty else []


def _featureless(problem: Problem) -> State:
    """The empty beam; beside a dark field, to which light is lost, at each frame's own mean."""
    beam = problem.unobstructed
    if problem.optics.bright_frames is not None:
        sums, counts = (
            one.sum(axis=(1, 2), keepdims=True)
            for one in (problem.intensities * problem.valid, problem.valid)
        )
        return replace(beam, light=0 * beam.light + (sums / counts.clip(min=1)).clip(min=0))
    return beam


def _causes(problem: Problem) -> str:
    noise = "a stated noise that is too small; " * (
        problem.model.noise_is_stated and problem.has_misfit
    )
    return f"Likely causes: {noise}{problem.optics.causes}; or too little light for this method."


def needed_contrast(problem: Problem) -> float:
    """The share of a pattern's predicted contrast that must come true."""
    # The more light there is, the less is left to excuse.
    photons = problem.photons
    if problem.optics.scrambles:
        # Misfit can pass for noise, but not in the contrast: speckle's is 2, noise the rest.
        photons = max(photons, problem.oversampling / max(contrast(problem) - 2, 0.1))
    return max(0.5, 0.9 - 3 / photons)


def _pattern_doubts(problem: Problem, prediction: Prediction) -> list[str]:
    """The contrast that the field predicts must come true, and in every frame."""
    share, error = prediction.contrast_explained(problem)
    needed = needed_contrast(problem)
    if not problem.optics.scrambles and share + 2 * error >= needed:
        return []  # a few bright pixels make most of the contrast, and other tests follow
    if error > 1 or needed < share < _SIGNIFICANCE * error:
        return [f"Too few pixels or photons were held out to judge the field. {_causes(problem)}"]
    if share + error < needed or share < _SIGNIFICANCE * error:
        return [
            f"The field explains {max(share, 0):.0%} (±{error:.0%}) of the contrast in detector "
            f"pixels that it has not seen, where {needed:.0%} is needed. {_causes(problem)}"
        ]

    strays, count = [], int(prediction.frames.max()) + 1
    for frame in range(count if problem.optics.scrambles else 0):
        own = prediction.contrast_explained(problem, frame)
        # A frame with few photons understates its own error.
        margin = _FRAME_SIGNIFICANCE * max(own.error, error * count**0.5)
        if own.share < min(share - margin, share / 2):
            strays.append(str(frame))
    if strays:
        return [
            f"The field explains the other frames but not {', '.join(strays)} (counted from 0). "
            "Check their order and their masks."
        ]
    return []


def _speckle_doubts(problem: Problem, light: Array) -> list[str]:
    """No field explains a smooth pattern, or more contrast than speckle has."""
    shared, error = shared_residual(problem, light, 4 / (light + problem.level) ** 2, 2)
    # Each pixel has three others in its square.
    is_smooth = shared - _SIGNIFICANCE * error > 3 * _MOST_SMOOTH * int(problem.valid.sum())
    misfit = misfit_of(problem) * problem.model.noise_floor.variance(problem.level)
    if (
        not is_smooth
        and misfit
        < _MOST_MISFIT * problem.level** 2 + problem.model.noise_floor.variance(problem.level)
    ):
        return []
    return [
        f"The light is spread over the detector as these masks cannot spread it. {_causes(problem)}"
    ]


def _misfit_doubts(
    problem: Problem, prediction: Prediction, light: Array, beam: State
) -> list[str]:
    """The field must explain most of what the frames show beyond an empty beam and noise.

    The fitted pixels are used too, but only to refuse: they are many, and show a faint misfit.
    """
    weights = information_weights(problem, (light + beam.light) / 2)
    own, empty_beam = (
        shared_residuals(problem, one, weights, (2, 4, 8)) for one in (light, beam.light)
    )
    trials = [(*left, shown[0]) for left, shown in zip(own, empty_beam, strict=True)]
    if misfit_of(problem) and len(prediction.measured) and not problem.optics.is_scanned:
        empty = Prediction.of(problem, beam, problem.data.test).predicted
        weights = information_weights(problem, (prediction.predicted + empty) / 2)
        noise = problem.model.noise_floor.variance(prediction.predicted)
        left, shown = (
            ((prediction.measured - guess) ** 2 - noise) * weights
            for guess in (prediction.predicted, empty)
        )
        trials.append((left.mean(), left.std() / len(left) ** 0.5, shown.mean()))
    is_faint = problem.optics.is_scanned and not misfit_of(problem)
    most = _MOST_UNEXPLAINED_IF_FAINT if is_faint else _MOST_UNEXPLAINED
    for left, error, shown in trials:
        if left > _SIGNIFICANCE * error and left > most * shown + error:
            return [
                f"The field explains {1 - left / max(shown, left):.0%} of what the frames show "
                f"beyond an empty beam, where {1 - most:.0%} is needed. " + _causes(problem)
            ]
    return []


def _twin_doubts(problem: Problem, state: State, beam: State) -> list[str]:
    """Some optics make the same frames of an object and of its conjugate, flipped or not."""
    if problem.optics.is_transparent:  # any defocus or oblique light shows a picture's sign
        return []
    field = state.field

    def is_same(common: Array, frames: slice, optics: Optics) -> bool:
        light = state.light[frames]
        deviation = problem.deviance.variance(light) ** 0.5
        shown, differs = (
            float((abs(other - light) / deviation).mean())
            for other in (beam.light[frames], problem.light_in(frames, optics, common, {}))
        )
        return differs < min(0.01 * shown, _SAME)

    for twin in (field.conj(), namespace(field).flip(field, axis=(-2, -1)).conj()):
        if abs(complex((twin.conj() * field).sum())) >= 0.99 * inner(field, field):
            continue
        common = problem.optics.common(twin + 0j)
        if all(is_same(common, *group) for group in problem.groups):
            return [
                "The conjugate of this field makes the same frames, so the sign of the phase is "
                "not measured. A complex mask or matrix would tell them apart. For a real object, "
                "give bounds."
            ]
    return []
