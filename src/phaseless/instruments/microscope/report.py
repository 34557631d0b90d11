"""What the survey found of a microscope, as values and as sentences."""

from dataclasses import replace
from typing import Any

from phaseless.stacks.planes import drift_notes
from phaseless.survey.instrument import Report

from .optics import Microscope


def microscope_report(stated: Microscope, found: Microscope) -> Report:
    values: dict[str, Any] = {"optics": replace(found)}  # without its large filters
    notes = []
    if abs(shift := stated.distances[0] - found.distances[0]) > 1e-6 * found.depth_of_focus:
        notes.append(
            f"The object is in focus at the stated distance {shift * 1e6:.1f} µm. The result's "
            "optics counts them from there."
        )
    if not stated.is_complete and len(set(stated.distances)) < 3:
        notes.append(
            f"Two planes cannot show the condenser's aperture. Took {found.condenser:.2f}."
        )
    elif not stated.is_complete:
        notes.append(f"Found a condenser's aperture of {found.condenser:.2f}.")
    elif abs(found.condenser - stated.condenser) > 1e-6:
        notes.append(
            f"The condenser's aperture is {found.condenser:.2f}, not {stated.condenser:.2f}."
        )
    if abs(found.spherical_aberration - stated.spherical_aberration) > 1e-6:
        values["aberrations"] = {"spherical": found.spherical_aberration}
        notes.append(f"Found {found.spherical_aberration:.2f} rad RMS of spherical aberration.")
    if notes and len(set(stated.distances)) == 3:
        notes.append("Three planes show the optics only roughly. Other values may fit as well.")
    return Report(values, notes + drift_notes(stated, found))
