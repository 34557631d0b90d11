"""What the detector reads where the waves bring no light: an offset, and stray light."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.model import Model, State
from phaseless.problem import Problem

from .by_frame import FrameUnknown
from .scatter import sample_scatter, sample_step

_MOST = 0.999  # of the mean reading; single precision needs the rest for the light


class Background(FrameUnknown):
    """One level for all pixels."""

    least: ClassVar[float] = 0.0  # the dark field of a pattern can be as faint as any background

    def applies(self, problem: Problem) -> bool:
        """One picture fits any background, with an object of more contrast."""
        if problem.optics.bright_frames is not None:  # each dark frame has its own
            return False
        return not (problem.optics.is_bright_field and problem.is_undetermined)

    def responses(self, problem: Problem, state: State) -> list[Array]:
        """None in pictures, where a prior would trade the background for less contrast."""
        return [] if _is_picture(problem) else [1.0]

    def basis(self, problem: Problem) -> np.ndarray:
        return np.ones((problem.optics.frames_shape[0], 1))

    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        background = model.detector.background + min(float(sizes[0, 0]), problem.level / 2)
        background = min(background, _MOST * (problem.model.detector.background + problem.level))
        if float(problem.data.readings.min()) >= 0:
            background = max(background, 0.0)
        return replace(model, detector=replace(model.detector, background=background))

    def change(self, stated: Model, found: Model) -> float:
        return abs(found.detector.background - stated.detector.background)

    def guesses(self, problem: Problem, state: State | None) -> Iterator[Model]:
        """A pattern's darkest pixels read it. A picture has none, but may show it in its noise."""
        guess = darkest(problem)
        if problem.optics.is_bright_field and state is not None:
            offset, error = sample_scatter(problem, state, problem.valid).offset_from_variance()
            # Stray light has photon noise like any other, and only a fit that is sound can show it.
            # A fit errs most in bright fringes, which put the noise's estimate 10 to 30% too high.
            guess = (
                min(0.83 * offset, guess)
                if offset > 4 * error
                else guess / 4 * (not problem.has_misfit)
            )
        if guess > 0:
            yield replace(
                problem.model,
                detector=replace(
                    problem.model.detector, background=problem.model.detector.background + guess
                ),
            )

    def refine(self, problem: Problem, state: State) -> Model:
        """By regression, since the field's scale has taken up the background's mean."""
        if _is_picture(problem):
            return problem.model
        shift, error = sample_scatter(problem, state, problem.valid).fit_offset(problem.scatter)
        # A poor prediction looks like a background too, but only by about its own variance.
        # Speckle that the model lacks shows in the scatter, as twice its power in the gain.
        unexplained = (
            state.spread
            and state.spread + (problem.scatter.gain - problem.model.noise_floor.gain) / 2
        )
        if (
            problem.model.detector.background
            or abs(shift) > 2 * max(unexplained, state.spread) + 5 * error
        ):
            return self.moved(problem, problem.model, np.array([[shift]]))
        return problem.model


def _is_picture(problem: Problem) -> bool:
    return problem.optics.is_bright_field and not problem.optics.is_scanned


def darkest(problem: Problem) -> float:
    """What the darkest thousandth of the pixels read, if that is a good share of the mean."""
    step = sample_step(problem)
    values, valid = (to_numpy(a.reshape(-1)[::step]) for a in (problem.intensities, problem.valid))
    lowest = float(np.quantile(values[valid], 0.001)) if valid.any() else 0.0
    return lowest if 0.02 < lowest / problem.level < _MOST else 0.0
