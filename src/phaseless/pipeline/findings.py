"""What the survey found, as values in the user's units and as sentences."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.checks.misfit import final_misfit
from phaseless.optics import Optics, as_given
from phaseless.records import Findings
from phaseless.unknowns.brightness import EMPTY

from .corrections import empty_frames_note, listed
from .fourier_findings import fourier_findings
from .preparation import Prepared
from .request import Request
from .scan_findings import haze_notes, scan_findings


def survey_findings(scan: Prepared, field: Array) -> Findings:
    """All findings but the verdict and the errors, for the `field` that is judged."""
    request, problem, unit = scan.request, scan.problem, scan.unit
    detector, optics = problem.model.detector, request.optics
    planes = problem.optics.planes
    if planes is not None and (optics.planes is None or (planes != optics.planes).any()):
        optics = optics.with_planes(planes)
    findings = Findings(
        optics=as_given(optics),
        noise=request.noise or problem.noise.scaled(unit),
        misfit=final_misfit(problem, field),
        offset=unit * detector.offset,
        stray_light=unit * detector.stray_light,
        brightness=detector.brightness,
        outliers=-(-int(problem.data.outliers.sum()) // detector.repeats),
    )
    values: dict[str, Any] = {}
    notes = list(_plane_notes(request.optics, optics))
    if "probe" in optics.refinable:
        values, notes = scan_findings(optics, problem.optics.framed().in_unit(1 / unit))
        notes += haze_notes(problem.optics, problem.level) if request.refine else []
    if "pupil" in optics.refinable:
        values, notes = fourier_findings(optics, problem.optics, unit)
        central = np.hypot(*values["optics"].directions.T).argmin()
        values["central_frame"] = np.array(to_numpy(request.intensities[int(central)]), np.float32)
    findings = replace(findings, **values)
    notes += _detector_notes(findings, request)
    return replace(findings, notes=(*scan.notes, *notes))


def _plane_notes(stated: Optics, found: Optics) -> Iterator[str]:
    if found.planes is None:
        return
    if stated.planes is None:
        yield f"Found a distance of {found.planes[0, 2] * (found.field_pixel or 1):.4g} m."
        return
    change = found.planes - stated.planes
    distances, order = (
        stated.planes[:, 2],
        np.argsort(np.argsort(found.planes[:, 2], kind="stable")),
    )
    if (abs((reordered := np.sort(distances)[order]) - distances) > 1e-6).any():
        change[:, 2] = (found.planes[:, 2] - reordered).round(6)
        numbers = listed([str(number) for number in np.argsort(distances)[order]])
        yield f"The frames are in another order. Their distances are numbers {numbers} (from 0)."
    if change[:, :2].any():
        moves = listed([f"({down:.1f}, {across:.1f})" for down, across in found.planes[:, :2] + 0])
        yield f"The planes drifted, by {moves} pixels (down, right)."
    if largest := abs(change[:, 2]).max() * (found.field_pixel or 1):
        yield f"Refined the distances by up to {largest:.2g} m; the result's optics has them."


def _detector_notes(found: Findings, request: Request) -> Iterator[str]:
    if found.brightness is not None:
        if (empty := found.brightness < EMPTY).any():
            yield empty_frames_note(empty, request.numbers)
        shares = np.where(empty, 1, found.brightness)
        numbers = np.arange(len(shares)) if request.numbers is None else request.numbers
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
