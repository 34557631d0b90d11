"""Step a method through a prepared scan, and judge it on the way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseless.backend import namespace
from phaseless.checks import error_estimate, verdict
from phaseless.checks.misfit import with_detector_noise
from phaseless.methods import Method
from phaseless.model.problem import Iterate, relative_change
from phaseless.model.scatter import with_fitted_scatter
from phaseless.records import Findings

from .findings import survey_findings
from .precedent import Precedent
from .preparation import Prepared


class Run:
    """One method on one channel of a scan."""

    figures: dict[str, float]
    """The latest iterate's."""

    def __init__(self, scan: Prepared, method: Method) -> None:
        self.scan = scan
        self._iterates = enumerate(method.run(scan.problem), start=1)
        self._due, self._is_preview = method.judged_iteration, method.is_preview
        self._last: Iterate | None = None
        self._judged: Iterate | None = None
        """The last iterate that has not seen the test pixels."""
        self._has_test_pixels = False

    def advance(self) -> bool:
        """Take one iteration, unless the method has finished."""
        if (step := next(self._iterates, None)) is None:
            return False
        number, iterate = step
        figures = iterate.figures
        if "change" not in figures:
            last = None if self._last is None else self._last.field
            figures = {"change": relative_change(iterate.field, last), **figures}
        self.figures = {name: float(value) for name, value in figures.items()}
        self._last = replace(iterate, iteration=number, figures=self.figures)
        if not self._has_test_pixels:
            self._judged, self._has_test_pixels = self._last, iterate.settled or number >= self._due
        return True

    @property
    def iterate(self) -> Iterate:
        """The latest, in the user's units."""
        assert self._last is not None
        return self.scan.in_user_units(self._last)

    @property
    def precedent(self) -> Precedent:
        """With what the method has added to the survey's."""
        assert self._last is not None
        found = self.scan.precedent
        calibration = replace(found.calibration, model=self._last.model or found.calibration.model)
        return replace(found, calibration=calibration, lessons=self._last.lessons)

    def findings(self) -> Findings:
        """Those of the survey, with the verdict and the expected errors."""
        assert self._judged is not None
        assert self._last is not None
        scan, field = self.scan, self._judged.field
        problem = scan.problem.changed(model=self._last.model or scan.problem.model)
        state = problem.state(field if self._judged.slices is None else self._judged.slices)
        if self._is_preview:  # no survey has measured the scatter
            problem = with_detector_noise(with_fitted_scatter(problem, state), state.light)
            state = state.under(problem.model)
        optics, shown = problem.optics.framed(), field[problem.optics.view]
        found = survey_findings(replace(scan, problem=problem), state)
        errors = error_estimate.from_all_causes(problem, self._last, state.light)
        doubts = verdict.doubts(problem, state) or verdict.information_doubts(
            problem, state, errors
        )
        if not (doubts or self._is_preview):
            doubts = scan.instrument.field_doubts(problem, field)
        return replace(
            found,
            notes=(*found.notes, *([] if problem.is_real else optics.unmeasurable(shown))),
            doubts=(*optics.doubts(shown), *self.scan.doubts, *doubts),
            phase_error=errors and errors.phase,
            detail_error=errors and errors.detail,
            resolution=self.figures.get("resolution"),
        )


def mean_figures(channels: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean over the channels that have it. They may be at different stages."""
    names = dict.fromkeys(name for figures in channels for name in figures)
    return {name: float(np.mean([one[name] for one in channels if name in one])) for name in names}


def in_colour(channels: Sequence[Iterate]) -> Iterate:
    """The channels' iterates as one: images stacked, figures averaged, and the first's prior."""
    first, xp = channels[0], namespace(channels[0].field)
    patch_images = [channel.patch_image for channel in channels]
    return replace(
        first,
        field=xp.stack([channel.field for channel in channels]),
        patch_image=None if first.patch_image is None else xp.stack(patch_images),
        figures=mean_figures([channel.figures for channel in channels]),
        iteration=max(channel.iteration for channel in channels),
    )
