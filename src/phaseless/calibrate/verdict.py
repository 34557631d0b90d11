"""Judge a field by detector pixels that it has not seen.

The fit to the pixels that were used says nothing: with the wrong masks it can beat the truth's.
"""

from typing import NamedTuple

import numpy as np

from phaseless.backend import Array, power
from phaseless.methods import Problem
from phaseless.optics import NearField, Optics, Ptychography

from .held_out import HoldOut, Prediction

_SIGNIFICANCE, _FRAME_SIGNIFICANCE = 3.5, 4.0  # deviations; more where every frame is a trial
_NEEDED_OF_PICTURES = 0.7  # the rest is the error that a real instrument's model may have

_CAUSES = (
    "Likely causes: masks or geometry that are not those of these frames, frames in another order "
    "or transposed, an offset that was not subtracted, or too little light for this method."
)


class Score(NamedTuple):
    """How much of the contrast that a field predicts comes true; 1 at best, 0 by chance."""

    share: float
    error: float


def doubts(problem: Problem, held_out: HoldOut, field: Array) -> list[str]:
    """Why `field` should not be trusted; nothing if it should."""
    prediction = held_out.predict(problem, field)
    # The published methods' filters dim a sound field, the more so the fewer photons there are.
    if not 0.3 * min(problem.photons / 4, 1) < prediction.brightness < 2:
        return [
            f"The field makes {prediction.brightness:.2g} times the measured light. Check the "
            f"bounds, the support and any denoiser. {_CAUSES}"
        ]
    found = [] if problem.is_bright_field else _pattern_doubts(problem, held_out, prediction)
    # An empty beam has most of the contrast of a picture, and of a probe's diffraction pattern.
    if not found and (problem.is_bright_field or isinstance(problem.optics, Ptychography)):
        found = _picture_doubts(problem, held_out, prediction, 0 * field + problem.power**0.5)
    return found or _unit_doubts(problem.optics, field)


def _unit_doubts(optics: Optics, field: Array) -> list[str]:
    """Over no distance to speak of, any one frame passes for a picture of the amplitude."""
    if not isinstance(optics, NearField) or optics.masks is not None:
        return []
    fringe = (optics.wavelength * abs(optics.distances).max()) ** 0.5 / optics.pixel_size
    turn, amplitude = field / (abs(field) + 1e-30), abs(field)
    phase_contrast = float(power(turn - turn.mean()).mean()) ** 0.5
    if fringe > 1 or float(amplitude.std() / amplitude.mean()) < max(phase_contrast, 0.01):
        return []
    return [
        f"Fringes are {fringe:.2g} pixels wide at this wavelength and distance, and the frames' "
        "contrast went into the amplitude. Check the units of both."
    ]


def score(problem: Problem, prediction: Prediction, frame: int | None = None) -> Score:
    """The weighted regression of measured on predicted intensities, in all frames or in one."""
    chosen = slice(None) if frame is None else prediction.frames == frame
    # A cautious estimate is dim. Scaled to the measured power, it answers for all of it.
    predicted = prediction.predicted[chosen] / max(prediction.brightness, 1e-30)
    measured = prediction.measured[chosen]
    if len(measured) < 10:
        return Score(0.0, np.inf)
    # Weights that fall with brightness keep any one peak from deciding.
    knee = problem.level + problem.noise.variance(problem.level) / problem.level
    weights = (1 + predicted / knee) ** -2
    measured, predicted = (v - np.average(v, weights=weights) for v in (measured, predicted))
    lever = weights * predicted
    norm = max(lever @ predicted, 1e-60)
    slope = lever @ measured / norm
    error = np.linalg.norm(lever * (measured - slope * predicted)) / norm
    return Score(float(slope), float(error) * (2**0.5 if problem.mirrored else 1))


def _pattern_doubts(problem: Problem, held_out: HoldOut, prediction: Prediction) -> list[str]:
    """The contrast that the field predicts must come true, and in every frame."""
    share, error = score(problem, prediction)
    # The more light there is, the less is left to excuse.
    photons = problem.photons
    if problem.scrambles:
        # Model error can pass for noise, but not in the contrast: speckle's is 2, noise the rest.
        photons = max(photons, problem.oversampling / max(held_out.contrast - 2, 0.1))
    needed = max(0.5, 0.9 - 3 / photons)
    if error > 1 or needed < share < _SIGNIFICANCE * error:
        return [f"Too few pixels or photons were held out to judge the field. {_CAUSES}"]
    if share + error < needed or share < _SIGNIFICANCE * error:
        return [
            f"The field explains {max(share, 0):.0%} (±{error:.0%}) of the contrast in detector "
            f"pixels that it has not seen, where {needed:.0%} is needed. {_CAUSES}"
        ]

    strays, count = [], int(prediction.frames.max()) + 1
    for frame in range(count if problem.scrambles else 0):
        own = score(problem, prediction, frame)
        # A frame with few photons understates its own error.
        doubt = _FRAME_SIGNIFICANCE * max(own.error, error * count**0.5)
        if own.share < min(share - doubt, share / 2):
            strays.append(str(frame))
    if strays:
        return [
            f"The field explains the other frames but not {', '.join(strays)} (counted from 0). "
            "Check their order and their masks."
        ]
    return []


def _picture_doubts(
    problem: Problem, held_out: HoldOut, prediction: Prediction, empty: Array
) -> list[str]:
    """The field must explain most of what the frames show beyond an empty beam and noise."""
    beam = held_out.predict(problem, empty).predicted
    weights = 1 / (beam + problem.level)
    left, shown = (weights * (prediction.measured - v) ** 2 for v in (prediction.predicted, beam))
    # Model error cannot pass for noise: noise differs from pixel to pixel, fringes do not.
    noise = min(_white_noise(problem, empty), np.mean(weights * problem.noise.variance(beam)))
    # The margin is for noise, whose tails are heavy when photons are few. A misfit earns none.
    scatter = min(np.std(left), noise * (4 + 8 * problem.noise.gain / problem.level) ** 0.5)
    margin = _SIGNIFICANCE * scatter / len(left) ** 0.5 + 1e-9 * problem.level
    unexplained, signal = left.mean() - noise, shown.mean() - noise
    if unexplained <= (1 - _NEEDED_OF_PICTURES) * max(signal, 0) + margin:
        return []
    share = max(1 - unexplained / max(signal, margin), 0)
    return [
        f"The field explains {share:.0%} of what unseen detector pixels show beyond an empty beam, "
        f"where {_NEEDED_OF_PICTURES:.0%} is needed. Likely causes: a wrong wavelength, pixel size "
        "or distance, frames in another order, or a background that was not divided out."
    ]


def _white_noise(problem: Problem, empty: Array) -> float:
    """The weighted variance that the frames have from one pixel to the next."""

    def work(frames: slice, optics: Optics) -> np.ndarray:
        beam, valid = power(optics.forward(empty)), problem.valid[frames]
        rest = (problem.intensities[frames] - beam) / (beam + problem.level) ** 0.5
        across, pairs = rest[..., 1:] - rest[..., :-1], valid[..., 1:] & valid[..., :-1]
        squares = pairs[..., 1:, :] & pairs[..., :-1, :]
        detail = (across[..., 1:, :] - across[..., :-1, :]) * squares
        return np.array([float((detail * detail).sum()) / 4, float(squares.sum())])

    total, count = problem.sum_over_frames(work)
    return total / max(count, 1)
