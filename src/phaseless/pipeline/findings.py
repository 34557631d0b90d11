"""What the survey found, as values in the user's units and as sentences."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phaseless.checks.misfit import final_misfit
from phaseless.model import State
from phaseless.model.brightness import EMPTY
from phaseless.optics import as_given
from phaseless.records import Findings

from .corrections import empty_frames_note
from .preparation import Prepared
from .request import Request

NONE_TO_SPARE = "The frames have no reading to spare, so none was held out to test the field."
_UNEVEN = "The beam seems to fall to {:.0%} of its peak or less. Give `flat=...` to measure it."
_ALIKE = 0.01  # of the light


def survey_findings(scan: Prepared, state: State) -> Findings:
    """All findings but the verdict and the errors, for the `state` that is judged."""
    request, problem, unit = scan.request, scan.problem, scan.unit
    detector, optics = problem.model.detector, request.optics
    effects = {one.parameter.name: one.report(one.value) for one in detector.effects if one.value}
    is_even = detector.brightness is None or np.ptp(detector.brightness) <= _ALIKE
    findings = Findings(
        detector={name: value for name, (value, _) in effects.items()} or None,
        optics=as_given(optics),
        noise=request.noise or problem.noise.scaled(unit),
        misfit=final_misfit(problem, state),
        offset=unit * detector.offset,
        stray_light=unit * detector.stray_light,
        brightness=None if is_even else detector.brightness,
        outliers=-(-int(problem.data.outliers.sum()) // detector.repeats),
    )
    values, notes = scan.instrument.report(
        problem.changed(start=state.field), unit, request.intensities
    )
    findings = replace(findings, **values)
    notes += [note for _, note in effects.values()]
    if (lamp := scan.instrument.lamp) is not None:
        notes.append(_UNEVEN.format(lamp.min() / lamp.max()))
    notes += _detector_notes(findings, request)
    notes += [NONE_TO_SPARE] * (optics.is_bright_field and not problem.data.test.any())
    return replace(findings, notes=(*scan.notes, *notes))


def _detector_notes(found: Findings, request: Request) -> Iterator[str]:
    if found.brightness is not None:
        if (empty := found.brightness < EMPTY).any():
            yield empty_frames_note(empty, request.numbers)
        shares = np.where(empty, 1, found.brightness)
        numbers = np.arange(len(shares)) if request.numbers is None else request.numbers
        if np.ptp(shares) > _ALIKE:
            yield (
                f"Evened out the frames' brightness, which ran from {shares.min():.2f} (frame "
                f"{numbers[shares.argmin()]}) to {shares.max():.2f} (frame "
                f"{numbers[shares.argmax()]}) times the median."
            )
    if request.noise is None:
        noise = found.noise
        yield f"Estimated a gain of {noise.gain:.3g} and a read noise of {noise.sigma:.3g}."
    if found.offset:
        yield f"Estimated an offset of {found.offset:.4g} and subtracted it."
    if found.stray_light:
        yield f"Found stray light of {found.stray_light:.4g} in each pixel, and allowed for it."
    if found.misfit:
        yield f"The model leaves a misfit of {found.misfit:.2g} times the noise's variance."
    if found.outliers:
        yield f"Left out {found.outliers} pixels that are too bright or too dark to be explained."
