"""Choose where to start, by how well each candidate predicts the validation pixels."""

from collections.abc import Iterator

from phaseless.backend import Array, like, positive, to_numpy
from phaseless.model.prediction import Prediction
from phaseless.model.problem import Problem

from .starts import real_start, spectral_start


def first_guess(problem: Problem, *, either: bool) -> tuple[Array, float]:
    """A field, and the share of the object's power that it misses.

    With `either`, it is not known where the frames have their zero frequency.
    """
    if problem.optics.is_transparent and problem.start is None:  # no other guess is on offer
        return real_start(1 + 0j * problem.normal.coverage, problem.bounds), 1.0
    tried = []
    for field in _candidates(problem, either):
        field = real_start(field, problem.bounds)
        prediction = Prediction.of(problem, problem.state(field), problem.data.validation)
        share, error = prediction.contrast_explained(problem)
        tried.append((share, field))
        if share > 0.1 + 2 * error:
            break
    share, field = max(tried, key=lambda pair: pair[0])
    return field, 1 - min(max(share, 0.05), 0.95)


def _candidates(problem: Problem, either: bool) -> Iterator[Array]:
    """Ever less presuming guesses, which need ever more light."""
    if problem.start is not None:
        yield problem.start
    yield (problem.normal.coverage > 0) * (1 + 0j * problem.normal.coverage)
    if problem.optics.is_bright_field or problem.optics.is_scanned:
        return  # a spectral start would turn the frames' contrast into phase
    frames, valid = to_numpy(problem.intensities), to_numpy(problem.valid)
    band = problem.optics.likely_band(frames * valid, valid, either=either)
    # Bright pixels saturate, the sooner the less noise there is.
    knee = problem.level * (0.3 + 2 * problem.oversampling / problem.photons)

    def brightness(intensities: Array) -> Array:
        return positive(intensities) / (positive(intensities) + knee)

    yield spectral_start(problem, brightness, like(band, problem.intensities), steps=12)
    yield spectral_start(problem, brightness)
