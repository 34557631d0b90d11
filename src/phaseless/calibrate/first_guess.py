"""Choose where to start, by how well each candidate predicts pixels that it has not seen."""

from collections.abc import Iterator

from phaseless.backend import Array, like, to_numpy
from phaseless.methods import Problem
from phaseless.methods.starts import spectral_start
from phaseless.optics import CodedDiffraction

from .convention import likely_band, low_band
from .verdict import HoldOut


def first_guess(problem: Problem, held_out: HoldOut, *, either: bool) -> tuple[Array, float]:
    """A field, and the share of the object's power that it misses.

    With `either`, it is not known where the frames have their zero frequency.
    """
    tried = []
    for field in _candidates(problem, either):
        if problem.bounds is not None:
            field = _real(field, problem.bounds)
        score, _ = held_out.scores(problem, field)
        tried.append((score.share, field))
        if score.share > 0.1 + 2 * score.error:
            break
    share, field = max(tried, key=lambda pair: pair[0])
    return field, 1 - min(max(share, 0.05), 0.95)


def _candidates(problem: Problem, either: bool) -> Iterator[Array]:
    """Ever less presuming guesses, which need ever more light."""
    if problem.start is not None:
        yield problem.start
    yield (problem.normal.coverage > 0) * (1 + 0j * problem.normal.coverage)
    if isinstance(problem.optics, CodedDiffraction):
        frames, valid = to_numpy(problem.intensities), to_numpy(problem.valid)
        band = likely_band(frames, valid, problem.optics, either=either)
    else:
        band = low_band(problem.optics.field_shape)
    yield spectral_start(problem, like(band, problem.intensities), steps=12)
    yield spectral_start(problem)


def _real(field: Array, bounds: tuple[float, float]) -> Array:
    """The real part at the global phase that makes it largest, with the sign of the bounds."""
    turn = (complex((field * field).sum()) or 1) ** -0.5
    image = (field * (turn / abs(turn))).real
    return image if (float(image.sum()) >= 0) == (bounds[1] >= -bounds[0]) else -image
