"""What the survey found of a scan's probe and positions, as values and as sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg

from phaseless.backend import fft2, power
from phaseless.model.problem import Problem
from phaseless.optics.orientation import AXES, described, snapped
from phaseless.records.findings import listed
from phaseless.survey.instrument import Report

from .gauge import mode_shares, orthogonal
from .lattice import lattice_steps
from .optics import Ptychography, ptychography
from .pointing import pointing_notes
from .probe import probe_distance
from .wavefronts import beam_centre

_WORTH_NAMING = 0.01  # of the light


def scan_report(
    before: Ptychography, problem: Problem, unit: float, twin_note: str, *, names_haze: bool
) -> Report:
    """`unit` is the user's intensity that the `problem` calls 1."""
    after = ptychography(problem.model).framed().in_unit(1 / unit)
    is_new = before.is_blind or not np.array_equal(before.probe, after.probe)
    after = after.with_centered(bool(before.centered))
    after = after.with_probe(orthogonal(after.probe_modes)) if is_new else after
    values: dict[str, Any] = {"optics": after}
    if not after.is_bright_field:
        pattern = power(fft2(after.probe_modes)).sum(axis=0)
        middle = np.array(pattern.shape) // 2 * after.centered
        values["beam_centre"] = middle + beam_centre(pattern)
    notes = list(_probe_notes(before, after, values.get("beam_centre"))) if is_new else []
    if before.is_blind and not before.is_bright_field:
        notes.append(twin_note)
    if before.is_thick:
        notes.append(_slices_note(len(problem.start) if problem.start.ndim > 2 else 1))
    moves, remarks = position_findings(before, after)
    remarks += pointing_notes(before, after)
    haze = problem.model.value("stray_light").mean() / problem.level
    if names_haze and haze > _WORTH_NAMING:
        remarks.append(
            f"Found a haze of {haze:.0%} of the light; the optics has it as `stray_light`."
        )
    return Report(values | moves, notes + remarks)


def position_findings(
    stated: Ptychography, found: Ptychography
) -> tuple[dict[str, Any], list[str]]:
    if np.array_equal(stated.positions, found.positions):
        return {}, []
    old, new = (one.positions - one.positions.mean(axis=0) for one in (stated, found))
    # A line scan says nothing of the other direction, which then stays as it was.
    transform = np.eye(2) + np.linalg.lstsq(old, new - old, rcond=1e-3)[0].T
    turn = snapped(linalg.polar(transform)[0])
    notes = _position_notes(turn, transform @ turn.T, new - old @ transform.T)
    return {"scan_transform": transform, "position_shifts": new - old @ turn.T}, list(notes)


def _probe_notes(
    stated: Ptychography, found: Ptychography, centre: np.ndarray | None
) -> Iterator[str]:
    shares = mode_shares(found.probe_modes)
    percents = listed([f"{share:.0%}" for share in shares])
    modes = f" Its {len(shares)} modes hold {percents} of the light." * (len(shares) > 1)
    if centre is not None:
        modes += f" The beam's centre is at row {centre[0]:.1f}, column {centre[1]:.1f}."
    if stated.is_blind:
        yield f"Found the probe.{modes}"
        yield (
            "Without a known probe, the object's scale, tilt and place are not measured. It was "
            "given no mean tilt."
        )
    else:
        change = probe_distance(stated.probe_modes, found.probe_modes)
        yield f"Refined the probe, and changed {min(change, 1):.0%} of its amplitude.{modes}"
    if lattice_steps(found.positions):
        yield (
            "The positions form a regular lattice, so whatever in the object repeats with its step "
            "was taken to be the probe's."
        )


def _slices_note(count: int) -> str:
    if count == 1:
        return "Slices did not fit better than a thin object, so there is one."
    return f"Fitted {count} slices, from one face of the sample to the other."


def _position_notes(
    turn: np.ndarray, distortion: np.ndarray, departures: np.ndarray
) -> Iterator[str]:
    if not np.allclose(turn, AXES[0]):
        yield f"The positions did not lie as the detector does: {described(turn)}."
    if abs(distortion - np.eye(2)).max() > 1e-4:
        (down, shear), (other, across) = distortion
        yield (
            f"Scaled the positions by {down:.3f} down and {across:.3f} across, rotated them by "
            f"{np.degrees(other - shear) / 2:.2f}° and sheared them by {shear + other:.3f}."
        )
    if (spread := float(np.sum(departures**2, axis=1).mean()) ** 0.5) > 1e-3:
        yield f"Moved each position on its own, by {spread:.2f} pixels RMS."
