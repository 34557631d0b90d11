"""What an item of a series takes over from those before it."""

from dataclasses import dataclass, replace
from typing import Any

from phaseless.model.problem import Problem
from phaseless.noise import PoissonGaussian
from phaseless.optics import Optics
from phaseless.solvers.border import padded_to
from phaseless.survey.calibration import Calibration
from phaseless.survey.instrument import Instrument

# An item fits if its scatter is under this many times the first one's. A survey would not remove
# a smaller misfit either.
_WORSE = 1.25


@dataclass(frozen=True, eq=False)
class Precedent:
    """The instrument as it was last found, and what the method has learned so far."""

    stated: Optics
    """With its zero frequency known."""
    completed: Optics
    instrument: Instrument[Any]
    calibration: Calibration
    unit: float
    """The user's intensity that the calibration calls 1."""
    level: float
    """The mean intensity, in that unit."""
    scatter: PoissonGaussian
    """What the last full survey left, in the user's units."""
    has_mosaic: bool
    """Whether the camera has colour filters."""
    lessons: Any = None

    def applied(self, problem: Problem, unit: float) -> Problem:
        """The `problem`, whose 1 is the user's `unit`, under the calibration's model.

        The noise and an offset belong to the camera. Stray light fades with the lamp.
        """
        model, scale = self.calibration.model, self.unit / unit
        background = model.detector.background
        if model.detector.has_offset:
            background *= scale
        else:
            background *= problem.level / (self.level + background)
        model = replace(
            model,
            detector=replace(model.detector, background=background),
            noise=model.noise.scaled(scale),
            scatter=model.scatter.scaled(scale),
        )
        if not problem.support_is_given:
            problem = problem.changed(support=None)
        problem = padded_to(problem, model.optics)
        return problem.changed(model=model.under(problem.optics))

    def fits(self, problem: Problem, unit: float) -> bool:
        """Whether the surveyed `problem` scatters about as little as the item that was searched."""
        allowed = _WORSE * self.scatter.scaled(1 / unit).variance(problem.level)
        return bool(problem.scatter.variance(problem.level) <= allowed)
